#include "support/fake_disk.h"

#include "log/format.h"

#include <errno.h>

/* Far smaller than a real sector, so that even a small frame can be torn. */
enum {
    SECTOR_BYTES = 32
};

struct file {
    GByteArray *seen;
    GByteArray *durable;
    GPtrArray *writes; /* since it was last synced */
    enum sync_kind sync;
};

struct write {
    size_t offset;
    size_t size;
    char bytes[];
};

struct name_change {
    struct file_name from; /* either may be empty */
    struct file_name to;
    void *file;
};

static struct fake_disk *self(struct disk *disk)
{
    return (struct fake_disk *)disk;
}

static struct file *file_new(void)
{
    struct file file = {g_byte_array_new(), g_byte_array_new(),
                        g_ptr_array_new_with_free_func(g_free), SYNC_OTHER};

    return g_memdup2(&file, sizeof file);
}

static struct file *file_at(struct disk *disk, int index)
{
    return self(disk)->files->pdata[index];
}

static int begin_call(struct disk *base)
{
    struct fake_disk *disk = self(base);

    disk->calls++;
    if (disk->fault == FAULT_CRASH)
        return disk->calls >= disk->fault_at ? EIO : 0;
    if (disk->calls != disk->fault_at)
        return 0;
    return disk->fault == FAULT_EIO ? EIO : disk->fault == FAULT_ENOSPC ? ENOSPC : 0;
}

static void resize(GByteArray *bytes, size_t size)
{
    size_t before = bytes->len;

    g_byte_array_set_size(bytes, (unsigned)size);
    if (size > before)
        memset(bytes->data + before, 0, size - before);
}

static void apply_name_change(GHashTable *names, const struct name_change *change)
{
    g_hash_table_remove(names, change->from.text);
    if (change->to.text[0])
        g_hash_table_insert(names, g_strdup(change->to.text), change->file);
}

static void change_name(struct fake_disk *disk, const char *from, const char *to, void *file)
{
    struct name_change *change = g_new(struct name_change, 1);

    g_strlcpy(change->from.text, from, sizeof change->from.text);
    g_strlcpy(change->to.text, to, sizeof change->to.text);
    change->file = file;
    apply_name_change(disk->names, change);
    g_ptr_array_add(disk->name_changes, change);
    disk->name_sync = g_str_has_prefix(to, SEGMENT_PREFIX) ? SYNC_NEW_NAME : SYNC_RETIRED_NAME;
    disk->changes++;
}

static int fake_list(struct disk *disk, GPtrArray *names)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(self(disk)->names);

    for (GList *key = keys; key; key = key->next)
        g_ptr_array_add(names, g_strdup(key->data));
    return begin_call(disk);
}

static int fake_open(struct disk *base, const char *name, bool create, int *index)
{
    struct fake_disk *disk = self(base);
    int error = begin_call(base);

    if (!error && create && !g_hash_table_contains(disk->names, name)) {
        change_name(disk, "", name, GUINT_TO_POINTER(disk->files->len));
        g_ptr_array_add(disk->files, file_new());
    }
    *index = GPOINTER_TO_INT(g_hash_table_lookup(disk->names, name));
    return error ? error : g_hash_table_contains(disk->names, name) ? 0 : ENOENT;
}

static int fake_size(struct disk *disk, int index, uint64_t *bytes)
{
    *bytes = file_at(disk, index)->seen->len;
    return begin_call(disk);
}

static int fake_read(struct disk *disk, int index, uint64_t offset, char *data, size_t size)
{
    const GByteArray *seen = file_at(disk, index)->seen;

    g_assert(offset + size <= seen->len);
    if (size > 0)
        memcpy(data, seen->data + offset, size);
    return begin_call(disk);
}

static enum sync_kind kind_of(const struct write *write)
{
    if (write->offset == 0)
        return write->bytes[0] ? SYNC_HEADER : SYNC_OTHER;
    return write->bytes[0] == FRAME_MARK   ? SYNC_MARK
           : write->bytes[0] == FRAME_SEAL ? SYNC_SEAL
           : write->bytes[0] == FRAME_TRIM ? SYNC_TRIM
                                           : SYNC_BATCH;
}

static int fake_write(struct disk *base, int index, uint64_t offset, const struct iovec *parts,
                      int count, size_t *written)
{
    struct fake_disk *disk = self(base);
    struct file *file = file_at(base, index);
    int error = begin_call(base);
    size_t size = 0;

    if (error)
        return error;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;

    struct write *write = g_malloc0(sizeof *write + size + 1);

    write->offset = offset;
    for (int i = 0; i < count; write->size += parts[i++].iov_len)
        memcpy(write->bytes + write->size, parts[i].iov_base, parts[i].iov_len);
    if (disk->fault == FAULT_SHORT_WRITE && disk->calls == disk->fault_at)
        write->size = (size + 1) / 2;

    /* The log writes only where it has set space aside. */
    g_assert(offset + size <= file->seen->len);
    memcpy(file->seen->data + offset, write->bytes, *written = write->size);
    g_ptr_array_add(file->writes, write);
    file->sync = kind_of(write);
    disk->changes++;
    return 0;
}

uint64_t fake_disk_used_bytes(const struct fake_disk *disk)
{
    g_autoptr(GList) indexes = g_hash_table_get_values(disk->names);
    uint64_t bytes = 0;

    for (GList *index = indexes; index; index = index->next)
        bytes += ((struct file *)disk->files->pdata[GPOINTER_TO_INT(index->data)])->seen->len;
    return bytes;
}

