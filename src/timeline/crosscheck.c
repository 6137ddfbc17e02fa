#include "timeline/crosscheck.h"

#include <math.h>

#include "base/units.h"
#include "timeline/search.h"

/* Polling takes energy from a fragile counter, so a small shortfall there already means harm. */
static const double FRAGILE_SHORTFALL = 0.025;
static const double HEALTHY_DIFFERENCE = 0.08;
static const double ALIASED_DIFFERENCE = 0.2;
static const double MOST_ABOVE_IDLE = 0.8; /* of an average */
static const double LIKELY_MOST_W = 800;
enum { STEPS_TO_CONVINCE = 4, LEAST_UNITS = 50 };
static const int64_t SLOWEST_RING_NS = 500 * JM_MS;
static const int64_t BLOCK_NS = 4 * JM_S;
static const int64_t REACH_NS = 150 * JM_MS; /* how far past its ends a witness is believed */

int64_t jm_samples_period_ns(const jm_samples *samples) {
    /* The middle one of three gaps, which a single hole cannot move. */
    int64_t gaps_ns[3];
    for (size_t k = 0; k < 3; k++) {
        const size_t i = 1 + k * (samples->count - 2) / 2;
        gaps_ns[k] = samples->at[i].at_ns - samples->at[i - 1].at_ns;
    }
    return jm_max_ns(jm_min_ns(gaps_ns[0], gaps_ns[1]),
                     jm_min_ns(jm_max_ns(gaps_ns[0], gaps_ns[1]), gaps_ns[2]));
}

bool jm_track_has_ring(const struct jm_track *track) {
    return track->ring.count > 1 && jm_samples_period_ns(&track->ring) <= SLOWEST_RING_NS;
}

struct jm_witness jm_ring_witness(const struct jm_track *track) {
    static const jm_samples none;
    if (!jm_track_has_ring(track)) {
        return (struct jm_witness){.samples = &none};
    }
    const struct jm_sensor_timing *probed = &track->facts.probed_ring;
    const int64_t window_ns = jm_max_ns(jm_samples_period_ns(&track->ring), probed->window_ns);
    return (struct jm_witness){&track->ring, jm_seconds(window_ns / 2 + jm_max_ns(probed->lag_ns, 0)), false,
                               track->facts.ceiling_w};
}

/* An average can rise only so fast. A reading that makes nearly its whole swing at once is no average. */
static bool jumps(const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    const struct jm_sample *samples = track->power.at;
    const double fastest_w_per_s =
        1.2 * fmin(facts->ceiling_w, LIKELY_MOST_W) / jm_seconds(facts->power_window_ns);
    double low_w = INFINITY;
    double high_w = 0;
    double jump_w = 0;
    for (size_t i = 0; i < track->power.count; i++) {
        low_w = fmin(low_w, samples[i].watts);
        high_w = fmax(high_w, samples[i].watts);
        /* A jump may come in two updates. */
        for (size_t from = i; from-- > 0 && (from + 1 == i || samples[i].at_ns - samples[from].at_ns <=
                                                                  2 * facts->power_period_ns);) {
            const double change_w = fabs(samples[i].watts - samples[from].watts);
            const double gap_s = jm_seconds(samples[i].at_ns - samples[from].at_ns + facts->power_period_ns);
            jump_w = change_w > fastest_w_per_s * gap_s && change_w > jump_w ? change_w : jump_w;
        }
    }
    return jump_w > 0 && jump_w > 0.7 * (high_w - low_w);
}

int64_t jm_power_window_ns(const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    const bool is_disproved =
        facts->power_window_ns > facts->power_period_ns && (track->power_has_jumped || jumps(track));
    return is_disproved ? facts->power_period_ns / 4 : facts->power_window_ns;
}

struct jm_witness jm_power_witness(const struct jm_track *track) {
    const struct jm_sensor_facts *facts = &track->facts;
    const int64_t window_ns = jm_power_window_ns(track);
    const int64_t lag_ns = jm_max_ns(facts->probed_power.lag_ns, 0);
    return (struct jm_witness){&track->power, jm_seconds((window_ns + facts->power_period_ns) / 2 + lag_ns),
                               window_ns < facts->power_period_ns, facts->ceiling_w};
}

