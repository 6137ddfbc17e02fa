#include "timeline/layout.h"

#include <math.h>

#include "stats/quantile.h"
#include "timeline/search.h"

static const int64_t REFERENCE_NS = 90 * JM_MS;
static const double FIRST_REFERENCE_SD = 0.015;
static const double LEAST_REFERENCE_SD = 0.001;
static const double BORROWED_REFERENCE_SD = 0.3;
static const double LEAST_BUSY_W = 130;
static const double BUSY_SHARE = 0.25; /* of the ceiling; no card idles this high */
enum { NEIGHBOURS = 8, NOISE_SAMPLES = 64, CENSUS_SLOTS = 256, MOST_OWN_COLUMNS = JM_MAX_COLUMNS - 1 };

static int64_t holder_of(const jm_schedule *schedule, int64_t from_ns, int64_t to_ns) {
    const size_t segment = jm_last_up_to(schedule, start_ns, from_ns);
    return to_ns <= jm_segment_end_ns(schedule, segment) ? (int64_t)segment : -1;
}

static bool place_looks(struct jm_layout *layout, const struct jm_series *series,
                        const jm_schedule *schedule) {
    const struct jm_sensor *sensor = &layout->sensor;
    const size_t count = series->looks.count;
    if (!jm_array_reserve(&layout->looks, count)) {
        return false;
    }
    double energy_j = 0;
    double length_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct jm_look *look = &series->looks.at[i];
        energy_j += look->watts * jm_seconds(look->to_ns - look->from_ns);
        length_s += jm_seconds(look->to_ns - look->from_ns);
        const int64_t from_ns = jm_min_ns(look->from_ns, look->to_ns - sensor->windows_ns[0]);
        const double rise_w = i > 0 ? look->watts - look[-1].watts : 0;
        const double next_rise_w = i + 1 < count ? look[1].watts - look->watts : 0;
        layout->looks.at[i] = (struct jm_placed_look){
            *look, holder_of(schedule, from_ns - sensor->max_lag_ns, look->to_ns - sensor->min_lag_ns), false,
            (float)(hypot(rise_w, next_rise_w) / sqrt(2))};
    }
    layout->looks.count = count;
    layout->mean_w = energy_j / length_s;
    return true;
}

/* From the nearest of count looks, going inwards by step. */
static void read_end(struct jm_plateau *plateau, enum jm_end end, const struct jm_placed_look *nearest,
                     ptrdiff_t step, size_t count) {
    double energy_j = 0;
    int64_t length_ns = 0;
    for (size_t i = 0; i < count && length_ns < REFERENCE_NS; i++) {
        const struct jm_look *look = &nearest[(ptrdiff_t)i * step].look;
        energy_j += look->watts * jm_seconds(look->to_ns - look->from_ns);
        length_ns += look->to_ns - look->from_ns;
    }
    const double watts = energy_j / jm_seconds(length_ns);
    double squares = pow(FIRST_REFERENCE_SD * watts, 2);
    double weights = 1;
    double weight = 1;
    for (size_t i = 1; i < count && i <= NEIGHBOURS; i++) {
        const struct jm_placed_look *look = &nearest[(ptrdiff_t)i * step];
        squares += weight * pow(look->look.watts - look[-step].look.watts, 2);
        weights += weight;
        weight *= 0.8;
    }
    plateau->watts[end] = watts;
    plateau->sd_w[end] = hypot(sqrt(squares / weights), LEAST_REFERENCE_SD * watts);
}

static bool find_plateaus(struct jm_layout *layout, const jm_schedule *schedule) {
    const struct jm_placed_look *looks = layout->looks.at;
    layout->plateaus.count = 0;
    for (size_t first = 0, end = 0; first < layout->looks.count; first = end) {
        const int64_t segment = looks[first].segment;
        for (end = first + 1; end < layout->looks.count && looks[end].segment == segment; end++) {
        }
        if (segment < 0) {
            continue;
        }
        struct jm_plateau plateau = {segment, looks[first].look.to_ns,
                                     .named = schedule->at[segment].state != 0, .looks = end - first};
        read_end(&plateau, JM_HEAD, &looks[first], 1, end - first);
        read_end(&plateau, JM_TAIL, &looks[end - 1], -1, end - first);
        if (!jm_array_push(&layout->plateaus, plateau)) {
            return false;
        }
    }
    return true;
}

