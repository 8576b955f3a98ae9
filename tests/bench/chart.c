#include "bench/chart.h"

#include <glib.h>
#include <math.h>

enum {
    LEFT = 70,
    TOP = 40,
    WIDTH = 540,
    HEIGHT = 280,
    POINTS = 150
};

/* Both axes are logarithmic: up to the 99.9th percentile, and from 0.01 to 100 ms. */
static double x_of(double fraction)
{
    return LEFT - WIDTH * log10(1 - fraction) / 3;
}

static double y_of(double ms)
{
    return TOP + HEIGHT * (2 - log10(CLAMP(ms, 0.01, 100))) / 4;
}

static void draw_grid(GString *svg)
{
    static const double fractions[] = {0, 0.5, 0.9, 0.99, 0.999};

    for (size_t i = 0; i < G_N_ELEMENTS(fractions); i++) {
        double x = x_of(fractions[i]);
        double ms = pow(10, (double)i - 2);

        g_string_append_printf(svg, "<path d='M%.0f %dv%dM%d %.0fh%d' stroke='#ddd'/>\n", x, TOP,
                               HEIGHT, LEFT, y_of(ms), WIDTH);
        g_string_append_printf(svg, "<text x='%.0f' y='%d' text-anchor='middle'>p%g</text>\n", x,
                               TOP + HEIGHT + 20, 100 * fractions[i]);
        g_string_append_printf(svg, "<text x='%d' y='%.0f' text-anchor='end'>%g ms</text>\n",
                               LEFT - 8, y_of(ms) + 4, ms);
    }
}

static void draw_curve(GString *svg, const struct curve *curve, size_t index)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73"};
    const char *colour = colours[index % G_N_ELEMENTS(colours)];

    g_string_append_printf(svg, "<polyline fill='none' stroke='%s' stroke-width='2' points='",
                           colour);
    for (int i = 0; i <= POINTS; i++) {
        double fraction = 1 - pow(10, -3.0 * i / POINTS);

        g_string_append_printf(svg, "%.0f,%.0f ", x_of(fraction),
                               y_of(curve->late_ms[(size_t)(fraction * (double)curve->count)]));
    }
    g_string_append_printf(svg,
                           "'/>\n<text x='%d' y='%zu' fill='%s' font-weight='bold'>%s</text>\n",
                           LEFT + WIDTH + 12, TOP + 12 + 20 * index, colour, curve->name);
}

void chart_write(const char *path, const struct curve *curves, size_t count)
{
    g_autoptr(GString) svg =
        g_string_new("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 360' "
                     "font-family='sans-serif' font-size='13'>\n"
                     "<rect width='720' height='360' fill='white'/>\n"
                     "<text x='70' y='24' font-size='15'>Lateness at a waiting worker, by "
                     "percentile (lower is better)</text>\n");

    draw_grid(svg);
    for (size_t i = 0; i < count; i++)
        draw_curve(svg, &curves[i], i);
    g_string_append(svg, "</svg>\n");
    g_assert(g_file_set_contents(path, svg->str, -1, NULL));
}
