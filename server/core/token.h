/* The text of the ids and receipts that the server makes: numbers in base 32. */
#pragma once

#include "base/bytes.h"

struct token {
    char text[16];
    size_t size;
};

static inline struct bytes token_bytes(const struct token *token)
{
    return (struct bytes){token->text, token->size};
}

/* "@" and the job's serial. */
struct bytes token_for_id(uint64_t serial, struct token *token);

/* 0 unless the text is exactly what token_for_id gives for some serial. */
uint64_t token_read_id(struct bytes text);

struct bytes token_for_receipt(uint64_t receipt, struct token *token);

/* 0 for text that is no receipt. */
uint64_t token_read_receipt(struct bytes text);
