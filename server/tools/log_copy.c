#include "tools/log_copy.h"

#include "tools/output.h"
#include "tools/source_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARTIAL_SUFFIX ".partial"

static bool is_vacant(const char *path)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);

    return listing ? !g_dir_read_name(listing) : !g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_mount_point(const char *path, const char *parent)
{
    struct statx own;
    struct statx above;

    /* Only the attribute shows a bind mount, and kernels before 5.8 do not have it. */
    return statx(AT_FDCWD, path, 0, 0, &own) == 0 && statx(AT_FDCWD, parent, 0, 0, &above) == 0 &&
           (own.stx_attributes & STATX_ATTR_MOUNT_ROOT ||
            own.stx_dev_major != above.stx_dev_major || own.stx_dev_minor != above.stx_dev_minor);
}

static bool is_within(const char *path, const char *directory)
{
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *real_directory = realpath(directory, NULL);

    if (!real_path || !real_directory || !g_str_has_prefix(real_path, real_directory))
        return false;

    char next = real_path[strlen(real_directory)];

    return next == '/' || next == '\0';
}

/* Refuses now what the final rename would, and places that are surely a mistake. */
static bool check_target(const char *target, const char *partial, const char *source,
                         struct failure *failure)
{
    g_autofree char *parent = g_path_get_dirname(target);

    if (!g_file_test(parent, G_FILE_TEST_IS_DIR))
        return fail(failure, "there is no directory %s to hold the copy", parent);
    if (is_within(parent, source) || is_within(partial, source))
        return fail(failure, "a copy to %s would be written inside %s", target, source);
    if (g_str_has_suffix(target, PARTIAL_SUFFIX))
        return fail(failure, "names that end in " PARTIAL_SUFFIX " are for unfinished copies");
    if (g_file_test(target, G_FILE_TEST_IS_SYMLINK))
        return fail(failure, "%s is a symbolic link; name a subdirectory of where it leads",
                    target);
    if (is_mount_point(target, parent))
        return fail(failure, "%s is a mount point; name a subdirectory of it", target);
    return is_vacant(target) || fail(failure, "%s exists and is not an empty directory", target);
}

static int mark_unfinished(struct disk *disk)
{
    int file;
    int error = disk->methods->open(disk, UNFINISHED_NAME, true, &file);

    if (error)
        return error;
    disk->methods->close(disk, file);
    return disk->methods->sync_directory(disk);
}

static int unmark(struct disk *disk)
{
    int error = disk->methods->remove(disk, UNFINISHED_NAME);

    return error && error != ENOENT ? error : disk->methods->sync_directory(disk);
}

static bool is_log_file(const char *name)
{
    return file_name_number(SEGMENT_PREFIX, name) || file_name_number(SPARE_PREFIX, name);
}

/* Removes a copy, unless it holds anything that a copy does not. */
static bool discard(struct disk *disk, struct failure *failure)
{
    static const char *const others[] = {".", "..", UNFINISHED_NAME, NULL};
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int error = disk->methods->list(disk, names);

    for (size_t i = 0; i < names->len; i++) {
        if (!is_log_file(names->pdata[i]) && !g_strv_contains(others, names->pdata[i]))
            return fail(failure, "%s is in the way, and holds %s, which is no part of a copy",
                        disk->path, (const char *)names->pdata[i]);
    }

    /* Half of a copy must not pass for a log, but a full disk is no reason to keep it. */
    if (!error)
        mark_unfinished(disk);
    for (size_t i = 0; i < names->len && !error; i++)
        error = is_log_file(names->pdata[i]) ? disk->methods->remove(disk, names->pdata[i]) : 0;
    if (!error)
        error = disk->methods->sync_directory(disk);
    if (!error)
        error = unmark(disk);
    if (!error && rmdir(disk->path) < 0)
        error = errno;
    return disk_check(disk, error, "remove", "", failure);
}

/* The directory goes too, so that the new one has our own mode and owner. */
static bool remove_stale(const char *partial, struct failure *failure)
{
    struct stat status;

    if (lstat(partial, &status) < 0)
        return true;
    if (!S_ISDIR(status.st_mode))
        return fail(failure, "%s is in the way, and is not a directory", partial);

    struct disk *disk = disk_open(partial, DISK_COPY, failure);

    if (!disk)
        return false;

    bool good = discard(disk, failure);

    disk->methods->free(disk);
    return good;
}

bool copy_begin(struct copy *copy, const struct disk *source, const char *target,
                const struct segment_header *model, struct failure *failure)
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint64_t));
    struct log_survey empty = {.sealed = none};
    uint64_t seed = 0;

    *copy = (struct copy){.target = g_canonicalize_filename(target, NULL), .writer = {.file = -1}};

    g_autofree char *partial = g_strconcat(copy->target, PARTIAL_SUFFIX, NULL);

    if (!check_directory_name(target, failure) ||
        !check_target(copy->target, partial, source->path, failure) ||
        !remove_stale(partial, failure))
        return false;
    if (getentropy(&seed, sizeof seed) < 0)
        return fail(failure, "the kernel gives no random numbers");
    copy->disk = disk_open(partial, DISK_COPY, failure);
    copy->pool = copy->disk ? pool_new(copy->disk, &empty, model->size, failure) : NULL;
    return copy->pool &&
           disk_check(copy->disk, mark_unfinished(copy->disk), "make", UNFINISHED_NAME, failure) &&
           writer_init(&copy->writer, copy->disk, copy->pool, &empty, model->size, model->format,
                       seed, failure);
}

bool copy_append(struct copy *copy, struct bytes batch, unsigned format, struct failure *failure)
{
    return writer_raise_format(&copy->writer, format, failure) &&
           writer_append(&copy->writer, batch, failure);
}

static bool publish(const struct copy *copy, struct failure *failure)
{
    g_autofree char *parent_path = g_path_get_dirname(copy->target);
    int parent = open(parent_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool good =
        (parent >= 0 && rename(copy->disk->path, copy->target) == 0 && fsync(parent) == 0) ||
        fail(failure, "cannot rename %s to %s: %s", copy->disk->path, copy->target,
             strerror(errno));

    if (parent >= 0)
        close(parent);
    return good;
}

bool copy_end(struct copy *copy, bool good, struct failure *failure)
{
    struct failure later;

    progress_end();
    good = good && writer_vouch(&copy->writer, failure) &&
           disk_check(copy->disk, unmark(copy->disk), "remove", UNFINISHED_NAME, failure) &&
           publish(copy, failure);
    writer_fini(&copy->writer);
    g_clear_pointer(&copy->pool, pool_free);
    if (copy->disk && !good)
        discard(copy->disk, &later);
    if (copy->disk)
        copy->disk->methods->free(copy->disk);
    g_free(copy->target);
    return good;
}
