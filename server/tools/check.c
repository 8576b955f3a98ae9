/* check: replays a log as a start would, and changes nothing. */
#include "log/reader.h"
#include "store/store.h"
#include "tools/output.h"
#include "tools/source_directory.h"
#include "tools/tools.h"

#include <inttypes.h>
#include <stdio.h>

static void print_findings(const struct disk *disk, const struct log_survey *survey,
                           const struct store *store)
{
    if (survey->oldest_format == survey->newest_format)
        printf("%s is sound, in format %u\n", disk->path, survey->newest_format);
    else
        printf("%s is sound, in format %u, with older segments in format %u\n", disk->path,
               survey->newest_format, survey->oldest_format);
    print_contents(store_core(store));
    printf("%" PRIu64 " bytes of log in %u segments, for about %" PRId64 " live bytes\n",
           survey->read_bytes, survey->sealed->len + 1, store_core(store)->live_bytes);
    if (survey->last_batch)
        printf("the last change was at %s\n", time_format(store_stamp(store)->now.wall).text);
    if (survey->torn_bytes)
        printf("it ends in an unfinished write of %" PRIu64 " bytes, which a start would cut\n",
               survey->torn_bytes);
}

bool tool_check(const char *directory, struct failure *failure)
{
    struct disk *disk = source_open(directory, DISK_READ, failure);

    if (!disk)
        return false;

    struct zones *zones = zones_new();
    struct store *store = store_new(core_new(zones, 0, g_random_int()), NULL);
    struct reader *reader = reader_new(disk);
    const struct log_survey *survey = reader_survey(reader);
    struct log_batch batch;
    enum log_read result;

    while ((result = reader_next(reader, &batch, failure)) == LOG_BATCH &&
           store_replay(store, &batch, failure))
        progress_show("checking", survey->read_bytes, survey->total_bytes);
    progress_end();
    if (store_met_newer_format(store))
        explain_newer_format(failure);
    if (result == LOG_END)
        print_findings(disk, survey, store);
    reader_free(reader);
    store_free(store);
    zones_free(zones);
    disk->methods->free(disk);
    return result == LOG_END;
}
