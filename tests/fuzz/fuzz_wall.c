/* Any bytes, with any flags, give a sound log or one line that says why not. The first two bytes are the
 * flags. */
#include <math.h>

#include "wall/wall.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds) {
    if (!holds) {
        abort();
    }
}

static void require_one_line(void) {
    require(jm_last_error()[0] != '\0' && strchr(jm_last_error(), '\n') == NULL);
}

/* The clocks change every 16 days. */
static long restless_offset_s(int64_t unix_s) {
    return unix_s / 86400 & 16 ? 7200 : 3600;
}

static struct wall_options options_from(unsigned first, unsigned second) {
    static const char *const units[] = {"", "W", "kWh", "mW"};
    static const double time_units_s[] = {0, 1e-3, 60, 86400};
    return (struct wall_options){
        .unit = wall_unit_named(units[first & 3]),
        .date_order = (enum wall_date_order)(first >> 2 & 3),
        .column = first & 16 ? "2" : NULL,
        .entity = first & 32 ? "all" : NULL,
        .period_s = first & 64 ? 0.5 : 0,
        .is_growing = first & 128,
        .rows = (enum wall_rows)((second & 7) % (WALL_INTERVAL + 1)),
        .time_unit_s = time_units_s[second >> 3 & 3],
        .max_gap_s = second & 32 ? 1e12 : 0,
        .decimal_mark = second & 64 ? ',' : '\0',
        .zone = {.offset_at = restless_offset_s, .is_given = second & 128},
        .run_at = 1755439530,
    };
}

static void check_log(const struct wall_log *log) {
    require(log->points.count >= 2 && log->step_s > 0);
    require(isfinite(log->points.at[0].value) && isfinite(jm_array_last(&log->points)->value));
    for (size_t i = 1; i < log->points.count; i++) {
        require(log->points.at[i].at_s > log->points.at[i - 1].at_s);
    }
    const double from_s = wall_first_s(log), to_s = wall_last_s(log),
                 middle_s = from_s + (to_s - from_s) * 0.37;
    struct wall_energy whole, early, late;
    require(wall_covers(log, from_s, to_s));
    if (!wall_energy_between(log, from_s, to_s, &whole)) {
        require_one_line();
        return;
    }
    require(isfinite(whole.wh) && isfinite(whole.err_wh) && whole.err_wh >= 0);
    if (to_s - from_s > 1 && wall_energy_between(log, from_s, middle_s, &early) &&
        wall_energy_between(log, middle_s, to_s, &late)) {
        require(fabs(early.wh + late.wh - whole.wh) <= 1e-3 * (fabs(early.wh) + fabs(late.wh)) + 1e-6);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) {
        return 0;
    }
    const struct wall_options options = options_from(data[0], data[1]);
    struct wall_log log;
    jm_set_error("%s", "");
    if (wall_read((const char *)data + 2, size - 2, &options, &log)) {
        check_log(&log);
    } else {
        require_one_line();
    }
    wall_log_free(&log);
    return 0;
}
