/* Any ACL file is read, or refused in one line; and what ACL LIST shows of it reads as the same. */
#include "access/acl_file.h"
#include "command/table.h"
#include "fuzz/fuzz.h"
#include "request/lookup.h"

static const char *name_command(const void *commands, struct bytes name)
{
    const struct command *command = command_named(commands, name);

    return command ? command->name : NULL;
}

/* NULL if the text is refused. */
static char *listing_of(const char *text)
{
    g_autoptr(GTree) users = users_new();
    struct buffer listing = {0};
    struct failure failure;

    if (!acl_file_parse(users, "file", text, name_command, &all_commands, &failure)) {
        g_assert(!strpbrk(failure.text, "\r\n"));
        return NULL;
    }
    for (GTreeNode *node = g_tree_node_first(users); node; node = g_tree_node_next(node)) {
        const struct user *user = g_tree_node_value(node);

        g_assert(!user_is_unrestricted(user) ||
                 (user_has_pattern_for(user, bytes_of("any queue")) &&
                  user_allows(user, "QDEL", CATEGORY_MANAGE)));
        user_may_name(user, bytes_of("a:queue"));
        user_describe(user, &listing);
        buffer_append(&listing, "\n", 1);
    }
    buffer_append(&listing, "", 1);
    return listing.data;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *listing = listing_of(text);
    g_autofree char *again = listing ? listing_of(listing) : NULL;

    g_assert(g_strcmp0(listing, again) == 0);
    return 0;
}
