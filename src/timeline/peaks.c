#include <math.h>

#include "timeline/search.h"
#include "timeline/timeline.h"

static const int64_t BIN_NS = 20 * JM_MS;
static const int64_t WINDOW_NS = 100 * JM_MS;
enum { MOST_BINS = 4096 };

static bool lay_out_bins(struct jm_timeline *timeline) {
    struct jm_profile *profile = &timeline->profile;
    const int64_t kept_ns = jm_max_ns(timeline->now_ns - timeline->kept_ns, 0);
    profile->bin_ns = jm_max_ns(BIN_NS, kept_ns / MOST_BINS);
    const size_t count = (size_t)(kept_ns / profile->bin_ns) * (timeline->meters.count + 1);
    if (!jm_array_reserve(&profile->watts, count)) {
        return false;
    }
    for (; profile->watts.count < count; profile->watts.count++) {
        profile->watts.at[profile->watts.count] = NAN;
    }
    return true;
}

static void fill_bin(const struct jm_timeline *timeline, int64_t bin, float *watts) {
    const int64_t from_ns = timeline->kept_ns + bin * timeline->profile.bin_ns;
    const struct jm_span span = {from_ns, from_ns + timeline->profile.bin_ns};
    float total_w = 0;
    for (size_t i = 0; i < timeline->meters.count; i++) {
        const struct jm_timeline_meter *meter = &timeline->meters.at[i];
        watts[i] = meter->counted
                       ? (float)fmax(jm_model_watts(&meter->model, &timeline->ledger.schedule, span), 0)
                       : 0;
        total_w += watts[i];
    }
    watts[timeline->meters.count] = total_w;
}

static float peak_of(const float *watts, int64_t stride, int64_t bins, int64_t window) {
    double sum_w = 0;
    double most_w = 0;
    for (int64_t bin = 0; bin < bins; bin++) {
        sum_w += watts[bin * stride];
        if (bin + 1 >= window) {
            most_w = sum_w > most_w ? sum_w : most_w;
            sum_w -= watts[(bin + 1 - window) * stride];
        }
    }
    return (float)(most_w / (double)window);
}

/* What a split gives to a sliver at a boundary is no peak: none can exceed the highest reading. */
static float highest_look_w(const struct jm_model *model, struct jm_span span) {
    const struct jm_series *series = &model->series;
    const int64_t end_ns = span.to_ns + series->sensor.windows_ns[0];
    double most_w = 0;
    for (size_t i = jm_count_up_to(&series->looks, to_ns, span.from_ns);
         i < series->looks.count && series->looks.at[i].from_ns < end_ns; i++) {
        most_w = series->looks.at[i].watts > most_w ? series->looks.at[i].watts : most_w;
    }
    return (float)most_w;
}

void jm_timeline_find_peaks(struct jm_timeline *timeline, struct jm_span span) {
    const struct jm_profile *profile = &timeline->profile;
    if (span.to_ns - span.from_ns < WINDOW_NS || (profile->watts.count == 0 && !lay_out_bins(timeline))) {
        return;
    }
    const size_t meters = timeline->meters.count;
    const int64_t stride = (int64_t)meters + 1;
    const int64_t window = jm_max_ns(WINDOW_NS / profile->bin_ns, 1);
    const int64_t first =
        jm_max_ns((span.from_ns - timeline->kept_ns + profile->bin_ns - 1) / profile->bin_ns, 0);
    const int64_t end =
        jm_min_ns((span.to_ns - timeline->kept_ns) / profile->bin_ns, (int64_t)profile->watts.count / stride);
    if (end - first < window) {
        return;
    }
    for (int64_t bin = first; bin < end; bin++) {
        if (isnan(profile->watts.at[bin * stride])) {
            fill_bin(timeline, bin, &profile->watts.at[bin * stride]);
        }
    }
    const float *watts = &profile->watts.at[first * stride];
    float sum_of_peaks_w = 0;
    for (size_t i = 0; i < meters; i++) {
        const float peak_w = fminf(peak_of(watts + i, stride, end - first, window),
                                   highest_look_w(&timeline->meters.at[i].model, span));
        timeline->scratch->meters[i].peak_w = peak_w;
        sum_of_peaks_w += peak_w;
    }
    timeline->scratch->peak_w = fminf(peak_of(watts + meters, stride, end - first, window), sum_of_peaks_w);
}
