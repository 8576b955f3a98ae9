#include "log/disk.h"

#include <errno.h>

bool disk_check(const struct disk *disk, int error, const char *verb, const char *name,
                struct failure *failure)
{
    return error == 0 ||
           fail(failure, "cannot %s %s/%s: %s", verb, disk->path, name, strerror(error));
}

int disk_write_all(struct disk *disk, int file, uint64_t offset, struct iovec *parts, int count)
{
    while (count > 0) {
        size_t written;
        int error = disk->methods->write(disk, file, offset, parts, count, &written);

        if (error)
            return error;
        offset += written;
        for (; count > 0 && written >= parts->iov_len; parts++, count--)
            written -= parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - written};
    }
    return 0;
}

int disk_write_zeroes(struct disk *disk, int file, uint64_t offset, uint64_t size)
{
    /* Small writes make small pages in the cache, and a later commit dirties and syncs just one. */
    static char zeroes[16 * KIB];
    int error = 0;

    for (uint64_t done = 0; done < size && !error; done += sizeof zeroes) {
        struct iovec part = {zeroes, MIN(size - done, sizeof zeroes)};

        error = disk_write_all(disk, file, offset + done, &part, 1);
    }
    return error;
}
