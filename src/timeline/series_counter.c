#include <math.h>

#include "base/units.h"
#include "timeline/crosscheck.h"
#include "timeline/series.h"

static const int64_t MAX_COUNTER_LAG_NS = 25 * JM_MS;
static const int64_t CLOSE_READS_NS = 6 * JM_MS;
static const double MOMENT_S = 0.0005;
static const double ARRIVAL_SD_S = 0.005; /* powermetrics overruns its period by 4 to 9 ms of work */
static const double COUNTER_LAG_SD_S = 0.0015;

/* A short gap in the counter is filled from power, where there is any. */
static bool patch(struct jm_series *series, const struct jm_track *track, struct jm_span span) {
    const struct jm_witness ring = jm_ring_witness(track);
    const struct jm_witness power = jm_power_witness(track);
    struct jm_integral integral;
    if (!jm_witness_integrate(&ring, span, &integral) && !jm_witness_integrate(&power, span, &integral)) {
        return true;
    }
    const double doubt_j = hypot(integral.ends_j / 2, integral.sampling_sd) + 0.02 * integral.energy_j;
    return jm_array_push(&series->looks,
                         (struct jm_look){span.from_ns, span.to_ns,
                                          integral.energy_j / jm_seconds(span.to_ns - span.from_ns),
                                          (float)doubt_j, 0});
}

static void flag_looks(struct jm_series *series, size_t first, size_t end, uint16_t flags) {
    for (size_t i = first; i < end; i++) {
        series->looks.at[i].flags |= flags;
    }
}

/* Hardware that is switched on uses energy, so a fast counter that rests is not counting. */
static void flag_rests(struct jm_series *series, bool ever_moved) {
    const struct jm_look *looks = series->looks.at;
    for (size_t first = 0, end = 0; first < series->looks.count; first = end + 1) {
        for (end = first; end < series->looks.count && looks[end].watts == 0; end++) {
        }
        int64_t allowed_ns = end == series->looks.count ? JM_S : 2 * JM_S;
        allowed_ns = ever_moved ? allowed_ns : 250 * JM_MS;
        if (end > first && looks[end - 1].to_ns - looks[first].from_ns > allowed_ns) {
            flag_looks(series, first, end, JM_FLAG_STUCK | JM_FLAG_UNMEASURED);
        }
    }
}

/* From the stretches in which it was read closely; 0 without any. */
static double seen_period_s(const struct jm_counter *counter) {
    int64_t watched_ns = 0;
    int64_t changes = 0;
    for (size_t i = 1; i < counter->ticks.count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        const int64_t gap_ns = tick->at_ns - tick[-1].at_ns;
        const bool moved = tick->total_uj != tick[-1].total_uj;
        /* Even a long gap tells something if nothing changed in it. */
        if (gap_ns <= CLOSE_READS_NS || !moved) {
            watched_ns += gap_ns;
            changes += moved;
        }
    }
    return jm_seconds(watched_ns / jm_max_ns(changes, 1));
}

static void describe_fast(struct jm_sensor *sensor, const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    if (facts->is_from_powermetrics) {
        sensor->edge_sd_s = ARRIVAL_SD_S / 2;
        sensor->lag_sd_s = ARRIVAL_SD_S;
        sensor->max_lag_ns = MAX_COUNTER_LAG_NS;
        return;
    }
    if (facts->coarse_uj > 0) {
        /* The reads are well dated, but the power beside a mark may be a fifth off in the step that holds it.
         */
        sensor->edge_sd_s = jm_seconds(facts->fast_period_ns) / 5;
        sensor->is_coarse = true;
        return;
    }
    sensor->is_exact = true;
    sensor->scale_sd = facts->model_error / JM_Z95;
    if (facts->model_error > 0) {
        return;
    }
    /* A virtual machine may pass the counter on far less often than it moves. */
    const double seen_s = fmin(seen_period_s(&track->counter), 0.1);
    sensor->stale_s = seen_s > jm_seconds(CLOSE_READS_NS) ? seen_s : 0;
    sensor->edge_sd_s = fmax(jm_seconds(facts->fast_period_ns), sensor->stale_s) / 2;
}