static int fake_allocate(struct disk *base, int index, uint64_t bytes)
{
    struct fake_disk *disk = self(base);
    GByteArray *seen = file_at(base, index)->seen;
    int error = begin_call(base);

    if (error || bytes <= seen->len)
        return error;
    if (disk->capacity_bytes &&
        fake_disk_used_bytes(disk) + bytes - seen->len > disk->capacity_bytes)
        return ENOSPC;
    resize(seen, bytes);
    disk->changes++;
    return 0;
}

/* With `random`, only some of the writes reach the disk, and of those some only in part. */
static void write_back(struct file *file, struct random *random)
{
    if (!random || random_below(random, 2))
        resize(file->durable, file->seen->len);
    for (size_t i = 0; i < file->writes->len; i++) {
        const struct write *write = file->writes->pdata[i];
        uint64_t fate = random ? random_below(random, 3) : 0; /* kept, torn or dropped */
        size_t end = MIN(write->offset + write->size, file->durable->len);

        for (size_t at = write->offset, next; at < end && fate < 2; at = next) {
            next = fate ? MIN((at / SECTOR_BYTES + 1) * SECTOR_BYTES, end) : end;
            if (!fate || random_below(random, 4))
                memcpy(file->durable->data + at, write->bytes + (at - write->offset), next - at);
        }
    }
    g_ptr_array_set_size(file->writes, 0);
}

static bool lies(const struct fake_disk *disk, enum sync_kind kind)
{
    return disk->lying_sync != SYNC_OTHER && disk->lying_sync == kind;
}

static int fake_sync(struct disk *base, int index)
{
    struct fake_disk *disk = self(base);
    struct file *file = file_at(base, index);
    int error = begin_call(base);

    if (error && disk->fault != FAULT_CRASH)
        g_ptr_array_set_size(file->writes, 0);
    if (!error && !lies(disk, disk->recovering && file->sync != SYNC_HEADER ? SYNC_RECOVERED_TAIL
                                                                            : file->sync))
        write_back(file, NULL);
    return error;
}

static void fake_close(struct disk *disk, int index)
{
    g_assert(file_at(disk, index));
}

static int fake_rename(struct disk *disk, const char *from, const char *to)
{
    int error = begin_call(disk);

    if (!error && !g_hash_table_contains(self(disk)->names, from))
        return ENOENT;
    if (!error)
        change_name(self(disk), from, to, g_hash_table_lookup(self(disk)->names, from));
    return error;
}

static int fake_remove(struct disk *disk, const char *name)
{
    return fake_rename(disk, name, "");
}

static void write_back_names(struct fake_disk *disk, struct random *random)
{
    for (size_t i = 0; i < disk->name_changes->len; i++) {
        if (!random || random_below(random, 2))
            apply_name_change(disk->durable_names, disk->name_changes->pdata[i]);
    }
    g_ptr_array_set_size(disk->name_changes, 0);
}

static int fake_sync_directory(struct disk *base)
{
    struct fake_disk *disk = self(base);
    int error = begin_call(base);

    if (!error && !lies(disk, disk->name_sync))
        write_back_names(disk, NULL);
    disk->name_sync = SYNC_RECOVERED_NAMES;
    return error;
}

/* The log calls this as it starts, when no name has changed yet. */
static int fake_pin(struct disk *disk, bool held)
{
    if (!held)
        self(disk)->name_sync = SYNC_RECOVERED_NAMES;
    return 0;
}

static const struct disk_methods methods = {
    fake_list,  fake_open,   fake_size,   fake_read,           fake_write, fake_allocate, fake_sync,
    fake_close, fake_rename, fake_remove, fake_sync_directory, fake_pin,   NULL};

static void file_free(void *pointer)
{
    struct file *file = pointer;

    g_byte_array_unref(file->seen);
    g_byte_array_unref(file->durable);
    g_ptr_array_unref(file->writes);
    g_free(file);
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct fake_disk *fake_disk_new(void)
{
    struct fake_disk *disk = g_new(struct fake_disk, 1);

    *disk = (struct fake_disk){.disk = {&methods, "fake"},
                               .files = g_ptr_array_new_with_free_func(file_free),
                               .names = new_names(),
                               .durable_names = new_names(),
                               .name_changes = g_ptr_array_new_with_free_func(g_free)};
    return disk;
}

void fake_disk_free(struct fake_disk *disk)
{
    g_ptr_array_unref(disk->files);
    g_hash_table_unref(disk->names);
    g_hash_table_unref(disk->durable_names);
    g_ptr_array_unref(disk->name_changes);
    g_free(disk);
}

/* A file that the cut has left under two names becomes two files. */
void fake_disk_cut_power(struct fake_disk *disk, struct random *random)
{
    write_back_names(disk, random);

    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(disk->durable_names), (GCompareFunc)strcmp);
    g_autoptr(GPtrArray) old_files = g_steal_pointer(&disk->files);

    disk->files = g_ptr_array_new_with_free_func(file_free);
    g_hash_table_remove_all(disk->names);
    for (GList *name = names; name; name = name->next) {
        struct file *old =
            old_files->pdata[GPOINTER_TO_INT(g_hash_table_lookup(disk->durable_names, name->data))];
        struct file *file = file_new();

        write_back(old, random);
        g_byte_array_append(file->seen, old->durable->data, old->durable->len);
        g_byte_array_append(file->durable, old->durable->data, old->durable->len);
        g_hash_table_insert(disk->names, g_strdup(name->data), GUINT_TO_POINTER(disk->files->len));
        g_hash_table_insert(disk->durable_names, g_strdup(name->data),
                            GUINT_TO_POINTER(disk->files->len));
        g_ptr_array_add(disk->files, file);
    }
}

GByteArray *fake_disk_file(struct fake_disk *disk, const char *name)
{
    void *index;

    return g_hash_table_lookup_extended(disk->names, name, NULL, &index)
               ? file_at(&disk->disk, GPOINTER_TO_INT(index))->seen
               : NULL;
}
