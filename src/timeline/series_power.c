#include <math.h>

#include "base/units.h"
#include "timeline/crosscheck.h"
#include "timeline/search.h"
#include "timeline/series.h"

enum { CHANGES_FOR_A_GRID = 8, LOOKS_PER_LONG_WINDOW = 10 };

static bool has_hole(const jm_samples *samples, int64_t hole_ns) {
    for (size_t i = 1; i < samples->count; i++) {
        if (samples->at[i].at_ns - samples->at[i - 1].at_ns > hole_ns) {
            return true;
        }
    }
    return false;
}

static int64_t ring_hole_ns(const jm_samples *ring) {
    return jm_max_ns(5 * jm_samples_period_ns(ring), 250 * JM_MS);
}

static bool ring_is_better(const struct jm_track *track) {
    if (!jm_track_has_ring(track) || track->power.count < 2) {
        return jm_track_has_ring(track);
    }
    return jm_array_last(&track->ring)->at_ns > jm_array_last(&track->power)->at_ns - 1500 * JM_MS &&
           track->ring.at[0].at_ns < track->power.at[0].at_ns + JM_S &&
           (!has_hole(&track->ring, ring_hole_ns(&track->ring)) ||
            has_hole(&track->power, JM_SAMPLE_HOLE_NS));
}

/* No driver says what a ring sample averages over: all the time since the last, or a moment. */
static bool from_ring(struct jm_series *series, const jm_samples *ring,
                      const struct jm_sensor_timing *probed) {
    const int64_t period_ns = jm_samples_period_ns(ring);
    struct jm_sensor *sensor = &series->sensor;
    sensor->windows_ns[1] = period_ns / 2;
    sensor->windows_ns[2] = period_ns / 20;
    sensor->window_count = 3;
    sensor->min_lag_ns = -period_ns / 2 - 2 * JM_MS;
    sensor->max_lag_ns = period_ns + 5 * JM_MS;
    sensor->lag_sd_s = jm_seconds(period_ns) / 5;
    sensor->has_gaps = true;
    if (probed->period_ns > 0) {
        jm_sensor_take_lag(sensor, probed, 0);
        sensor->windows_ns[0] = probed->window_ns != probed->period_ns ? probed->window_ns : 0;
        sensor->window_count = 1;
        sensor->has_gaps = probed->window_ns < probed->period_ns;
    }
    const int64_t hole_ns = ring_hole_ns(ring);
    for (size_t i = 1; i < ring->count; i++) {
        const struct jm_look look = {ring->at[i - 1].at_ns, ring->at[i].at_ns, ring->at[i].watts, 0, 0};
        if (look.to_ns - look.from_ns <= hole_ns && !jm_array_push(&series->looks, look)) {
            return false;
        }
    }
    return true;
}

bool jm_power_cadence(const struct jm_track *track, struct jm_cadence *grid) {
    const jm_samples *power = &track->power;
    *grid = (struct jm_cadence){.hint_s = jm_seconds(track->facts.power_period_ns)};
    for (size_t i = 1; i < power->count; i++) {
        const struct jm_sample *sample = &power->at[i];
        if (sample->watts != sample[-1].watts) {
            jm_cadence_add(grid, &(struct jm_change){sample[-1].at_ns, sample->at_ns, sample->at_ns, true});
        }
    }
    return grid->locked && grid->dated >= CHANGES_FOR_A_GRID && grid->doubt == 0 &&
           jm_cadence_sd_s(grid, jm_cadence_index_at(grid, power->at[0].at_ns)) < grid->period_s / 16 &&
           sqrt(grid->jitter_var) < grid->period_s / 10;
}

