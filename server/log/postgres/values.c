/* Parameters and results, which need no connection. */
#include "log/postgres/database.h"

const struct parameter no_parameters[] = {{0}};

struct bytes result_bytes(const PGresult *result, int row, int column)
{
    return (struct bytes){PQgetvalue(result, row, column),
                          (size_t)PQgetlength(result, row, column)};
}

int64_t result_number(const PGresult *result, int row, int column)
{
    struct bytes bytes = result_bytes(result, row, column);
    uint64_t number = 0;

    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return (int64_t)number;
}
