/* How the real disk gives back the space of a file that it removes. */
#include "log/disk.h"
#include "support/check.h"
#include "support/server.h"

#include <unistd.h>

#define FILE_BYTES (8 * MIB)

/* Returns the size that the file has once it is removed. `also` may link it to another name. */
static uint64_t size_after_removal(const struct server *place,
                                   int (*also)(const char *path, const char *other))
{
    g_autofree char *path = g_build_filename(place->data, "file", NULL);
    g_autofree char *other = g_build_filename(place->data, "other", NULL);
    struct failure failure;
    struct disk *disk = disk_open(place->data, DISK_WRITE, &failure);
    uint64_t size;
    int file;

    require(disk);
    assert_int_equal(disk->methods->open(disk, "file", true, &file), 0);
    assert_int_equal(disk->methods->allocate(disk, file, FILE_BYTES), 0);
    assert_int_equal(also ? also(path, other) : 0, 0);
    assert_int_equal(disk->methods->remove(disk, also ? "other" : "file"), 0);
    assert_false(g_file_test(also ? other : path, G_FILE_TEST_EXISTS));
    assert_int_equal(disk->methods->size(disk, file, &size), 0);
    disk->methods->close(disk, file);
    disk->methods->free(disk);
    return size;
}

static void closing_frees_only_the_last_piece(void **state)
{
    assert_in_range(size_after_removal(*state, NULL), 1, MIB);
}

static void a_file_with_another_name_stays_whole(void **state)
{
    assert_int_equal(size_after_removal(*state, link), FILE_BYTES);
}

static void the_target_of_a_symbolic_link_stays_whole(void **state)
{
    assert_int_equal(size_after_removal(*state, symlink), FILE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(closing_frees_only_the_last_piece),
        server_test(a_file_with_another_name_stays_whole),
        server_test(the_target_of_a_symbolic_link_stays_whole),
    };

    return RUN_TESTS(tests);
}
