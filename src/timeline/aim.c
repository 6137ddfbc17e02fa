#include "timeline/aim.h"

#include <math.h>

static const int64_t COARSE_STEP_NS = JM_MS;
static const double LEAST_FREEDOM = 8;
/* Looks are not as independent as the fit takes them for, so rival answers are judged as if on this many. */
static const double RIVAL_FREEDOM = 24;
static const double ANY_LAG_CHANCE =
    0.05; /* that the lag is anywhere in its range, not near the likely one */
static const double OTHER_WINDOW_CHANCE = 0.3;
static const size_t MOST_SEGMENTS_PER_LOOK = 200; /* such short phases show no lag */
enum { MAX_STEPS = 64, MAX_MODES = 32 };

struct search {
    const struct jm_layout *layout;
    const jm_schedule *schedule;
    double freedom;
};

/* A lag that fits better than its neighbours. */
struct mode {
    struct jm_aim aim;
    double misfit, sd_s, log_chance;
};

static double misfit_at(const struct search *search, struct jm_aim aim) {
    double freedom = 0;
    return jm_fit_misfit(search->layout, search->schedule, aim, &freedom);
}

static double log_prior(const struct jm_sensor *sensor, struct jm_aim aim) {
    const double off = jm_seconds(aim.lag_ns - sensor->likely_lag_ns) / sensor->lag_sd_s;
    const double near = exp(-off * off / 2) / (sensor->lag_sd_s * sqrt(2 * M_PI));
    const double anywhere = ANY_LAG_CHANCE / jm_seconds(sensor->max_lag_ns - sensor->min_lag_ns);
    return log(near + anywhere) + (aim.window_ns == sensor->windows_ns[0] ? 0 : log(OTHER_WINDOW_CHANCE));
}

static double log_chance(const struct search *search, struct jm_aim aim, double misfit, double freedom) {
    return log_prior(&search->layout->sensor, aim) - freedom / 2 * log(misfit);
}

static void sharpen(const struct search *search, struct mode *mode, int64_t step_ns) {
    const struct jm_sensor *sensor = &search->layout->sensor;
    double curvature = 0;
    for (int round = 0; round < 4; round++) {
        step_ns /= 2;
        const struct mode centre = *mode;
        double sides = 0;
        for (int side = -1; side <= 1; side += 2) {
            struct jm_aim aim = centre.aim;
            aim.lag_ns =
                jm_max_ns(sensor->min_lag_ns, jm_min_ns(aim.lag_ns + side * step_ns, sensor->max_lag_ns));
            const double misfit = misfit_at(search, aim);
            sides += misfit;
            if (log_chance(search, aim, misfit, search->freedom) >
                log_chance(search, mode->aim, mode->misfit, search->freedom)) {
                *mode = (struct mode){aim, misfit, 0, 0};
            }
        }
        curvature = round == 0 ? (sides - 2 * centre.misfit) / pow(jm_seconds(step_ns), 2) : curvature;
    }
    const double precision = fmax(curvature, 0) * search->freedom / (2 * mode->misfit);
    mode->sd_s = 1 / sqrt(precision + pow(sensor->lag_sd_s, -2));
    mode->log_chance = log_chance(search, mode->aim, mode->misfit, fmin(search->freedom, RIVAL_FREEDOM));
}

/* Fits the drift too, and returns the aim with one standard deviation more of it. */
static struct jm_aim tilt(const struct search *search, struct mode *mode) {
    const struct jm_layout *layout = search->layout;
    const struct jm_span all = {layout->looks.at[0].look.from_ns, jm_array_last(&layout->looks)->look.to_ns};
    const double prior_sd = layout->sensor.tilt_sd_s / jm_seconds((all.to_ns - all.from_ns) / 2);
    double sd = prior_sd;
    mode->aim.pivot_ns = all.from_ns + (all.to_ns - all.from_ns) / 2;
    for (int round = 0; round < 2; round++) {
        const double step = prior_sd / 2;
        struct jm_aim aim = mode->aim;
        aim.drift = mode->aim.drift - step;
        const double below = misfit_at(search, aim);
        aim.drift = mode->aim.drift + step;
        const double above = misfit_at(search, aim);
        const double scale = search->freedom / (2 * mode->misfit);
        const double precision =
            scale * fmax(below + above - 2 * mode->misfit, 0) / (step * step) + pow(prior_sd, -2);
        const double slope = scale * (above - below) / (2 * step) + mode->aim.drift / (prior_sd * prior_sd);
        mode->aim.drift = fmax(fmin(mode->aim.drift - slope / precision, 3 * prior_sd), -3 * prior_sd);
        mode->misfit = misfit_at(search, mode->aim);
        sharpen(search, mode, COARSE_STEP_NS / 2);
        sd = 1 / sqrt(precision);
    }
    struct jm_aim nearby = mode->aim;
    nearby.drift += sd;
    return nearby;
}

