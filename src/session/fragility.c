#include "session/fragility.h"

#include <math.h>

#include "base/units.h"
#include "platform/clock.h"

static const int64_t POWER_GAP_NS = 50 * JM_MS;
static const int64_t WATCH_NS = 160 * JM_MS;
static const int64_t POLL_GAP_NS = 2 * JM_MS;
static const int64_t SHORTEST_POLLING_NS = 280 * JM_MS;
static const int64_t LONGEST_POLLING_NS = 450 * JM_MS;
static const int64_t QUIET_NS = 1100 * JM_MS;

struct test {
    struct jm_meter *card;
    enum jm_read (*read_power)(struct jm_meter *, double *);
    double low_w, high_w, sum_w;
    int powers;
    int64_t next_power_ns;
};

static void watch_power(struct test *test) {
    double watts = 0;
    if (jm_now_ns() < test->next_power_ns) {
        return;
    }
    test->next_power_ns = jm_now_ns() + POWER_GAP_NS;
    if (test->read_power != NULL && test->read_power(test->card, &watts) == JM_READ_OK) {
        test->low_w = fmin(test->low_w, watts);
        test->high_w = fmax(test->high_w, watts);
        test->sum_w += watts;
        test->powers++;
    }
}

static void watch_for(struct test *test, int64_t length_ns) {
    for (const int64_t end_ns = jm_now_ns() + length_ns; jm_now_ns() < end_ns;) {
        watch_power(test);
        jm_sleep_until(jm_min_ns(test->next_power_ns, end_ns));
    }
}

static bool is_steady(const struct test *test) {
    return test->powers == 0 || test->high_w - test->low_w <= 0.2 * test->low_w + 3;
}

struct point {
    int64_t at_ns;
    uint64_t energy_uj;
};

static bool read_point(struct jm_meter *card, struct point *point) {
    const bool answered = card->ops->read_counter(card, &point->energy_uj) == JM_READ_OK;
    point->at_ns = jm_now_ns();
    return answered;
}

static double rate_w(struct point from, struct point to) {
    return to.energy_uj < from.energy_uj
               ? NAN
               : (double)(to.energy_uj - from.energy_uj) / 1e6 / jm_seconds(to.at_ns - from.at_ns);
}

/* The counter's rate while it and the instant power are read as fast as they ever will be. */
static double polled_rate_w(struct test *test, int64_t *period_ns) {
    struct jm_meter *card = test->card;
    struct point start;
    if (!read_point(card, &start)) {
        return NAN;
    }
    struct point first = start;
    struct point last = start;
    struct point now = start;
    int64_t steps = 0;
    while (now.at_ns - start.at_ns < LONGEST_POLLING_NS &&
           (steps < 3 || last.at_ns - first.at_ns < SHORTEST_POLLING_NS)) {
        double instant_w = 0;
        if (card->ops->read_instant != NULL) {
            card->ops->read_instant(card, &instant_w);
        }
        watch_power(test);
        jm_sleep_until(jm_now_ns() + POLL_GAP_NS);
        if (read_point(card, &now) && now.energy_uj != last.energy_uj) {
            last = now;
            first = steps++ == 0 ? now : first;
        }
    }
    *period_ns = steps >= 3 ? (last.at_ns - first.at_ns) / (steps - 1) : 0;
    /* Polling may take all of a fragile counter's steps. */
    return steps >= 3 ? rate_w(first, last) : rate_w(start, (struct point){now.at_ns, last.energy_uj});
}

static double quiet_rate_w(struct test *test) {
    struct point from;
    struct point to;
    if (!read_point(test->card, &from)) {
        return NAN;
    }
    if (test->read_power == test->card->ops->read_instant) {
        jm_sleep_until(from.at_ns + QUIET_NS);
    } else {
        watch_for(test, QUIET_NS);
    }
    const bool answered = read_point(test->card, &to);
    watch_power(test);
    return answered ? rate_w(from, to) : NAN;
}

static bool is_between(double value, double low, double high) {
    return value >= low && value <= high;
}

