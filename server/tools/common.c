#include "tools/common.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARTIAL_SUFFIX ".partial"

static bool check_argument(const char *path, struct failure *failure)
{
    if (path[0] == '-')
        return fail(failure, "the tools take no options; for a directory, write ./%s", path);
    return path[0] || fail(failure, "a directory's name cannot be empty");
}

struct disk *source_open(const char *directory, enum disk_access access, struct failure *failure)
{
    struct disk *disk =
        check_argument(directory, failure) ? disk_open(directory, access, failure) : NULL;

    if (!disk)
        return NULL;

    g_autoptr(GArray) segments = segment_list(disk, SEGMENT_PREFIX, failure);

    if (segments &&
        (segments->len > 0 ||
         fail(failure, "%s holds no delayq log: there is no " SEGMENT_PREFIX "* file",
              disk->path)) &&
        disk_check(disk, disk->methods->pin(disk, true), "lock", PIN_NAME, failure))
        return disk;
    disk->methods->free(disk);
    return NULL;
}

static int shown_percent = -1;

void progress_show(const char *verb, uint64_t done, uint64_t total)
{
    int percent = (int)(100 * MIN(done, total) / MAX(total, 1));

    if (percent != shown_percent && isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s: %d%%", verb, percent);
    shown_percent = percent;
}

void progress_end(void)
{
    if (shown_percent >= 0 && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    shown_percent = -1;
}

struct time_text time_format(struct wall time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time.us / SECONDS(1));
    g_autofree char *text = date ? g_date_time_format(date, "%FT%T") : NULL;
    struct time_text result = {"an unknown time"};

    if (text && time.us >= 0)
        g_snprintf(result.text, sizeof result.text, "%s.%03dZ", text,
                   (int)(time.us / MILLISECONDS(1) % 1000));
    return result;
}

void print_contents(const struct core *core)
{
    const int64_t *jobs = core->jobs;

    printf("%" PRId64 " jobs in %zu queues: %" PRId64 " waiting, %" PRId64 " leased, %" PRId64
           " dead, %" PRId64 " done, %" PRId64 " expired\n",
           core_job_count(core), core->kept_queues, jobs[JOB_DELAYED] + jobs[JOB_READY],
           jobs[JOB_LEASED], jobs[JOB_DEAD], jobs[JOB_DONE], jobs[JOB_EXPIRED]);
}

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
                uint64_t segment_bytes, struct failure *failure)
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint64_t));
    struct log_survey empty = {.sealed = none};
    uint64_t seed = 0;

    *copy = (struct copy){.target = g_canonicalize_filename(target, NULL), .writer = {.file = -1}};

    g_autofree char *partial = g_strconcat(copy->target, PARTIAL_SUFFIX, NULL);

    if (!check_argument(target, failure) ||
        !check_target(copy->target, partial, source->path, failure) ||
        !remove_stale(partial, failure))
        return false;
    if (getentropy(&seed, sizeof seed) < 0)
        return fail(failure, "the kernel gives no random numbers");
    copy->disk = disk_open(partial, DISK_COPY, failure);
    copy->stock = copy->disk ? stock_new(copy->disk, &empty, segment_bytes, failure) : NULL;
    return copy->stock &&
           disk_check(copy->disk, mark_unfinished(copy->disk), "make", UNFINISHED_NAME, failure) &&
           writer_init(&copy->writer, copy->disk, copy->stock, &empty, segment_bytes, seed,
                       failure);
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
    g_clear_pointer(&copy->stock, stock_free);
    if (copy->disk && !good)
        discard(copy->disk, &later);
    if (copy->disk)
        copy->disk->methods->free(copy->disk);
    g_free(copy->target);
    return good;
}