double jm_idle_limit_w(const struct jm_sensor *sensor) {
    return fmax(BUSY_SHARE * sensor->ceiling_w, LEAST_BUSY_W);
}

/* One look shows an idle card's power well. A card that is busy outside all phases is running other work,
 * which may vary as much as anything else that was seen. */
static void doubt_busy_background(struct jm_layout *layout) {
    const double busy_w = jm_idle_limit_w(&layout->sensor);
    double squares = 0;
    for (size_t i = 1; i < layout->looks.count; i++) {
        squares += pow(layout->looks.at[i].look.watts - layout->looks.at[i - 1].look.watts, 2);
    }
    /* A part of a look varies more than whole looks do. */
    const double sd_w = 1.5 * sqrt(squares / (double)layout->looks.count);
    struct jm_plateau *end = layout->plateaus.at + layout->plateaus.count;
    bool is_always_busy = true;
    bool has_background = false;
    for (const struct jm_plateau *plateau = layout->plateaus.at; plateau < end; plateau++) {
        has_background |= !plateau->named;
        is_always_busy &= plateau->named || fmin(plateau->watts[JM_HEAD], plateau->watts[JM_TAIL]) > busy_w;
    }
    for (struct jm_plateau *plateau = layout->plateaus.at; has_background && is_always_busy && plateau < end;
         plateau++) {
        /* With more looks of its own, a plateau shows by itself how much it varies. */
        for (int side = 0; side < JM_ENDS && plateau->looks <= 4; side++) {
            plateau->sd_w[side] = fmax(plateau->sd_w[side], sd_w);
        }
    }
}

const struct jm_plateau *jm_layout_plateau_like(const struct jm_layout *layout, const jm_schedule *schedule,
                                                uint64_t state) {
    for (size_t i = layout->plateaus.count; i-- > 0;) {
        if (schedule->at[layout->plateaus.at[i].segment].state == state) {
            return &layout->plateaus.at[i];
        }
    }
    return NULL;
}

/* Until the running segment has been seen alone, it borrows from the last one like it. */
static bool borrow_last_plateau(struct jm_layout *layout, const jm_schedule *schedule) {
    const int64_t last = (int64_t)schedule->count - 1;
    const struct jm_plateau *like = jm_layout_plateau_like(layout, schedule, schedule->at[last].state);
    if (like == NULL || like->segment == last) {
        return true;
    }
    const double watts = like->watts[JM_TAIL];
    const double sd_w = hypot(like->sd_w[JM_TAIL], BORROWED_REFERENCE_SD * watts);
    const struct jm_plateau borrowed = {last, JM_NEVER, {watts, watts}, {sd_w, sd_w}, like->named, 0};
    return jm_array_push(&layout->plateaus, borrowed);
}

struct census_entry {
    uint64_t state;
    int64_t length_ns; /* 0: a free slot */
    uint32_t segments;
    uint8_t column;
};

/* NULL if the state is new and its neighbourhood is full. */
static struct census_entry *census_slot(struct census_entry *census, uint64_t state) {
    for (uint64_t probe = 0; probe < 8; probe++) {
        struct census_entry *entry = &census[((state >> 32) + probe) % CENSUS_SLOTS];
        if (entry->length_ns == 0 || entry->state == state) {
            return entry;
        }
    }
    return NULL;
}

/* Where there is no room for all, one that is hardly repeated would only take up its neighbours' errors. */
static void give_columns_to_the_longest(struct jm_layout *layout, struct census_entry *census) {
    size_t states = 0;
    for (const struct census_entry *entry = census; entry < census + CENSUS_SLOTS; entry++) {
        states += entry->length_ns > 0;
    }
    const uint32_t least_segments = states > MOST_OWN_COLUMNS ? 3 : 1;
    for (layout->column_count = 0; layout->column_count < MOST_OWN_COLUMNS; layout->column_count++) {
        struct census_entry *longest = NULL;
        for (struct census_entry *entry = census; entry < census + CENSUS_SLOTS; entry++) {
            const bool waiting = entry->segments >= least_segments && entry->column == MOST_OWN_COLUMNS;
            longest = waiting && (longest == NULL || entry->length_ns > longest->length_ns) ? entry : longest;
        }
        if (longest == NULL) {
            return;
        }
        longest->column = (uint8_t)layout->column_count;
        layout->states[layout->column_count] = longest->state;
    }
}

