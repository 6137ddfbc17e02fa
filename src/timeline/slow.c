#include "timeline/slow.h"

#include <math.h>

#include "timeline/crosscheck.h"
#include "timeline/search.h"

static const int64_t HOLD_NS = 750 * JM_MS;          /* how far a reading stands for time that has none */
static const int64_t LONGEST_WAIT_NS = 1600 * JM_MS; /* a session waits 2 s at most */
static const int64_t LONGEST_SHIFT_NS = 3 * JM_S;    /* a fold keeps no readings for more */
static const int64_t LONG_WINDOW_NS = 4 * JM_S;
static const int64_t LEAST_STEADY_NS = 400 * JM_MS;
static const double STEADY_BAND = 0.05;
static const double WRONG_RATE = 0.15;

/* How long after an instant the readings may still speak of it. */
static int64_t stated_memory_ns(const struct jm_sensor_facts *facts) {
    return facts->power_period_ns + facts->power_window_ns;
}

static int64_t shift_ns(const struct jm_sensor_facts *facts) {
    const int64_t middle_ns = stated_memory_ns(facts) / 2;
    return facts->power_window_ns > 0 && middle_ns <= LONGEST_SHIFT_NS ? middle_ns : 0;
}

/* A sensor whose changes never come closer than its stated period is slower than stated. */
static int64_t memory_ns(const struct jm_track *track) {
    int64_t changed_ns = 0;
    int64_t shortest_ns = JM_NEVER;
    int changes = 0;
    for (size_t i = 1; i < track->power.count; i++) {
        const struct jm_sample *sample = &track->power.at[i];
        if (sample->watts != sample[-1].watts) {
            shortest_ns = changes++ > 0 ? jm_min_ns(shortest_ns, sample->at_ns - changed_ns) : JM_NEVER;
            changed_ns = sample->at_ns;
        }
    }
    return jm_max_ns(stated_memory_ns(&track->facts), changes > 2 ? shortest_ns : 0);
}

static bool add_look(struct jm_series *series, int64_t from_ns, int64_t to_ns, double watts, double doubt_j) {
    return jm_array_push(&series->looks, (struct jm_look){from_ns, to_ns, watts, (float)doubt_j, 0});
}

bool jm_series_from_slow_power(struct jm_series *series, const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    const jm_samples *power = &track->power;
    const int64_t back_ns = shift_ns(facts);
    const int64_t hold_ns = track->is_lost ? 0 : HOLD_NS;
    const int64_t wait_ns = stated_memory_ns(facts) <= LONGEST_WAIT_NS ? stated_memory_ns(facts) : 0;
    series->method = JM_METHOD_POWER;
    series->sensor.is_exact = series->sensor.is_slow = true;
    series->sensor.unsettled_ns = hold_ns + wait_ns;
    int64_t changed_ns = power->at[0].at_ns;
    bool stored =
        add_look(series, changed_ns - back_ns - HOLD_NS, changed_ns - back_ns, power->at[0].watts, 0);
    for (size_t i = 1; stored && i < power->count; i++) {
        const struct jm_sample *before = &power->at[i - 1], *sample = &power->at[i];
        /* A reading that may be of one moment misses as much between updates as it shows from one to the
         * next. */
        const int64_t held_ns = jm_min_ns(sample->at_ns - changed_ns, stated_memory_ns(facts));
        const double doubt_j = fabs(sample->watts - before->watts) *
                               jm_seconds(jm_max_ns(held_ns, sample->at_ns - before->at_ns)) /
                               sqrt(facts->power_window_ns > 0 ? 12 : 2);
        changed_ns = sample->watts != before->watts ? sample->at_ns : changed_ns;
        stored = sample->at_ns - before->at_ns > JM_SAMPLE_HOLE_NS ||
                 add_look(series, before->at_ns - back_ns, sample->at_ns - back_ns,
                          (before->watts + sample->watts) / 2, doubt_j);
    }
    const struct jm_sample *last = jm_array_last(power);
    return stored && (back_ns + hold_ns == 0 ||
                      add_look(series, last->at_ns - back_ns, last->at_ns + hold_ns, last->watts, 0));
}

struct range {
    double low_w, high_w;
};

static struct range range_of(const jm_samples *power, int64_t from_ns, int64_t to_ns) {
    size_t i = jm_last_up_to(power, at_ns, from_ns);
    struct range range = {power->at[i].watts, power->at[i].watts};
    for (; i < power->count && power->at[i].at_ns <= to_ns; i++) {
        range = (struct range){fmin(range.low_w, power->at[i].watts), fmax(range.high_w, power->at[i].watts)};
    }
    return range;
}

