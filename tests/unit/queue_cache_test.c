/* The cache of allowed queues says what the patterns say, whatever it has seen before. */
#include "access/users.h"
#include "base/random.h"
#include "support/check.h"

static struct user *user_with(const char *pattern)
{
    struct user *user = user_new(bytes_of("u"));

    user_add_pattern(user, bytes_of(pattern));
    return user;
}

/* There are more pairs than places, and some names are too long to be kept. */
static void it_agrees_with_the_patterns(void **state)
{
    struct user *users[] = {user_with("*[0-4]"), user_with("*[3-9]"), user_with("1*")};
    struct queue_cache cache = {0};
    struct random random = {1};

    (void)state;
    for (int i = 0; i < 200000; i++) {
        struct user *user = users[random_below(&random, G_N_ELEMENTS(users))];
        int number = (int)random_below(&random, 5000);
        g_autofree char *queue = g_strdup_printf("%0*d", number % 7 ? 1 : number % 300, number);

        assert_int_equal(queue_cache_may_name(&cache, user, bytes_of(queue)),
                         user_may_name(user, bytes_of(queue)));
    }
    queue_cache_clear(&cache);
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        user_unref(users[i]);
}

static void a_user_that_is_defined_again_keeps_no_queue(void **state)
{
    struct users users = {0};

    (void)state;
    for (int i = 0; i < 4; i++) {
        GTree *defined = users_new();

        g_tree_insert(defined, g_strdup("u"), user_with(i % 2 ? "mail" : "other"));
        users_define(&users, defined, true, "");
        assert_int_equal(queue_cache_may_name(&users.allowed_queues,
                                              users_find(&users, bytes_of("u")), bytes_of("mail")),
                         i % 2);
    }
    users_fini(&users);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_the_patterns),
        cmocka_unit_test(a_user_that_is_defined_again_keeps_no_queue),
    };

    return RUN_TESTS(tests);
}
