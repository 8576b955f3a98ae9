#include "output/table.h"

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += g_unichar_iszerowidth(g_utf8_get_char(text)) ? 0
                 : g_unichar_iswide(g_utf8_get_char(text))    ? 2
                                                              : 1;
    return width;
}

void table_print(const GPtrArray *cells, size_t columns)
{
    size_t *widths = g_new0(size_t, columns);

    for (size_t i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], width_of(cells->pdata[i]));
    for (size_t i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];

        if (i % columns == columns - 1)
            puts(cell);
        else
            printf("%s%*s", cell, (int)(widths[i % columns] - width_of(cell)) + 2, "");
    }
    g_free(widths);
}