/* One look for each of the sensor's steps, from the poll nearest the middle of its life. */
static bool from_dated_power(struct jm_series *series, const struct jm_track *track,
                             const struct jm_cadence *grid) {
    const jm_samples *power = &track->power;
    const int64_t period_ns = jm_nanoseconds(grid->period_s);
    struct jm_sensor *sensor = &series->sensor;
    sensor->has_gaps = jm_power_window_ns(track) < track->facts.power_period_ns;
    sensor->windows_ns[0] = sensor->has_gaps ? jm_power_window_ns(track) : 0;
    sensor->min_lag_ns = -15 * JM_MS;
    sensor->max_lag_ns = 15 * JM_MS;
    sensor->lag_sd_s = 0.008;
    jm_sensor_take_lag(sensor, &track->facts.probed_power, grid->period_s / 16);
    int64_t from_ns = jm_cadence_time_ns(grid, jm_cadence_index_at(grid, power->at[0].at_ns));
    for (size_t i = 0; i + 1 < power->count; i++) {
        const int64_t index = jm_cadence_index_at(grid, power->at[i].at_ns);
        const int64_t to_ns = jm_cadence_time_ns(grid, index);
        const int64_t middle_ns = to_ns + period_ns / 2;
        const bool next_is_nearer =
            llabs(power->at[i + 1].at_ns - middle_ns) < llabs(power->at[i].at_ns - middle_ns);
        if (to_ns <= from_ns || next_is_nearer) {
            continue;
        }
        from_ns = to_ns - from_ns > JM_SAMPLE_HOLE_NS ? to_ns - period_ns : from_ns;
        if (!jm_array_push(&series->looks, (struct jm_look){from_ns, to_ns, power->at[i].watts, 0, 0})) {
            return false;
        }
        from_ns = to_ns;
    }
    return true;
}

/* Even bins of the polled readings. A reading is half a period old on average, so each bin moves back. */
static bool from_polled_power(struct jm_series *series, const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    const int64_t window_ns = jm_power_window_ns(track);
    const bool long_window = window_ns > facts->power_period_ns;
    const int64_t bin_ns =
        jm_max_ns(long_window ? window_ns / LOOKS_PER_LONG_WINDOW : facts->power_period_ns, 10 * JM_MS);
    const int64_t blur_ns = jm_max_ns(facts->power_period_ns, jm_samples_period_ns(&track->power));
    const int64_t shift_ns =
        (facts->power_period_ns + (long_window ? bin_ns : window_ns)) / 2 + facts->probed_power.lag_ns;
    struct jm_sensor *sensor = &series->sensor;
    sensor->windows_ns[0] = long_window ? bin_ns * LOOKS_PER_LONG_WINDOW : 0;
    sensor->min_lag_ns = -blur_ns * 3 / 4;
    sensor->max_lag_ns = blur_ns * 3 / 4;
    sensor->lag_sd_s = jm_seconds(blur_ns) * (long_window ? 0.7 : 0.35);
    sensor->has_gaps = window_ns < blur_ns;
    sensor->is_unplaced = !long_window;
    const struct jm_witness readings = {&track->power, 0, false, facts->ceiling_w};
    const int64_t first_ns = (track->power.at[0].at_ns + bin_ns / 2) / bin_ns * bin_ns;
    for (int64_t at_ns = first_ns; at_ns + bin_ns <= jm_array_last(&track->power)->at_ns; at_ns += bin_ns) {
        struct jm_integral bin;
        if (!jm_witness_integrate(&readings, (struct jm_span){at_ns, at_ns + bin_ns}, &bin)) {
            const size_t next = jm_count_up_to(&track->power, at_ns, at_ns);
            at_ns = jm_max_ns(at_ns, track->power.at[next].at_ns / bin_ns * bin_ns);
            continue;
        }
        const int64_t from_ns = at_ns - shift_ns;
        if (!jm_array_push(&series->looks, (struct jm_look){from_ns, from_ns + bin_ns,
                                                            bin.energy_j / jm_seconds(bin_ns), 0, 0})) {
            return false;
        }
    }
    return true;
}

bool jm_series_from_power(struct jm_series *series, const struct jm_track *track) {
    if (ring_is_better(track)) {
        series->method = JM_METHOD_RING;
        return from_ring(series, &track->ring, &track->facts.probed_ring);
    }
    series->method = JM_METHOD_POWER;
    struct jm_cadence grid;
    if (jm_power_window_ns(track) <= track->facts.power_period_ns && jm_power_cadence(track, &grid)) {
        return from_dated_power(series, track, &grid);
    }
    return from_polled_power(series, track);
}
