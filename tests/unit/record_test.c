/* Records in format 2: their tags, their size, and what a reader does with those of a later one. */
#include "core/format1.h"
#include "core/job_fields.h"
#include "core/replay.h"
#include "support/check.h"

static const struct field *const tables[] = {spec_fields,     option_fields,    setting_fields,
                                             status_fields,   notes_fields,     tally_fields,
                                             schedule_fields, sweep_fields,     marks_fields,
                                             history_fields,  parentage_fields, family_fields};

static void each_tag_has_one_meaning_and_is_in_the_manual(void **state)
{
    const struct field *owners[256] = {0};
    g_autofree char *page = NULL;

    (void)state;
    require(g_file_get_contents("docs/log-format.md", &page, NULL, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct field *field = tables[i]; field->kind; field++) {
            g_autofree char *row =
                g_strdup_printf("\n| %u | %s%s", field->tag, field->name ? "`" : "",
                                field->name ? field->name : "");

            assert_in_range(field - tables[i], 0, FIELDS_MAX - 1);
            if (field->kind == FIELD_INTEGER && field->most == 0)
                fail_test("the integer with tag %u needs a `most`", field->tag);
            assert_in_range(field->tag, 1, G_N_ELEMENTS(owners) - 1);
            if (owners[field->tag] &&
                (!field->name || g_strcmp0(owners[field->tag]->name, field->name) != 0))
                fail_test("tag %u is used twice", field->tag);
            owners[field->tag] = field;
            if (!strstr(page, row))
                fail_test("the manual lacks tag %u", field->tag);
        }
    }
}

static struct job_spec plain_job(struct bytes payload)
{
    return (struct job_spec){.serial = (uint64_t)1 << 42,
                             .id = bytes_of("a"),
                             .payload = payload,
                             .created_ms = 1798761600000,
                             .options = NO_OPTIONS,
                             .status = status_due_at((struct instant){DAYS(3), ELAPSED})};
}

static void encode(struct buffer *out, struct job_spec *job)
{
    format2_encode(out, &(struct record){RECORD_JOB, bytes_of("q"), .job = job});
}

static void a_plain_job_is_at_most_4_bytes_longer_than_in_format_1(void **state)
{
    g_autofree char *payload = g_malloc0(4 * MIB);

    (void)state;
    for (size_t size = 0; size < 4 * MIB; size += 1 + size / 64) {
        struct job_spec job = plain_job((struct bytes){payload, size});
        struct buffer old = {0};
        struct buffer new = {0};

        format1_encode(&old, &(struct record){RECORD_JOB, bytes_of("q"), .job = &job});
        encode(&new, &job);
        assert_in_range(new.size, size, old.size + 4);
        buffer_fini(&old);
        buffer_fini(&new);
    }
}

/* Replays the bytes and frees them. Gives the length of job a's error, or -1 if there is no job. */
static int64_t replay(struct buffer *records, enum decoding expected)
{
    struct zones *zones = zones_new();
    struct core *core = core_new(zones, 1, 2);
    struct failure failure;

    assert_int_equal(replay_records(core,
                                    &(struct bytes){buffer_bytes(records).data, records->size},
                                    &(size_t){SIZE_MAX}, &failure),
                     expected);
    if (expected == DECODED_NEWER)
        assert_non_null(strstr(failure.text, "newer version of delayq"));

    const struct job *job = queue_find_job(queue_find(core, bytes_of("q")), bytes_of("a"));
    int64_t size = job ? (int64_t)job_error(job).size : -1;

    core_free(core);
    zones_free(zones);
    buffer_fini(records);
    return size;
}

static void a_record_may_be_longer_than_was_expected(void **state)
{
    static const char error[ERROR_MAX_BYTES];

    (void)state;
    for (size_t size = 0; size < 300; size++) {
        struct job_spec job = plain_job(bytes_of("x"));
        struct buffer records = {0};

        job.notes.error = (struct bytes){error, size};
        encode(&records, &job);
        assert_int_equal(replay(&records, DECODED), size);
    }
}

/* A job with these bytes before its error. */
static int64_t replay_with_field(struct bytes field, enum decoding expected)
{
    struct job_spec job = plain_job(bytes_of("x"));
    struct buffer records = {0};

    encode(&records, &job);
    buffer_append(&records, field.data, field.size);
    encode_unsigned(&records, 12 << 2 | 2);
    encode_bytes(&records, bytes_of("oops"));
    records.data[1] = (char)(records.size - 2);
    return replay(&records, expected);
}

static void an_unknown_field_is_skipped_or_refused_as_its_key_says(void **state)
{
    (void)state;
    assert_int_equal(replay_with_field(bytes_of("\x81\x7f\x81\x01"), DECODED), 4);
    assert_int_equal(replay_with_field(bytes_of("\x83\x7f\x02hi"), DECODED), 4);
    assert_int_equal(replay_with_field(bytes_of("\x80\x7f\x01"), DECODED_NEWER), -1);
    assert_int_equal(replay_with_field(bytes_of("\x82\x7f\x02hi"), DECODED_NEWER), -1);
}

static void a_field_out_of_its_bounds_is_damage(void **state)
{
    (void)state;
    assert_int_equal(replay_with_field(bytes_of("\x3c\xd0\x0f"), DECODED), 4); /* priority 1000 */
    assert_int_equal(replay_with_field(bytes_of("\x3c\xd2\x0f"), DECODED_BAD), -1);
    assert_int_equal(replay_with_field(bytes_of("\x3e\x02hi"), DECODED_BAD), -1);
}

static int64_t replay_after_record(uint64_t head, enum decoding expected)
{
    struct job_spec job = plain_job(bytes_of("x"));
    struct buffer records = {0};

    encode_unsigned(&records, head);
    encode_bytes(&records, bytes_of("whatever"));
    encode(&records, &job);
    return replay(&records, expected);
}

static void an_unknown_record_is_skipped_or_refused_as_its_head_says(void **state)
{
    (void)state;
    assert_int_equal(replay_after_record(1001, DECODED), 0);
    assert_int_equal(replay_after_record(1000, DECODED_NEWER), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_tag_has_one_meaning_and_is_in_the_manual),
        cmocka_unit_test(a_plain_job_is_at_most_4_bytes_longer_than_in_format_1),
        cmocka_unit_test(a_record_may_be_longer_than_was_expected),
        cmocka_unit_test(an_unknown_field_is_skipped_or_refused_as_its_key_says),
        cmocka_unit_test(a_field_out_of_its_bounds_is_damage),
        cmocka_unit_test(an_unknown_record_is_skipped_or_refused_as_its_head_says),
    };

    return RUN_TESTS(tests);
}
