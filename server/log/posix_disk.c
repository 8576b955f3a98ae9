/* The real disk. */
#include "log/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where freed space is discarded at once, as on many SSDs, a commit waits behind one such piece. */
enum {
    FREE_PIECE_BYTES = 512 * 1024
};

struct posix_disk {
    struct disk disk;
    enum disk_access access;
    int directory;
    int backup_lock; /* -1 while not open */
};

static struct posix_disk *self(struct disk *disk)
{
    return (struct posix_disk *)disk;
}

static bool writes(enum disk_access access)
{
    return access == DISK_WRITE || access == DISK_COPY;
}

static int error_of(ssize_t result)
{
    return result < 0 ? errno : 0;
}

static int posix_list(struct disk *disk, GPtrArray *names)
{
    DIR *listing = opendir(disk->path);

    if (!listing)
        return errno;
    for (struct dirent *entry; errno = 0, (entry = readdir(listing));)
        g_ptr_array_add(names, g_strdup(entry->d_name));

    int error = errno;

    closedir(listing);
    return error;
}

static int posix_open(struct disk *disk, const char *name, bool create, int *file)
{
    int flags = (writes(self(disk)->access) ? O_RDWR : O_RDONLY) | (create ? O_CREAT : 0);

    *file = openat(self(disk)->directory, name, flags | O_CLOEXEC, 0600);
    return error_of(*file);
}

static int posix_size(struct disk *disk, int file, uint64_t *bytes)
{
    off_t end = lseek(file, 0, SEEK_END);

    (void)disk;
    *bytes = (uint64_t)end;
    return error_of(end);
}

static int posix_read(struct disk *disk, int file, uint64_t offset, char *data, size_t size)
{
    (void)disk;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, data + done, size - done, (off_t)(offset + done));

        if (got <= 0)
            return got < 0 ? errno : EIO;
        done += (size_t)got;
    }
    return 0;
}

static int posix_write(struct disk *disk, int file, uint64_t offset, const struct iovec *parts,
                       int count, size_t *written)
{
    ssize_t result = pwritev(file, parts, count, (off_t)offset);

    (void)disk;
    *written = (size_t)result;
    return error_of(result);
}

static int posix_allocate(struct disk *disk, int file, uint64_t bytes)
{
    (void)disk;
    return posix_fallocate(file, 0, (off_t)bytes);
}

static int posix_sync(struct disk *disk, int file)
{
    (void)disk;
    return error_of(fdatasync(file));
}

static void posix_close(struct disk *disk, int file)
{
    (void)disk;
    close(file);
}

static int posix_rename(struct disk *disk, const char *from, const char *to)
{
    return error_of(renameat(self(disk)->directory, from, self(disk)->directory, to));
}

static int posix_sync_directory(struct disk *disk)
{
    return error_of(fsync(self(disk)->directory));
}

/* A file that has another name is somebody's copy. After an error, closing frees the rest. */
static void free_in_pieces(int file)
{
    struct stat status;

    if (fstat(file, &status) < 0 || status.st_nlink > 0)
        return;
    for (off_t size = status.st_size - FREE_PIECE_BYTES; size > 0 && ftruncate(file, size) == 0;)
        size -= FREE_PIECE_BYTES;
}

/* The name goes for good first, or a power cut could bring it back on a part of the file. */
static int posix_remove(struct disk *disk, const char *name)
{
    int file = openat(self(disk)->directory, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    int error = error_of(unlinkat(self(disk)->directory, name, 0));

    if (file < 0)
        return error;
    if (!error)
        error = posix_sync_directory(disk);
    if (!error)
        free_in_pieces(file);
    close(file);
    return error;
}

/* For a reader that finds it gone under a running server, which must be able to open it too. */
static int remake_backup_lock(struct posix_disk *posix)
{
    struct stat owner;

    posix->backup_lock =
        openat(posix->directory, BACKUP_LOCK_NAME, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (posix->backup_lock < 0)
        return errno == EEXIST
                   ? posix_open(&posix->disk, BACKUP_LOCK_NAME, false, &posix->backup_lock)
                   : errno;
    if (fstat(posix->directory, &owner) < 0)
        return errno;
    return geteuid() == 0 ? error_of(fchown(posix->backup_lock, owner.st_uid, owner.st_gid)) : 0;
}

/* The file is opened afresh each time, since a lock on one that was deleted stops nobody. */
static int posix_backup_lock(struct disk *disk, bool held)
{
    struct posix_disk *posix = self(disk);
    bool serving = posix->access == DISK_WRITE;

    if (posix->backup_lock >= 0)
        close(posix->backup_lock);

    int error = posix_open(disk, BACKUP_LOCK_NAME, serving, &posix->backup_lock);

    if (error == ENOENT && !serving) {
        /* If no server runs, keeping one from starting does as well, and changes nothing. */
        if (flock(posix->directory, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return 0;
        error = remake_backup_lock(posix);
    }
    if (error || !held)
        return error;
    return error_of(flock(posix->backup_lock, serving ? LOCK_EX | LOCK_NB : LOCK_SH));
}

static void posix_free(struct disk *disk)
{
    if (self(disk)->backup_lock >= 0)
        close(self(disk)->backup_lock);
    close(self(disk)->directory);
    g_free((char *)disk->path);
    g_free(disk);
}

static const struct disk_methods methods = {
    posix_list,           posix_open,        posix_size,  posix_read,   posix_write,
    posix_allocate,       posix_sync,        posix_close, posix_rename, posix_remove,
    posix_sync_directory, posix_backup_lock, posix_free,
};

/* A directory is not durable until the one that holds it has been synced. */
static int make_directory(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;

    g_autofree char *parent_path = g_path_get_dirname(path);
    int error = make_directory(parent_path);

    if (error || (error = error_of(mkdir(path, 0700))))
        return error;

    int parent = open(parent_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (parent < 0)
        return errno;
    error = error_of(fsync(parent));
    close(parent);
    return error;
}

struct disk *disk_open(const char *path, enum disk_access access, struct failure *failure)
{
    static const char *const busy[] = {
        [DISK_READ_IDLE] = "a delayq-server is using it. Stop that, or use 'delayq-server backup'",
        [DISK_WRITE] = "another delayq-server is using it",
        [DISK_COPY] = "a copy to that name is under way",
    };
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    int error = writes(access) ? make_directory(absolute) : 0;
    int directory = error ? -1 : open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory < 0) {
        fail(failure, "cannot %s the directory %s: %s", error ? "create" : "open", absolute,
             strerror(error ? error : errno));
        return NULL;
    }
    if (access != DISK_READ &&
        flock(directory, (writes(access) ? LOCK_EX : LOCK_SH) | LOCK_NB) < 0) {
        fail(failure, "cannot lock the directory %s: %s", absolute,
             errno == EWOULDBLOCK ? busy[access] : strerror(errno));
        close(directory);
        return NULL;
    }

    struct posix_disk *posix = g_new(struct posix_disk, 1);

    *posix = (struct posix_disk){{&methods, g_steal_pointer(&absolute)}, access, directory, -1};
    return &posix->disk;
}