static bool assign_columns(struct jm_layout *layout, const jm_schedule *schedule) {
    const struct jm_span reach = {layout->looks.at[0].look.from_ns,
                                  jm_array_last(&layout->looks)->look.to_ns - layout->sensor.min_lag_ns};
    const size_t count = jm_last_up_to(schedule, start_ns, reach.to_ns) + 1;
    if (!jm_array_reserve(&layout->columns, count)) {
        return false;
    }
    uint8_t *columns = layout->columns.at;
    layout->columns.count = count;
    memset(columns, 0, count);
    for (size_t i = 0; i < layout->plateaus.count && (size_t)layout->plateaus.at[i].segment < count; i++) {
        columns[layout->plateaus.at[i].segment] = JM_ON_PLATEAU;
    }
    struct census_entry census[CENSUS_SLOTS] = {{0}};
    for (size_t i = 0; i < count; i++) {
        struct census_entry *entry =
            columns[i] == JM_ON_PLATEAU ? NULL : census_slot(census, schedule->at[i].state);
        if (entry != NULL) {
            const int64_t seen_ns = jm_min_ns(jm_segment_end_ns(schedule, i), reach.to_ns) -
                                    jm_max_ns(schedule->at[i].start_ns, reach.from_ns);
            *entry = (struct census_entry){schedule->at[i].state, entry->length_ns + jm_max_ns(seen_ns, 1),
                                           entry->segments + 1, MOST_OWN_COLUMNS};
        }
    }
    give_columns_to_the_longest(layout, census);
    layout->own_columns = layout->column_count;
    for (size_t i = 0; i < count; i++) {
        if (columns[i] != JM_ON_PLATEAU) {
            const struct census_entry *entry = census_slot(census, schedule->at[i].state);
            const bool is_rare = entry == NULL || entry->column == MOST_OWN_COLUMNS;
            columns[i] = is_rare ? (uint8_t)layout->own_columns : entry->column;
            layout->column_count = is_rare ? layout->own_columns + 1 : layout->column_count;
        }
    }
    return true;
}

/* Whether the lag could move a plateau's end across this edge. The plateau would then be charged for what
 * lies beyond it, or the other way round. */
static bool edge_is_unsafe(const struct jm_layout *layout, const jm_schedule *schedule, int64_t edge_ns) {
    const size_t first = jm_last_up_to(schedule, start_ns, edge_ns - layout->sensor.max_lag_ns);
    const size_t last = jm_last_up_to(schedule, start_ns, edge_ns - layout->sensor.min_lag_ns);
    return first != last && memchr(&layout->columns.at[first], JM_ON_PLATEAU, last - first + 1) != NULL;
}

static void merge_unsafe_edges(struct jm_layout *layout, const jm_schedule *schedule) {
    struct jm_placed_look *looks = layout->looks.at;
    size_t kept = 1;

    for (size_t i = 1; i < layout->looks.count; i++) {
        const struct jm_placed_look next = looks[i];
        struct jm_placed_look *last = &looks[kept - 1];
        if (last->segment < 0 && next.segment < 0 && last->look.to_ns == next.look.from_ns &&
            edge_is_unsafe(layout, schedule, next.look.from_ns)) {
            const double last_s = jm_seconds(last->look.to_ns - last->look.from_ns);
            const double next_s = jm_seconds(next.look.to_ns - next.look.from_ns);
            last->look.watts = (last->look.watts * last_s + next.look.watts * next_s) / (last_s + next_s);
            last->look.to_ns = next.look.to_ns;
            last->look.doubt_j = hypotf(last->look.doubt_j, next.look.doubt_j);
            last->look.flags |= next.look.flags;
            last->swing_w = (float)(hypot(last->swing_w * last_s, next.swing_w * next_s) / (last_s + next_s));
            last->merged = true;
        } else {
            looks[kept++] = next;
        }
    }
    layout->looks.count = kept;
}