static enum jm_fragility judge(struct test *test, int64_t *period_ns) {
    const double polled_w = polled_rate_w(test, period_ns);
    if (isnan(polled_w) || !is_steady(test)) {
        return JM_FRAGILITY_UNKNOWN;
    }
    if (*period_ns > 0 && test->powers > 0 && is_between(polled_w * test->powers / test->sum_w, 0.92, 1.15)) {
        return JM_STURDY;
    }
    const double quiet_w = quiet_rate_w(test);
    /* A counter that is off even when left alone is stuck, wrong, or polled by another program. */
    if (!(quiet_w > 0) ||
        (test->powers > 0 && !is_between(quiet_w * test->powers / test->sum_w, 0.75, 1.3))) {
        return JM_FRAGILITY_UNKNOWN;
    }
    if (polled_w < 0.7 * quiet_w) {
        return JM_FRAGILE;
    }
    return *period_ns > 0 && is_between(polled_w / quiet_w, 0.9, 1.15) ? JM_STURDY : JM_FRAGILITY_UNKNOWN;
}

static bool has_counter(struct jm_meter *card) {
    struct point point;
    for (int attempt = 0; attempt < 3; attempt++) {
        if (read_point(card, &point)) {
            return true;
        }
    }
    return false;
}

static struct jm_finding run_test(struct jm_meter *card) {
    struct test test = {.card = card, .low_w = INFINITY};
    struct jm_finding finding = {.basis = JM_BASIS_NO_COUNTER};
    if (!has_counter(card)) {
        return finding;
    }
    /* A 1 s average still moves long after the power has settled, as when a program has just warmed up. */
    double watts = 0;
    const bool has_instant =
        card->ops->read_instant != NULL && card->ops->read_instant(card, &watts) == JM_READ_OK;
    test.read_power = has_instant ? card->ops->read_instant : card->ops->read_power;
    watch_for(&test, WATCH_NS);
    if (!is_steady(&test)) {
        /* The first reading may have been of the time before. */
        test = (struct test){card, test.read_power, .low_w = INFINITY};
        watch_for(&test, WATCH_NS);
    }
    if (is_steady(&test)) {
        finding.verdict.fragility = judge(&test, &finding.verdict.period_ns);
    }
    if (!is_steady(&test)) {
        return (struct jm_finding){.basis = JM_BASIS_UNSTEADY};
    }
    finding.basis = finding.verdict.fragility == JM_FRAGILITY_UNKNOWN ? JM_BASIS_UNCLEAR : JM_BASIS_TESTED;
    if (finding.basis == JM_BASIS_TESTED) {
        jm_card_remember(&card->info, finding.verdict);
    }
    return finding;
}

struct jm_finding jm_find_fragility(struct jm_meter *card) {
    if (card->ops->read_counter == NULL) {
        return (struct jm_finding){.basis = JM_BASIS_NO_COUNTER};
    }
    if (card->fragility != JM_FRAGILITY_UNKNOWN) {
        return (struct jm_finding){{.fragility = card->fragility}, JM_BASIS_FAMILY};
    }
    /* While another process tests the card, its polling would spoil our readings: wait, and take its word. */
    const int64_t patience_ns = jm_now_ns() + 2 * JM_S;
    bool waited = false;
    struct jm_card_lock lock = {-1};
    struct jm_finding finding = {jm_card_recall(&card->info), JM_BASIS_REMEMBERED};
    while (finding.verdict.fragility == JM_FRAGILITY_UNKNOWN && !jm_card_try_lock(&card->info, &lock)) {
        lock.descriptor = -1;
        waited = true;
        if (jm_now_ns() > patience_ns) {
            break;
        }
        jm_sleep_until(jm_now_ns() + 20 * JM_MS);
    }
    if (finding.verdict.fragility == JM_FRAGILITY_UNKNOWN) {
        finding.verdict = jm_card_recall(&card->info);
    }
    if (finding.verdict.fragility == JM_FRAGILITY_UNKNOWN) {
        finding = waited ? (struct jm_finding){.basis = JM_BASIS_UNCLEAR} : run_test(card);
    }
    jm_card_unlock(&lock);
    return finding;
}