static double watts_at(const jm_samples *samples, int64_t at_ns) {
    const size_t next = jm_count_up_to(samples, at_ns, at_ns);
    if (next == 0 || next == samples->count) {
        return samples->at[jm_one_before(next)].watts;
    }
    const struct jm_sample *a = &samples->at[next - 1];
    const struct jm_sample *b = &samples->at[next];
    return a->watts + (b->watts - a->watts) * (double)(at_ns - a->at_ns) / (double)(b->at_ns - a->at_ns);
}

/* The energy still on its way into the readings at that instant is unknown only as far as power varies. */
static double end_doubt_j(const struct jm_witness *witness, int64_t at_ns) {
    const jm_samples *samples = witness->samples;
    const int64_t reach_ns = jm_nanoseconds(2 * witness->delay_s);
    const double watts = watts_at(samples, at_ns);
    double low_w = watts;
    double high_w = watts;
    for (size_t i = jm_last_up_to(samples, at_ns, at_ns - reach_ns);
         i < samples->count && samples->at[i].at_ns <= at_ns + reach_ns; i++) {
        low_w = fmin(low_w, samples->at[i].watts);
        high_w = fmax(high_w, samples->at[i].watts);
    }
    /* An average stays flat while a burst lies inside its window, so flatness counts only over a whole one.
     */
    const bool is_seen_whole =
        samples->at[0].at_ns <= at_ns - reach_ns || jm_array_last(samples)->at_ns >= at_ns + reach_ns;
    const double range_w = is_seen_whole ? high_w - low_w : INFINITY;
    return witness->delay_s * fmin(range_w, fmin(MOST_ABOVE_IDLE * watts, fabs(witness->ceiling_w - watts)));
}

bool jm_witness_integrate(const struct jm_witness *witness, struct jm_span span,
                          struct jm_integral *integral) {
    const jm_samples *samples = witness->samples;
    if (samples->count < 2 || span.from_ns < samples->at[0].at_ns - REACH_NS ||
        span.to_ns > jm_array_last(samples)->at_ns + REACH_NS) {
        return false;
    }
    struct jm_sample before = {span.from_ns, watts_at(samples, span.from_ns)};
    const struct jm_sample end = {span.to_ns, watts_at(samples, span.to_ns)};
    *integral = (struct jm_integral){.shift_j = witness->delay_s * (end.watts - before.watts)};
    double sampling_var = 0;
    for (size_t i = jm_count_up_to(samples, at_ns, span.from_ns); before.at_ns < span.to_ns; i++) {
        if (i > 0 && i < samples->count &&
            samples->at[i].at_ns - samples->at[i - 1].at_ns > JM_SAMPLE_HOLE_NS) {
            return false;
        }
        const struct jm_sample next =
            i < samples->count && samples->at[i].at_ns < span.to_ns ? samples->at[i] : end;
        const double gap_s = jm_seconds(next.at_ns - before.at_ns);
        integral->energy_j += gap_s * (before.watts + next.watts) / 2;
        sampling_var += pow((next.watts - before.watts) * gap_s, 2) / 12;
        before = next;
    }
    integral->energy_j += integral->shift_j;
    integral->sampling_sd = sqrt(sampling_var);
    integral->ends_j = end_doubt_j(witness, span.from_ns) + end_doubt_j(witness, span.to_ns);
    return integral->energy_j > 0;
}

/* An anchor does not tell how old the step is that it sees. */
static double anchor_sd_j(const struct jm_witness *witness, struct jm_span span) {
    return JM_ANCHOR_STEP_S / sqrt(12) *
           hypot(watts_at(witness->samples, span.from_ns), watts_at(witness->samples, span.to_ns));
}

