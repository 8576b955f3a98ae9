/* backup: copies a log's batches, as far as they went when it began, checking each sum. */
#include "tools/log_copy.h"
#include "tools/output.h"
#include "tools/source_directory.h"
#include "tools/tools.h"

#include <inttypes.h>
#include <stdio.h>

bool tool_backup(const char *directory, const char *target, struct failure *failure)
{
    struct disk *disk = source_open(directory, DISK_READ, failure);

    if (!disk)
        return false;

    struct reader *reader = reader_new(disk);
    const struct log_survey *survey = reader_survey(reader);
    struct log_batch batch;
    enum log_read result = reader_next(reader, &batch, failure);
    bool good = result != LOG_DAMAGED;

    if (good) {
        struct copy copy;

        good = copy_begin(&copy, disk, target, &survey->last, failure);
        for (; good && result == LOG_BATCH;
             result = good ? reader_next(reader, &batch, failure) : result) {
            good = copy_append(&copy, batch.body, survey->last.format, failure);
            progress_show("copying", survey->read_bytes, survey->total_bytes);
        }
        good = copy_end(&copy, good && result == LOG_END, failure);
    }
    if (good)
        printf("copied %" PRIu64 " bytes of log from %s to %s\n", survey->read_bytes, disk->path,
               target);
    reader_free(reader);
    disk->methods->free(disk);
    return good;
}
