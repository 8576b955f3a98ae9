#include "core/token.h"

enum {
    MOST_DIGITS = 13
};

static const char receipt_prefix[] = {'r', '-'};

static struct bytes write_token(struct bytes prefix, uint64_t number, size_t digits,
                                struct token *token)
{
    memcpy(token->text, prefix.data, prefix.size);
    token->size = prefix.size + digits;
    for (size_t i = token->size; i > prefix.size; number >>= 5)
        token->text[--i] = "0123456789abcdefghijklmnopqrstuv"[number & 31];
    return token_bytes(token);
}

static uint64_t read_digits(struct bytes text)
{
    /* One more than each digit's value. Receipts are random, so a branch would be mispredicted. */
    static const uint8_t values[256] = {['0'] = 1, 2,  3,  4,  5,  6,  7,  8,  9,  10, ['a'] = 11,
                                        12,        13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                                        23,        24, 25, 26, 27, 28, 29, 30, 31, 32};
    uint64_t number = 0;

    for (size_t i = 0; i < text.size; i++) {
        int digit = values[(uint8_t)text.data[i]];

        if (number >> (64 - 5) || digit == 0)
            return 0;
        number = number << 5 | (uint64_t)(digit - 1);
    }
    return number;
}

struct bytes token_for_id(uint64_t serial, struct token *token)
{
    size_t bits = 64 - (size_t)__builtin_clzll(serial | 1);

    return write_token(bytes_of("@"), serial, (bits + 4) / 5, token);
}

uint64_t token_read_id(struct bytes text)
{
    if (text.size < 2 || text.data[0] != '@' || text.data[1] == '0')
        return 0;
    return read_digits(bytes_after(text, 1));
}

struct bytes token_for_receipt(uint64_t receipt, struct token *token)
{
    return write_token((struct bytes){receipt_prefix, sizeof receipt_prefix}, receipt, MOST_DIGITS,
                       token);
}

uint64_t token_read_receipt(struct bytes text)
{
    if (text.size != sizeof receipt_prefix + MOST_DIGITS ||
        memcmp(text.data, receipt_prefix, sizeof receipt_prefix) != 0)
        return 0;
    return read_digits(bytes_after(text, sizeof receipt_prefix));
}
