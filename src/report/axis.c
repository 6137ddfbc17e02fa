#include "report/axis.h"

#include <math.h>
#include <stdio.h>

/* Keeps a tick that only rounding has put outside the axis. */
#define SLACK 1e-6

static double round_step(double rough) {
    const double decade = pow(10, floor(log10(rough)));
    const double leading = rough / decade - SLACK;
    return decade * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

struct axis axis_over(double low, double high, int intervals, double least_step, bool round_up) {
    struct axis axis = {.low = isfinite(low) ? low : 0, .high = high};
    if (!isfinite(high - axis.low) || high <= axis.low) {
        axis.high = axis.low + fmax(1, fabs(axis.low));
    }
    axis.step = fmax(round_step((axis.high - axis.low) / intervals), least_step);
    if (round_up) {
        axis.high = ceil(axis.high / axis.step - SLACK) * axis.step;
    }
    axis.first_tick = ceil(axis.low / axis.step - SLACK) * axis.step;
    const double ticks = floor((axis.high - axis.first_tick) / axis.step + SLACK) + 1;
    axis.tick_count = (int)fmin(fmax(ticks, 0), intervals + 2);
    return axis;
}

double axis_position(const struct axis *axis, double value) {
    return axis->low_at + (value - axis->low) / (axis->high - axis->low) * (axis->high_at - axis->low_at);
}

double axis_tick(const struct axis *axis, int index) {
    return axis->first_tick + index * axis->step;
}

struct report_figure axis_tick_label(const struct axis *axis, int index) {
    struct report_figure label;
    const double tick = axis_tick(axis, index);
    const int decimals = (int)fmin(fmax(0, ceil(-log10(axis->step) - SLACK)), 12);
    snprintf(label.text, sizeof label.text, "%.*f", decimals, fabs(tick) < axis->step / 2 ? 0 : tick);
    return label;
}