/* Work that has just begun is in the counter already, and shows in an average only afterwards. */
static double still_to_show_j(const struct jm_witness *witness, int64_t at_ns) {
    const jm_samples *samples = witness->samples;
    const int64_t shown_ns = at_ns + jm_nanoseconds(2 * witness->delay_s);
    const double watts = watts_at(samples, at_ns);
    double high_w = watts;
    for (size_t i = jm_count_up_to(samples, at_ns, at_ns);
         i < samples->count && samples->at[i].at_ns <= shown_ns; i++) {
        high_w = fmax(high_w, samples->at[i].watts);
    }
    return witness->delay_s * (high_w - watts);
}

/* Of the counter. */
enum verdict { UNCLEAR, AGREES, TOO_LOW, TOO_HIGH };

static enum verdict testify(const struct jm_witness *witness, bool fragile, const struct jm_tick *from,
                            const struct jm_tick *to) {
    const struct jm_span span = {from->at_ns, to->at_ns};
    struct jm_integral power;
    if (!jm_witness_integrate(witness, span, &power)) {
        return UNCLEAR;
    }
    const double excess_j = jm_tick_joules(from, to) - power.energy_j;
    const double doubt_j =
        power.ends_j + 3 * hypot(power.sampling_sd, fragile ? anchor_sd_j(witness, span) : 0);
    double allowed = witness->part_time ? ALIASED_DIFFERENCE : HEALTHY_DIFFERENCE;
    if (fragile && excess_j < 0) {
        allowed = FRAGILE_SHORTFALL;
    }
    /* Some drivers average over less than their cards are known to: the delay itself is in doubt. */
    const double without_delay_j = excess_j + power.shift_j;
    const double least_j = excess_j * without_delay_j <= 0 ? 0 : fmin(fabs(excess_j), fabs(without_delay_j));
    const double unshown_j = excess_j > 0 ? still_to_show_j(witness, span.to_ns) : 0;
    if (least_j > allowed * power.energy_j + doubt_j + unshown_j) {
        return excess_j < 0 ? TOO_LOW : TOO_HIGH;
    }
    const bool close = fabs(excess_j) <= fmin(allowed, HEALTHY_DIFFERENCE) * power.energy_j;
    return close && doubt_j <= HEALTHY_DIFFERENCE * power.energy_j ? AGREES : UNCLEAR;
}

/* A periodic load can fool the ring, so one witness that agrees clears the counter. */
static bool is_refuted(const struct jm_track *track, bool fragile, const struct jm_tick *from,
                       const struct jm_tick *to) {
    if (to->at_ns - from->at_ns < 200 * JM_MS ||
        jm_tick_joules(from, to) < LEAST_UNITS * (double)track->facts.coarse_uj / 1e6) {
        return false;
    }
    const struct jm_witness ring = jm_ring_witness(track);
    const struct jm_witness power = jm_power_witness(track);
    const enum verdict by_power = testify(&power, fragile, from, to);
    if (by_power == AGREES) {
        return false;
    }
    const enum verdict by_ring = testify(&ring, fragile, from, to);
    if (by_ring == AGREES || (by_ring == UNCLEAR && by_power == UNCLEAR)) {
        return false;
    }
    /* Polling cannot harm a sturdy counter, and a wrong rate shows from its first step on. Short of that,
     * only a true average that shows energy missing may overrule it. */
    const double first_ratio = track->first_step_w / track->first_power_w;
    return fragile || (by_power == TOO_LOW && !power.part_time) ||
           !(fabs(first_ratio - 1) <= HEALTHY_DIFFERENCE);
}

/* The latest instant that some witness covers. */
static int64_t witnessed_ns(const struct jm_track *track) {
    const int64_t ring_ns = track->ring.count > 0 ? jm_array_last(&track->ring)->at_ns : 0;
    return jm_max_ns(ring_ns, track->power.count > 0 ? jm_array_last(&track->power)->at_ns : 0) + REACH_NS;
}