static void describe(struct jm_sensor *sensor, const struct jm_track *track,
                     const struct jm_counter *counter) {
    const struct jm_sensor_facts *facts = &track->facts;
    if (facts->fast_period_ns > 0) {
        describe_fast(sensor, track);
        return;
    }
    if (counter == &track->anchors) {
        sensor->is_exact = true;
        /* Neither the age of the step is known, nor the power beyond the mark. */
        sensor->edge_sd_s = JM_ANCHOR_STEP_S / 2;
        sensor->scale_sd = 0.005;
        sensor->is_unplaced = true;
        return;
    }
    const struct jm_cadence *grid = &counter->grid;
    const double grid_sd_s = grid->locked ? jm_cadence_sd_s(grid, grid->index) : 0;
    sensor->lag_sd_s = hypot(COUNTER_LAG_SD_S, counter->call_s / 3);
    sensor->min_lag_ns = -jm_nanoseconds(fmin(2 * sensor->lag_sd_s + 3 * grid_sd_s, 0.015));
    sensor->max_lag_ns = MAX_COUNTER_LAG_NS;
    sensor->tilt_sd_s = fmin(grid_sd_s, 0.001);
    sensor->edge_sd_s = grid->locked ? sqrt(grid->jitter_var + grid_sd_s * grid_sd_s) : counter->call_s / 2;
    if (!grid->locked && grid->epoch > 0) {
        sensor->edge_sd_s = grid->period_s / sqrt(12);
    }
    const struct jm_sensor_timing *probed = &facts->probed_counter;
    if (probed->period_ns > 0) {
        jm_sensor_take_lag(sensor, probed, hypot(fmin(grid_sd_s, 0.005), counter->call_s / 3));
        sensor->windows_ns[0] = probed->window_ns != probed->period_ns ? probed->window_ns : 0;
        sensor->has_gaps = probed->window_ns < probed->period_ns;
        return;
    }
    /* A counter that no read has found at rest still moves in small steps. */
    sensor->edge_sd_s = grid->epoch == 0 ? fmax(sensor->edge_sd_s, MOMENT_S) : sensor->edge_sd_s;
    const enum jm_watchfulness watchfulness = jm_counter_watchfulness(track);
    if (watchfulness == JM_PART_TIME || watchfulness == JM_PERHAPS_PART_TIME) {
        sensor->windows_ns[watchfulness == JM_PART_TIME ? 0 : 1] = facts->instant_window_ns;
        sensor->window_count = 2;
        sensor->has_gaps = true;
    }
}

/* A counter that catches up after a rest, or steps between two reads a moment apart, shows energy that was
 * used earlier. */
static bool is_late_energy(const struct jm_look *look, double ceiling_w) {
    const double length_s = jm_seconds(look->to_ns - look->from_ns);
    const double allowed_s = length_s < MOMENT_S ? length_s : length_s + JM_LATE_PUBLISHING_S;
    return look->watts * length_s > JM_CEILING_HEADROOM * ceiling_w * allowed_s;
}

static void spread_late_energy(struct jm_series *series) {
    for (struct jm_look *look = jm_array_last(&series->looks);
         look > series->looks.at && look[-1].to_ns == look->from_ns &&
         (is_late_energy(look, series->sensor.ceiling_w) ||
          is_late_energy(look - 1, series->sensor.ceiling_w));
         look--) {
        const double energy_j = look->watts * jm_seconds(look->to_ns - look->from_ns) +
                                look[-1].watts * jm_seconds(look[-1].to_ns - look[-1].from_ns);
        look[-1].to_ns = look->to_ns;
        look[-1].watts = energy_j / jm_seconds(look[-1].to_ns - look[-1].from_ns);
        look[-1].flags |= look->flags;
        series->looks.count--;
    }
    /* With no earlier look to give it to, a moment's worth goes to the next; of more, the time is unknown. */
    const struct jm_look *last = jm_array_last(&series->looks);
    series->looks.count -=
        is_late_energy(last, series->sensor.ceiling_w) &&
        last->watts * jm_seconds(last->to_ns - last->from_ns) > MOMENT_S * 10 * series->sensor.ceiling_w;
}