/* The furthest that the power may have been from the readings, where they tell nothing of it. */
static double unseen_w(const struct jm_track *track, struct range range) {
    return fmax(track->facts.ceiling_w - range.low_w, range.high_w);
}

static bool is_seen(const struct jm_track *track, int64_t at_ns, int64_t memory) {
    return jm_array_last(&track->power)->at_ns >= at_ns + memory;
}

/* The most energy that the delay can have carried across an instant. */
static double edge_j(const struct jm_track *track, int64_t at_ns, int64_t memory) {
    const struct range range = range_of(&track->power, at_ns - memory, at_ns + memory);
    const double swing_w =
        is_seen(track, at_ns, memory) ? range.high_w - range.low_w : unseen_w(track, range);
    return jm_seconds(memory - shift_ns(&track->facts)) * swing_w;
}

/* Brief work shows, spread out, in a true average; any other reading may miss it altogether. */
static double brief_j(const struct jm_track *track, const struct jm_stay *stay, int64_t memory) {
    const struct range range = range_of(&track->power, stay->from_ns, stay->to_ns + memory);
    const double most_j = jm_seconds(stay->to_ns - stay->from_ns) * unseen_w(track, range);
    if (track->facts.power_window_ns == 0 || !is_seen(track, stay->to_ns, memory)) {
        return most_j;
    }
    return fmin(most_j, jm_seconds(memory + shift_ns(&track->facts)) * (range.high_w - range.low_w));
}

void jm_slow_doubt(const struct jm_track *track, const struct jm_question *question, struct jm_tally *tally) {
    const int64_t memory = memory_ns(track);
    double briefs_j = 0;
    double edges_j = 0;
    for (const struct jm_stay *stay = question->stays; stay < question->stays + question->count; stay++) {
        const bool goes_back = stay->from_ns == question->seams.from_ns;
        const bool goes_on = stay->to_ns == question->seams.to_ns;
        if ((goes_back || goes_on) && track->facts.power_window_ns >= LONG_WINDOW_NS) {
            /* What an average carries across a seam is still in the sum. */
            edges_j += goes_back ? 0 : edge_j(track, stay->from_ns, memory);
            edges_j += goes_on ? 0 : edge_j(track, stay->to_ns, memory);
        } else if (stay->to_ns - stay->from_ns < memory) {
            briefs_j += stay->duty * brief_j(track, stay, memory);
        } else {
            /* Repeats of one phase err the same way each time. */
            edges_j += hypot(edge_j(track, stay->from_ns, memory), edge_j(track, stay->to_ns, memory));
        }
    }
    tally->random_var += (float)pow(edges_j / JM_Z95, 2);
    tally->separation_var += (float)pow(briefs_j / JM_Z95, 2);
}

/* NAN where the counter has no unbroken run over most of the span. */
static double counter_w(const struct jm_counter *counter, struct jm_span span) {
    const size_t first = jm_count_up_to(&counter->ticks, at_ns, span.from_ns);
    const size_t last = jm_last_up_to(&counter->ticks, at_ns, span.to_ns);
    const struct jm_tick *ticks = counter->ticks.at;
    if (last <= first || ticks[last].at_ns - ticks[first].at_ns < (span.to_ns - span.from_ns) / 2) {
        return NAN;
    }
    for (size_t i = first + 1; i <= last; i++) {
        if (ticks[i].flags & JM_FLAG_UNMEASURED) {
            return NAN;
        }
    }
    return jm_tick_joules(&ticks[first], &ticks[last]) / jm_seconds(ticks[last].at_ns - ticks[first].at_ns);
}

bool jm_slow_disagrees(const struct jm_track *track) {
    const struct jm_sample *samples = track->power.at;
    int64_t agreeing_ns = 0;
    int64_t differing_ns = 0;
    for (size_t first = 0, end = 0; first < track->power.count; first = end) {
        const double watts = samples[first].watts;
        for (end = first + 1;
             end < track->power.count && fabs(samples[end].watts - watts) <= STEADY_BAND * watts + 1; end++) {
        }
        const struct jm_span span = {samples[first].at_ns, samples[end - 1].at_ns};
        const int64_t length_ns = span.to_ns - span.from_ns;
        const double rate_w = length_ns >= LEAST_STEADY_NS ? counter_w(&track->counter, span) : NAN;
        if (fabs(rate_w - watts) > WRONG_RATE * watts + 1) {
            if (length_ns > 3 * stated_memory_ns(&track->facts) + JM_S) {
                return true;
            }
            differing_ns += length_ns;
        } else if (!isnan(rate_w)) {
            agreeing_ns += length_ns;
        }
    }
    /* A reading that has yet to follow the load is steady too, but a wrong rate shows from the start. */
    return differing_ns > agreeing_ns && fabs(track->first_step_w / track->first_power_w - 1) > WRONG_RATE;
}
