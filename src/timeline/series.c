#include "timeline/series.h"

#include <math.h>

#include "base/units.h"
#include "timeline/crosscheck.h"
#include "timeline/slow.h"

/* How far integrated power is from an undisturbed counter, before anchors tell. */
static const double POWER_SCALE_SD = 0.02;
/* Every read by anyone takes a little from a fragile counter. */
static const double ANCHOR_SCALE_SD = 0.003;
static const int64_t LONGEST_PATCH_NS = 600 * JM_MS;

static bool is_witnessed(const struct jm_track *track, struct jm_span span) {
    const struct jm_witness ring = jm_ring_witness(track);
    const struct jm_witness power = jm_power_witness(track);
    struct jm_integral integral;
    return jm_witness_integrate(&ring, span, &integral) || jm_witness_integrate(&power, span, &integral);
}

/* Why power must stand in for a counter that is read freely; 0 if it need not. */
static uint16_t counter_fault(const struct jm_track *track) {
    const struct jm_counter *counter = &track->counter;
    if (jm_counter_is_stalled(counter)) {
        return JM_FLAG_STUCK;
    }
    if (track->answered_ns - counter->answered_ns > 1200 * JM_MS) {
        return counter->has_suspect ? JM_FLAG_MISMATCH : JM_FLAG_COUNTER_FAILED;
    }
    for (size_t i = 1; i < counter->ticks.count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        const struct jm_span span = {tick[-1].at_ns, tick->at_ns};
        const bool unknown = tick->flags & JM_FLAG_UNMEASURED && span.to_ns - span.from_ns > LONGEST_PATCH_NS;
        if ((unknown || tick->flags & JM_FLAG_STUCK) && is_witnessed(track, span)) {
            return unknown ? JM_FLAG_COUNTER_FAILED : JM_FLAG_STUCK;
        }
    }
    const bool disagrees =
        track->facts.power_is_slow ? jm_slow_disagrees(track) : jm_counter_disagrees(track, counter);
    return disagrees ? JM_FLAG_MISMATCH : 0;
}

static void anchor(struct jm_series *series, const struct jm_track *track) {
    const bool ring = series->method == JM_METHOD_RING;
    const struct jm_witness witness = ring ? jm_ring_witness(track) : jm_power_witness(track);
    double gain = 1;
    double sd = 0;
    const bool known = jm_anchor_gain(track, &witness, &gain, &sd);
    if (jm_counter_disagrees(track, &track->anchors)) {
        series->flags |= known && gain == 0 ? JM_FLAG_STUCK : JM_FLAG_MISMATCH;
        return;
    }
    if (!known || gain < 0.5 || gain > 2) {
        return;
    }
    const double variance = sd * sd + ANCHOR_SCALE_SD * ANCHOR_SCALE_SD;
    const double prior_variance = fmax(POWER_SCALE_SD * POWER_SCALE_SD, pow(gain - 1, 2) - variance);
    const double trust = prior_variance / (prior_variance + variance);
    for (size_t i = 0; i < series->looks.count; i++) {
        series->looks.at[i].watts *= 1 + trust * (gain - 1);
    }
    /* A counter that is a little low may be right, or may have lost that much to another reader. */
    series->sensor.scale_sd = fmax(sqrt(trust * variance), trust * (1 - gain) / JM_Z95);
    series->method = ring ? JM_METHOD_ANCHORED_RING : JM_METHOD_ANCHORED_POWER;
}

void jm_sensor_take_lag(struct jm_sensor *sensor, const struct jm_sensor_timing *probed, double dating_sd_s) {
    if (probed->period_ns == 0) {
        return;
    }
    sensor->likely_lag_ns = probed->lag_ns;
    sensor->lag_sd_s = hypot(jm_seconds(probed->lag_sd_ns), dating_sd_s);
    const int64_t reach_ns = jm_nanoseconds(3 * sensor->lag_sd_s);
    sensor->min_lag_ns = probed->lag_ns - reach_ns;
    sensor->max_lag_ns = probed->lag_ns + reach_ns;
}

bool jm_series_build(struct jm_series *series, const struct jm_track *track) {
    series->looks.count = 0;
    series->flags = 0;
    series->sensor = (struct jm_sensor){.window_count = 1, .ceiling_w = track->facts.ceiling_w};
    const bool has_counter = track->counter.ticks.count > 0;
    const bool is_slow = track->facts.power_is_slow && track->power.count > 0;
    if (!is_slow && !jm_track_has_ring(track) && track->power.count < 2) {
        return jm_series_from_counter(series, track, has_counter ? &track->counter : &track->anchors);
    }
    if (has_counter) {
        series->flags = counter_fault(track);
        if (series->flags == 0) {
            return jm_series_from_counter(series, track, &track->counter);
        }
    }
    series->sensor.scale_sd = POWER_SCALE_SD;
    if (is_slow) {
        return jm_series_from_slow_power(series, track);
    }
    if (!jm_series_from_power(series, track)) {
        return false;
    }
    if (!has_counter) {
        anchor(series, track);
    }
    return true;
}

int64_t jm_series_final_ns(const struct jm_series *series) {
    if (series->looks.count == 0) {
        return 0;
    }
    const struct jm_look *last = jm_array_last(&series->looks);
    const struct jm_sensor *sensor = &series->sensor;
    if (sensor->is_exact) {
        return last->to_ns - sensor->max_lag_ns - sensor->unsettled_ns;
    }
    /* The power after a mark must be seen alone before the look that holds the mark can be split. */
    const int64_t alone_ns = jm_max_ns(sensor->windows_ns[0], 40 * JM_MS);
    return jm_min_ns(last->from_ns, last->to_ns - alone_ns) - sensor->max_lag_ns;
}