bool jm_counter_disagrees(const struct jm_track *track, const struct jm_counter *counter) {
    const bool fragile = counter == &track->anchors;
    const size_t count = jm_count_up_to(&counter->ticks, at_ns, witnessed_ns(track));
    const struct jm_tick *first = NULL;
    const struct jm_tick *block = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        if (first == NULL || tick->flags & (JM_FLAG_UNMEASURED | JM_FLAG_STUCK) || first->ambiguous) {
            first = block = tick;
            continue;
        }
        const bool ends_run = i + 1 == count || tick[1].flags & (JM_FLAG_UNMEASURED | JM_FLAG_STUCK);
        const struct jm_tick *dated = tick->ambiguous ? tick - 1 : tick;
        if (dated->at_ns - block->at_ns >= BLOCK_NS) {
            if (is_refuted(track, fragile, block, dated)) {
                return true;
            }
            block = dated;
        }
        if (ends_run && is_refuted(track, fragile, first, dated)) {
            return true;
        }
    }
    return false;
}

bool jm_anchor_gain(const struct jm_track *track, const struct jm_witness *witness, double *gain,
                    double *sd) {
    const struct jm_tick *ticks = track->anchors.ticks.at;
    double counter_j = 0;
    double power_j = 0;
    double variance = 0;
    /* Anchors in the middle of an unbroken run cancel out, and so do their doubts. */
    for (size_t from = 0, to = 0; from + 1 < track->anchors.ticks.count; from = to > from ? to : from + 1) {
        struct jm_integral run = {0};
        struct jm_integral longer;
        for (to = from;
             to + 1 < track->anchors.ticks.count && !(ticks[to + 1].flags & JM_FLAG_UNMEASURED) &&
             jm_witness_integrate(witness, (struct jm_span){ticks[from].at_ns, ticks[to + 1].at_ns}, &longer);
             to++) {
            run = longer;
        }
        if (to > from) {
            counter_j += jm_tick_joules(&ticks[from], &ticks[to]);
            power_j += run.energy_j;
            variance += pow(run.ends_j / 2, 2) + pow(run.shift_j / 2, 2) + pow(run.sampling_sd, 2) +
                        pow(anchor_sd_j(witness, (struct jm_span){ticks[from].at_ns, ticks[to].at_ns}), 2);
        }
    }
    if (power_j <= 0) {
        return false;
    }
    *gain = counter_j / power_j;
    *sd = sqrt(variance) / power_j;
    return true;
}

enum jm_watchfulness jm_counter_watchfulness(const struct jm_track *track) {
    const struct jm_counter *counter = &track->counter;
    const double window_s = jm_seconds(track->facts.instant_window_ns);
    if (!counter->grid.locked || window_s <= 0 || window_s > 0.6 * counter->grid.period_s) {
        return JM_NO_EVIDENCE;
    }
    const struct jm_witness ring = jm_ring_witness(track);
    int equal = track->facts.counter_is_part_time ? STEPS_TO_CONVINCE : 0;
    int unequal = 0;
    for (size_t i = 2; i < counter->ticks.count; i++) {
        const struct jm_tick *tick = &counter->ticks.at[i];
        if (isnan(tick->instant_w) || tick[-2].epoch != tick->epoch || tick->index - tick[-2].index != 2 ||
            (tick->flags | tick[-1].flags) != 0) {
            continue;
        }
        const double step_w = jm_tick_joules(tick - 1, tick) / counter->grid.period_s;
        const double change_w = fabs(step_w - jm_tick_joules(tick - 2, tick - 1) / counter->grid.period_s);
        struct jm_integral whole;
        if (fabs(step_w - tick->instant_w) > 0.04 * step_w) {
            unequal++;
        } else if (!jm_witness_integrate(&ring, (struct jm_span){tick[-1].at_ns, tick->at_ns}, &whole) ||
                   fabs(whole.energy_j / counter->grid.period_s - step_w) > 0.15 * change_w) {
            /* Where the ring gives the same for the whole step, the load was steady and proves nothing. */
            equal += change_w > 0.2 * step_w;
        }
    }
    if (equal <= 8 * unequal) {
        return unequal > 0 ? JM_FULL_TIME : JM_NO_EVIDENCE;
    }
    return equal >= STEPS_TO_CONVINCE ? JM_PART_TIME : JM_PERHAPS_PART_TIME;
}
