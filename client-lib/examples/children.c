/*
 * A job splits its work among children, and comes again to add up their results.
 *
 *   cc children.c $(pkg-config --cflags --libs delayq) -o children
 */
#include <delayq.h>

#include <stdio.h>
#include <stdlib.h>

#define TEXTS delayq_str("{count}texts")
#define WORDS delayq_str("{count}words")

static int set_number(delayq_run *run, size_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%zu", number);
    return !delayq_run_set_result(run, delayq_str(text));
}

static int count_word(delayq_run *run, void *context)
{
    (void)context;
    return set_number(run, delayq_delivery_payload(delayq_run_delivery(run)).size);
}

static int split(delayq_run *run)
{
    const char *text = delayq_delivery_payload(delayq_run_delivery(run)).data;

    for (size_t size; *(text += strspn(text, " ")); text += size) {
        size = strcspn(text, " ");
        delayq_run_add_child(run, WORDS, delayq_buf(text, size), NULL);
    }
    return 0;
}

/* The first delivery finds no children, and the second finds all of them done. */
static int count_text(delayq_run *run, void *context)
{
    size_t children = 0;
    size_t letters = 0;
    uint64_t cursor = 0;

    (void)context;
    do {
        delayq_reply *page;

        if (delayq_run_children(run, NULL, 100, false, &cursor, &page) != DELAYQ_OK)
            return 1;
        for (size_t i = 0; i < delayq_reply_count(page); i++, children++) {
            const delayq_reply *result = delayq_reply_field(delayq_reply_item(page, i), "result");

            letters += result ? strtoul(delayq_reply_text(result).data, NULL, 10) : 0;
        }
        delayq_reply_free(page);
    } while (cursor != 0);
    return children > 0 ? set_number(run, letters) : split(run);
}

int main(void)
{
    delayq_client *client;
    delayq_executor *texts = NULL;
    delayq_executor *words = NULL;
    delayq_future *future = NULL;
    delayq_bytes letters;
    bool good = delayq_connect(NULL, NULL, &client) == DELAYQ_OK &&
                delayq_executor_start(client, TEXTS, count_text, NULL, NULL, &texts) == DELAYQ_OK &&
                delayq_executor_start(client, WORDS, count_word, NULL, NULL, &words) == DELAYQ_OK &&
                delayq_schedule(client, TEXTS, delayq_str("one two three"), 0, NULL, &future) ==
                    DELAYQ_OK &&
                delayq_future_get(future, DELAYQ_FOREVER, &letters) == DELAYQ_OK;

    if (good)
        printf("%s letters\n", letters.data);
    else
        fprintf(stderr, "%s\n", delayq_error(client));
    delayq_future_free(future);
    delayq_executor_free(words);
    delayq_executor_free(texts);
    delayq_close(client);
    return good ? 0 : 1;
}
