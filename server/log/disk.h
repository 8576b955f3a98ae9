/*
 * One directory of files. All of the file log's I/O goes through here, so that a test can put a
 * disk that fails or loses power in its place.
 */
#pragma once

#include "base/bytes.h"
#include "base/failure.h"

#include <glib.h>
#include <sys/uio.h>

#define BACKUP_LOCK_NAME "backup.lock"

struct disk {
    const struct disk_methods *methods;
    const char *path; /* for messages */
};

/* Each returns 0 or an errno value. */
struct disk_methods {
    int (*list)(struct disk *disk, GPtrArray *names);
    int (*open)(struct disk *disk, const char *name, bool create, int *file);
    int (*size)(struct disk *disk, int file, uint64_t *bytes);
    int (*read)(struct disk *disk, int file, uint64_t offset, char *data, size_t size);

    /* May write less than all. */
    int (*write)(struct disk *disk, int file, uint64_t offset, const struct iovec *parts, int count,
                 size_t *written);

    /* Makes the file this long, with its space set aside. */
    int (*allocate)(struct disk *disk, int file, uint64_t bytes);
    int (*sync)(struct disk *disk, int file);
    void (*close)(struct disk *disk, int file);
    int (*rename)(struct disk *disk, const char *from, const char *to);
    int (*remove)(struct disk *disk, const char *name);
    int (*sync_directory)(struct disk *disk);

    /*
     * While a reader holds the backup lock, no segment may be retired. The reader waits for the
     * lock; the server does not, and gets EWOULDBLOCK.
     */
    int (*backup_lock)(struct disk *disk, bool held);
    void (*free)(struct disk *disk);
};

enum disk_access {
    DISK_READ,
    DISK_READ_IDLE, /* fails if a server runs on the directory, and keeps one from starting */
    DISK_WRITE,     /* creates the directory if it is missing, and locks it */
    DISK_COPY       /* the same, for a tool */
};

struct disk *disk_open(const char *path, enum disk_access access, struct failure *failure);

/* True if `error` is 0. Otherwise the failure says "cannot VERB PATH/NAME: cause". */
bool disk_check(const struct disk *disk, int error, const char *verb, const char *name,
                struct failure *failure);

/* Writes all the parts, and uses them up in doing so. */
int disk_write_all(struct disk *disk, int file, uint64_t offset, struct iovec *parts, int count);

int disk_write_zeroes(struct disk *disk, int file, uint64_t offset, uint64_t size);