static size_t scan(const struct search *search, int64_t window_ns, int64_t step_ns, struct mode *modes,
                   size_t count) {
    const struct jm_sensor *sensor = &search->layout->sensor;
    struct mode tries[MAX_STEPS + 1];
    size_t steps = 0;
    for (int64_t lag_ns = sensor->min_lag_ns; lag_ns <= sensor->max_lag_ns && steps <= MAX_STEPS;
         lag_ns += step_ns) {
        const struct jm_aim aim = {.lag_ns = lag_ns, .window_ns = window_ns};
        const double misfit = misfit_at(search, aim);
        tries[steps++] = (struct mode){aim, misfit, 0, log_chance(search, aim, misfit, search->freedom)};
    }
    for (size_t i = 0; i < steps && count < MAX_MODES; i++) {
        if ((i == 0 || tries[i].log_chance >= tries[i - 1].log_chance) &&
            (i + 1 == steps || tries[i].log_chance > tries[i + 1].log_chance)) {
            modes[count++] = tries[i];
        }
    }
    return count;
}

static int best_fit_first(const void *left, const void *right) {
    const double a = ((const struct mode *)left)->log_chance;
    const double b = ((const struct mode *)right)->log_chance;
    return (a < b) - (a > b);
}

static void aim_at(const struct jm_sensor *sensor, struct jm_aim aim, double sd_s, struct jm_aims *aims) {
    const int64_t sd_ns = jm_nanoseconds(sd_s);
    struct jm_aim nearby = aim;
    nearby.lag_ns += aim.lag_ns + sd_ns <= sensor->max_lag_ns ? sd_ns : -sd_ns;
    nearby.lag_ns = jm_max_ns(nearby.lag_ns, sensor->min_lag_ns);
    *aims = (struct jm_aims){{aim, nearby}, {1, 1}, sd_ns > 0 ? 2 : 1};
}

static void add_aim(struct jm_aims *aims, struct jm_aim aim, double weight) {
    aims->at[aims->count] = aim;
    aims->weight[aims->count++] = weight;
}

void jm_aims_find(const struct jm_layout *layout, const jm_schedule *schedule, struct jm_aims *aims) {
    const struct jm_sensor *sensor = &layout->sensor;
    const struct jm_aim likely = {.lag_ns = sensor->likely_lag_ns, .window_ns = sensor->windows_ns[0]};
    struct search search = {layout, schedule, 0};
    aim_at(sensor, likely, sensor->lag_sd_s, aims);
    if (sensor->is_exact || layout->column_count == 0 ||
        layout->columns.count > MOST_SEGMENTS_PER_LOOK * layout->looks.count) {
        return;
    }
    /* In lock step, some lag and window always fit some wrong answer. */
    const struct jm_aim plain = {.lag_ns = likely.lag_ns,
                                 .window_ns = sensor->window_count > 1 ? 0 : likely.window_ns};
    struct jm_fit fit;
    jm_fit_solve(layout, schedule, plain, &fit);
    search.freedom = fit.freedom;
    if (fit.is_in_lock_step) {
        aim_at(sensor, plain, sensor->lag_sd_s, aims);
    }
    if (fit.is_in_lock_step || search.freedom < LEAST_FREEDOM) {
        return;
    }
    const int64_t step_ns =
        jm_max_ns(COARSE_STEP_NS, (sensor->max_lag_ns - sensor->min_lag_ns) / MAX_STEPS + 1);
    struct mode modes[MAX_MODES];
    size_t count = 0;
    for (int window = 0; window < sensor->window_count; window++) {
        count = scan(&search, sensor->windows_ns[window], step_ns, modes, count);
    }
    if (count == 0) {
        return;
    }
    qsort(modes, count, sizeof *modes, best_fit_first);
    count = count < 4 ? count : 4;
    for (size_t i = 0; i < count; i++) {
        sharpen(&search, &modes[i], step_ns);
    }
    qsort(modes, count, sizeof *modes, best_fit_first);
    const double odds = count > 1 ? exp(modes[1].log_chance - modes[0].log_chance) : 0;
    const struct jm_aim tilted = sensor->tilt_sd_s > 0 ? tilt(&search, &modes[0]) : likely;
    aim_at(sensor, modes[0].aim, modes[0].sd_s, aims);
    if (sensor->tilt_sd_s > 0) {
        add_aim(aims, tilted, 1);
    }
    if (odds > 0.02) {
        add_aim(aims, modes[1].aim, odds / (1 + odds));
    }
}