static void measure_noise(struct jm_layout *layout) {
    double changes[NOISE_SAMPLES];
    size_t count = 0;
    layout->mixed_looks = 0;
    for (size_t i = layout->looks.count; i-- > 0;) {
        const struct jm_placed_look *look = &layout->looks.at[i];
        layout->mixed_looks += look->segment < 0;
        if (count < NOISE_SAMPLES && i > 0 && look->segment >= 0 && look[-1].segment == look->segment &&
            look->look.watts > 0) {
            changes[count++] = fabs(look[-1].look.watts / look->look.watts - 1);
        }
    }
    /* The median size of the difference of two normal errors is 0.954 of their standard deviation. */
    layout->noise = count >= 6 ? jm_spread_of(changes, count).median / 0.954 : NAN;
}

bool jm_layout_build(struct jm_layout *layout, const struct jm_series *series, const jm_schedule *schedule) {
    layout->sensor = series->sensor;
    layout->looks.count = layout->plateaus.count = layout->columns.count = layout->mixed_looks = 0;
    layout->column_count = layout->own_columns = 0;
    if (series->looks.count == 0) {
        return true;
    }
    if (!place_looks(layout, series, schedule) || !find_plateaus(layout, schedule) ||
        !borrow_last_plateau(layout, schedule) || !assign_columns(layout, schedule)) {
        layout->looks.count = 0;
        return false;
    }
    if (layout->plateaus.count > 0 && !layout->sensor.is_exact) {
        doubt_busy_background(layout);
    }
    if (layout->sensor.windows_ns[0] == 0 && !layout->sensor.is_exact) {
        merge_unsafe_edges(layout, schedule);
    }
    measure_noise(layout);
    return true;
}

void jm_layout_free(struct jm_layout *layout) {
    jm_array_free(&layout->looks);
    jm_array_free(&layout->plateaus);
    jm_array_free(&layout->columns);
}

const struct jm_plateau *jm_layout_plateau(const struct jm_layout *layout, size_t segment) {
    return &layout->plateaus.at[jm_last_up_to(&layout->plateaus, segment, (int64_t)segment)];
}

void jm_layout_makeup(const struct jm_layout *layout, const jm_schedule *schedule, const struct jm_look *look,
                      struct jm_span span, struct jm_makeup *makeup) {
    memset(makeup, 0, sizeof *makeup);
    /* Under a flood of phases most of a fit's time goes here, so the sums are in whole nanoseconds. */
    int64_t column_ns[JM_MAX_COLUMNS] = {0};
    double square_ns = 0;
    size_t i = jm_last_up_to(schedule, start_ns, span.from_ns);
    for (int64_t at_ns = jm_max_ns(schedule->at[i].start_ns, span.from_ns);
         i < layout->columns.count && at_ns < span.to_ns; i++) {
        const int64_t length_ns = jm_min_ns(jm_segment_end_ns(schedule, i), span.to_ns) - at_ns;
        at_ns += length_ns;
        if (layout->columns.at[i] != JM_ON_PLATEAU) {
            column_ns[layout->columns.at[i]] += length_ns;
            square_ns += (double)length_ns * (double)length_ns;
            continue;
        }
        const struct jm_plateau *plateau = jm_layout_plateau(layout, i);
        const enum jm_end end = jm_plateau_end(plateau, look->to_ns);
        makeup->end_s[end] += jm_seconds(length_ns);
        makeup->end_w[end] = plateau->watts[end];
        makeup->end_sd_w[end] = plateau->sd_w[end];
        makeup->end_doubt_w[end] = plateau->named ? JM_PRIOR_STRAY * plateau->watts[end] : 0;
    }
    for (int column = 0; column < layout->column_count; column++) {
        makeup->column_s[column] = jm_seconds(column_ns[column]);
        makeup->short_s += makeup->column_s[column];
    }
    makeup->short_square_s = square_ns / 1e18;
}
