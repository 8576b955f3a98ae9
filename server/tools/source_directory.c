#include "tools/source_directory.h"

#include "log/segment.h"

bool check_directory_name(const char *path, struct failure *failure)
{
    if (path[0] == '-')
        return fail(failure, "the tools take no options; for a directory, write ./%s", path);
    return path[0] || fail(failure, "a directory's name cannot be empty");
}

struct disk *source_open(const char *directory, enum disk_access access, struct failure *failure)
{
    struct disk *disk =
        check_directory_name(directory, failure) ? disk_open(directory, access, failure) : NULL;

    if (!disk)
        return NULL;

    g_autoptr(GArray) segments = segment_list(disk, SEGMENT_PREFIX, failure);

    if (segments &&
        (segments->len > 0 ||
         fail(failure, "%s holds no delayq log: there is no " SEGMENT_PREFIX "* file",
              disk->path)) &&
        disk_check(disk, disk->methods->backup_lock(disk, true), "lock", BACKUP_LOCK_NAME, failure))
        return disk;
    disk->methods->free(disk);
    return NULL;
}