static bool add_look(struct jm_series *series, const struct jm_track *track, struct jm_span span,
                     double energy_j, uint16_t flags) {
    if (flags & JM_FLAG_UNMEASURED) {
        return patch(series, track, span);
    }
    const double watts = energy_j / jm_seconds(span.to_ns - span.from_ns);
    /* Nothing tells whether a counter that stalled has caught up. */
    const uint16_t stalled = flags & JM_FLAG_STUCK ? JM_FLAG_STUCK | JM_FLAG_UNMEASURED : 0;
    /* Each end is rounded. */
    const float doubt_j = (float)((double)track->facts.coarse_uj / 1e6 / sqrt(6));
    if (!jm_array_push(&series->looks, (struct jm_look){span.from_ns, span.to_ns, watts, doubt_j, stalled})) {
        return false;
    }
    spread_late_energy(series);
    return true;
}

/* Each new bracket moves the grid a little, which leaves kinks in the dates that would pass for noise. */
struct line {
    int epoch; /* 0: the dates stand as they are */
    const struct jm_tick *origin;
    double offset_s, period_s;
};

static int64_t date_on(const struct line *line, const struct jm_tick *tick) {
    if (line->epoch == 0 || tick->epoch != line->epoch) {
        return tick->at_ns;
    }
    return line->origin->at_ns +
           jm_nanoseconds(line->offset_s + line->period_s * (double)(tick->index - line->origin->index));
}

static struct line straighten(const struct jm_counter *counter) {
    struct line line = {counter->grid.epoch, NULL, 0, 0};
    double count = 0;
    double steps = 0;
    double times_s = 0;
    double squares = 0;
    double products_s = 0;
    const struct jm_tick *end = counter->ticks.at + counter->ticks.count;
    for (const struct jm_tick *tick = counter->ticks.at; line.epoch != 0 && tick < end; tick++) {
        if (tick->epoch == line.epoch) {
            line.origin = line.origin != NULL ? line.origin : tick;
            const double step = (double)(tick->index - line.origin->index);
            const double time_s = jm_seconds(tick->at_ns - line.origin->at_ns);
            count++;
            steps += step;
            times_s += time_s;
            squares += step * step;
            products_s += step * time_s;
        }
    }
    if (line.origin == NULL || count < 8 || count * squares <= steps * steps) {
        return (struct line){0};
    }
    line.period_s = (count * products_s - steps * times_s) / (count * squares - steps * steps);
    line.offset_s = (times_s - line.period_s * steps) / count;
    for (const struct jm_tick *tick = line.origin; tick < end; tick++) {
        if (llabs(date_on(&line, tick) - tick->at_ns) > 2 * JM_MS) {
            return (struct line){0};
        }
    }
    return line;
}

bool jm_series_from_counter(struct jm_series *series, const struct jm_track *track,
                            const struct jm_counter *counter) {
    const bool estimate = track->facts.model_error > 0;
    series->method = estimate ? JM_METHOD_ESTIMATE : JM_METHOD_COUNTER;
    const bool is_coarse = track->facts.coarse_uj > 0 && track->facts.fast_period_ns > 0;
    if (is_coarse) {
        series->method = track->facts.is_from_agent ? JM_METHOD_AGENT_COUNTER : JM_METHOD_COARSE_COUNTER;
        series->method = track->facts.is_from_powermetrics ? JM_METHOD_POWERMETRICS : series->method;
    }
    describe(&series->sensor, track, counter);
    const struct line line = straighten(counter);
    const struct jm_tick *from = NULL;
    uint16_t flags = 0;
    for (size_t i = 0; i < counter->ticks.count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        flags |= tick->flags;
        const struct jm_span span = {from != NULL ? date_on(&line, from) : -JM_NEVER, date_on(&line, tick)};
        if (tick->ambiguous || span.to_ns <= span.from_ns) {
            continue;
        }
        if (from != NULL && !add_look(series, track, span, jm_tick_joules(from, tick), flags)) {
            return false;
        }
        from = tick;
        flags = 0;
    }
    if ((series->sensor.is_exact || is_coarse) && !estimate && !track->facts.is_from_powermetrics) {
        flag_rests(series, counter->ever_moved);
    }
    if (!series->sensor.is_exact && !is_coarse && jm_counter_is_stalled(counter)) {
        series->flags |= JM_FLAG_STUCK;
    }
    return true;
}
