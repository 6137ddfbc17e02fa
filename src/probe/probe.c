#include "probe/probe.h"

#include <math.h>

#include "base/error.h"
#include "platform/clock.h"
#include "session/card_file.h"
#include "session/card_probe.h"
#include "session/json.h"

static const int64_t TRIAL_NS = 50 * JM_MS;
static const double MOST_BUSY_PCT = 20; /* a desktop keeps a card a little busy */
static const double LEAST_HARM_S = 0.002;

static jm_status wait_until_idle(struct jm_meter *card) {
    struct jm_health health;
    /* The figure covers up to the last second. */
    for (int look = 0; look < 4; look++) {
        if (card->ops->read_health == NULL || card->ops->read_health(card, &health) != JM_READ_OK ||
            !(health.busy_pct > MOST_BUSY_PCT)) {
            return JM_OK;
        }
        jm_sleep_until(jm_now_ns() + 400 * JM_MS);
    }
    return jm_fail(JM_INVALID, "the card is %d%% busy: probe it when it is idle", (int)health.busy_pct);
}

/* The first launch may have to load the kernel, and a busy host may hold up another. */
static jm_status check_timekeeping(struct probe_load *load) {
    for (int trial = 0; trial < 6; trial++) {
        const int64_t start_ns = jm_now_ns();
        jm_status status = load->start(load, TRIAL_NS);
        status = status == JM_OK ? load->finish(load) : status;
        if (status != JM_OK || llabs(jm_now_ns() - start_ns - TRIAL_NS) < TRIAL_NS / 10) {
            return status;
        }
    }
    return jm_fail(JM_INVALID,
                   "the test kernel does not keep time: stop other programs on the card, and try again");
}

static json_t *response_json(const struct probe_response *response) {
    if (isnan(response->period_s)) {
        return json_null();
    }
    return json_pack("{so so so so so so so}",                               //
                     "period_s", jm_json_number(response->period_s),         //
                     "window_s", jm_json_number(response->window_s),         //
                     "window_err_s", jm_json_number(response->window_err_s), //
                     "lag_s", jm_json_number(response->lag_s),               //
                     "lag_err_s", jm_json_number(response->lag_err_s),       //
                     "low_w", jm_json_number(response->low_w),               //
                     "high_w", jm_json_number(response->high_w));
}

/* Whether the counter, polled hard, still showed the power that another sensor did. */
static bool keeps_its_energy(const struct probe_response *responses) {
    const double counter_w = responses[PROBE_COUNTER].high_w;
    bool is_contradicted = false;
    for (size_t other = PROBE_POWER; other < PROBE_SENSOR_COUNT; other++) {
        is_contradicted |= fabs(counter_w / responses[other].high_w - 1) > 0.1;
    }
    return !isnan(counter_w) && !is_contradicted;
}

static struct jm_verdict verdict_of(const struct probe_response *responses, struct probe_loss loss) {
    const struct probe_response *counter = &responses[PROBE_COUNTER];
    struct jm_verdict verdict = {.period_ns =
                                     isnan(counter->period_s) ? 0 : jm_nanoseconds(counter->period_s)};
    if (loss.per_read_s - loss.err_s > LEAST_HARM_S) {
        verdict.fragility = JM_FRAGILE;
    } else if (loss.per_read_s < LEAST_HARM_S && keeps_its_energy(responses)) {
        verdict.fragility = JM_STURDY;
        verdict.is_part_time = counter->window_s < 0.6 * counter->period_s;
    }
    return verdict;
}

static jm_status remember(const struct jm_meter *card, struct probe_response *responses,
                          struct probe_loss loss) {
    const struct jm_verdict verdict = verdict_of(responses, loss);
    struct probe_response *counter = &responses[PROBE_COUNTER];
    if (verdict.fragility != JM_STURDY) {
        /* What polling left of its steps says nothing of the counter at rest. */
        *counter = (struct probe_response){counter->period_s, 0, NAN, NAN, NAN, NAN, NAN, NAN};
    }
    bool has_fit = false;
    for (size_t i = 0; i < PROBE_SENSOR_COUNT; i++) {
        has_fit |= !isnan(responses[i].window_s);
    }
    if (!has_fit && verdict.fragility == JM_FRAGILITY_UNKNOWN) {
        return jm_fail(JM_INVALID,
                       "no sensor followed the load: stop other programs on the card, and try again");
    }
    if (verdict.fragility != JM_FRAGILITY_UNKNOWN) {
        jm_card_remember(&card->info, verdict);
    }
    return jm_card_store_probe(&card->info,
                               json_pack("{sf so so so so so so}",                                   //
                                         "probed_at", jm_seconds(jm_now_ns() + jm_unix_offset_ns()), //
                                         "loss_per_read_s", jm_json_number(loss.per_read_s),         //
                                         "loss_per_read_err_s", jm_json_number(loss.err_s),          //
                                         "counter", response_json(counter),                          //
                                         "power", response_json(&responses[PROBE_POWER]),            //
                                         "instant", response_json(&responses[PROBE_INSTANT]),        //
                                         "ring", response_json(&responses[PROBE_RING])));
}

static jm_status examine(struct jm_meter *card, struct probe_load *load) {
    struct probe_trace trace = {0};
    struct probe_response responses[PROBE_SENSOR_COUNT];
    struct probe_loss loss = {NAN, NAN};
    jm_status status = probe_drive_wave(card, load, &trace);
    for (size_t i = 0; i < PROBE_SENSOR_COUNT; i++) {
        responses[i] =
            probe_fit(&trace.updates[i], i == PROBE_COUNTER ? PROBE_JOULES : PROBE_WATTS, &trace.wave);
    }
    if (status == JM_OK && trace.updates[PROBE_COUNTER].count > 0) {
        status = probe_measure_loss(card, load, &responses[PROBE_COUNTER], &loss);
    }
    probe_trace_free(&trace);
    return status == JM_OK ? remember(card, responses, loss) : status;
}

jm_status probe_card(struct jm_meter *card, struct probe_load *load) {
    jm_status status = wait_until_idle(card);
    status = status == JM_OK ? check_timekeeping(load) : status;
    if (status != JM_OK) {
        return status;
    }
    struct jm_card_lock lock;
    for (int attempt = 0; !jm_card_try_lock(&card->info, &lock); attempt++) {
        if (attempt == 25) {
            return jm_fail(JM_INVALID,
                           "another joulemark is testing this card: try again when it has finished");
        }
        jm_sleep_until(jm_now_ns() + 100 * JM_MS);
    }
    status = examine(card, load);
    jm_card_unlock(&lock);
    return status;
}
