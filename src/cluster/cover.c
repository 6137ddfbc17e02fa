#include "cluster/cover.h"

enum { MOST_BINS = 256, SHAPE_TOP = 9999 };

/* GPU counters step about this often, so finer bins would tell nothing. */
static const double SENSOR_STEP_S = 0.1;

void cluster_amount_add(struct cluster_amount *sum, struct cluster_amount more) {
    sum->energy_j += more.energy_j;
    sum->variance += more.variance;
    sum->common_err_j += more.common_err_j;
}

double cluster_amount_err_j(struct cluster_amount amount) {
    return hypot(sqrt(amount.variance), amount.common_err_j);
}

bool cluster_cover_add(cluster_cover *cover, double from_s, double duration_s) {
    if (!jm_array_reserve(cover, cover->count + 1)) {
        return false;
    }
    struct cluster_span span = {from_s, from_s + duration_s};
    size_t first = 0;
    while (first < cover->count && cover->at[first].to_s < span.from_s) {
        first++;
    }
    size_t end = first;
    for (; end < cover->count && cover->at[end].from_s <= span.to_s; end++) {
        span = (struct cluster_span){fmin(span.from_s, cover->at[end].from_s),
                                     fmax(span.to_s, cover->at[end].to_s)};
    }
    memmove(&cover->at[first + 1], &cover->at[end], (cover->count - end) * sizeof span);
    cover->at[first] = span;
    cover->count = cover->count + 1 - (end - first);
    return true;
}

double cluster_cover_seconds(const cluster_cover *cover) {
    double seconds = 0;
    for (size_t i = 0; i < cover->count; i++) {
        seconds += cover->at[i].to_s - cover->at[i].from_s;
    }
    return seconds;
}

static double weight_of(const json_t *shape, size_t bin) {
    return json_number_value(json_array_get(shape, bin));
}

/* A reading's energy up to an instant, and how far that can be from the truth. */
struct cut {
    double energy_j, bound_j;
};

static struct cut cut_at(const struct cluster_reading *reading, double at_s) {
    if (at_s <= reading->from_s || at_s >= reading->from_s + reading->duration_s) {
        return (struct cut){at_s <= reading->from_s ? 0 : reading->energy_j, 0};
    }
    double all = 0;
    for (size_t i = 0; i < json_array_size(reading->shape); i++) {
        all += weight_of(reading->shape, i);
    }
    const size_t bins = all > 0 ? json_array_size(reading->shape) : 1;
    const double bin_s = reading->duration_s / (double)bins, place = (at_s - reading->from_s) / bin_s;
    const size_t bin = (size_t)fmin(place, (double)bins - 1);
    const double unit_j = all > 0 ? reading->energy_j / all : 0, fraction = fmin(place - (double)bin, 1);
    const double bin_j = all > 0 ? unit_j * weight_of(reading->shape, bin) : reading->energy_j;
    struct cut cut = {fraction * bin_j, 0};
    if (bins > 1 && bin_s < 2 * SENSOR_STEP_S) {
        /* The sensor saw no more than this: the power lay among that of the neighbours. */
        const double before_j = unit_j * weight_of(reading->shape, bin - (bin > 0));
        const double after_j = unit_j * weight_of(reading->shape, bin + (bin + 1 < bins));
        cut.bound_j = (fmax(bin_j, fmax(before_j, after_j)) - fmin(bin_j, fmin(before_j, after_j))) / 2;
    } else {
        /* The power lay between nothing and the peak. */
        const double full_j = isnan(reading->peak_w) ? INFINITY : fmax(reading->peak_w * bin_s, bin_j);
        const double least_j = fmax(0, bin_j - full_j * (1 - fraction)),
                     most_j = fmin(bin_j, full_j * fraction);
        cut.bound_j = fmax(cut.energy_j - least_j, most_j - cut.energy_j);
    }
    for (size_t i = 0; i < bin; i++) {
        cut.energy_j += unit_j * weight_of(reading->shape, i);
    }
    return cut;
}

struct cluster_amount cluster_uncovered(const cluster_cover *cover, const struct cluster_reading *reading) {
    if (reading->is_estimate) {
        return (struct cluster_amount){reading->energy_j, 0, reading->err_j};
    }
    const double end_s = reading->from_s + reading->duration_s;
    struct cluster_amount left = {reading->energy_j, reading->err_j * reading->err_j, 0};
    double left_s = reading->duration_s;
    double edges = 0;
    bool is_cut = false;
    for (size_t i = 0; i < cover->count && cover->at[i].from_s < end_s; i++) {
        const struct cluster_span *span = &cover->at[i];
        if (span->from_s <= reading->from_s && span->to_s >= end_s) {
            return (struct cluster_amount){0};
        }
        if (span->to_s > reading->from_s) {
            const struct cut from = cut_at(reading, span->from_s), to = cut_at(reading, span->to_s);
            left.energy_j = fmax(left.energy_j - (to.energy_j - from.energy_j), 0);
            left.common_err_j += from.bound_j + to.bound_j;
            left_s -= fmin(span->to_s, end_s) - fmax(span->from_s, reading->from_s);
            edges += (span->from_s > reading->from_s) + (span->to_s < end_s);
            is_cut = true;
        }
    }
    /* A sliver cannot be off by more than it can hold. */
    const double most_err_j = fmax(left.energy_j, reading->peak_w * left_s - left.energy_j);
    if (is_cut && !isnan(reading->peak_w) && most_err_j < cluster_amount_err_j(left)) {
        left = (struct cluster_amount){left.energy_j, 0, most_err_j};
    }
    /* The other rank took the card to be idle beyond its own ends, so it may have claimed this rank's work in
     * the counter's step that straddles each. */
    if (is_cut && strcmp(reading->kind, "gpu") == 0) {
        left.common_err_j += fmax(reading->peak_w, reading->energy_j / reading->duration_s) *
                             fmin(left_s, edges * SENSOR_STEP_S);
    }
    return left;
}

json_t *cluster_shape(const json_t *trace, const json_t *series, double from_s, double duration_s) {
    const json_t *watts = json_object_get(series, "watts");
    const double step_s = report_number(trace, "step_s");
    const double offset_s = report_number(trace, "started_at") - from_s;
    const size_t bins = (size_t)fmax(1, fmin(duration_s / SENSOR_STEP_S, MOST_BINS));
    const double bin_s = duration_s / (double)bins;
    double joules[MOST_BINS], top_j = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        const double begin = ((double)bin * bin_s - offset_s) / step_s, end = begin + bin_s / step_s;
        joules[bin] = 0;
        for (size_t i = (size_t)fmax(begin, 0); (double)i < end && i < json_array_size(watts); i++) {
            const double overlap = fmin(end, (double)i + 1) - fmax(begin, (double)i);
            joules[bin] += fmax(json_number_value(json_array_get(watts, i)), 0) * overlap * step_s;
        }
        top_j = fmax(top_j, joules[bin]);
    }
    json_t *shape = json_array();
    for (size_t bin = 0; top_j > 0 && bin < bins; bin++) {
        json_array_append_new(shape, json_integer(lround(joules[bin] / top_j * SHAPE_TOP)));
    }
    return shape;
}
