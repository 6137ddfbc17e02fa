/* Watches every meter for a moment, and says what it saw. */
#include <math.h>

#include "platform/clock.h"
#include "session/card_probe.h"
#include "session/json.h"
#include "session/warnings.h"
#include "timeline/crosscheck.h"

static const int64_t FAST_WATCH_NS = 300 * JM_MS;
static const int64_t CARD_WATCH_NS = 1300 * JM_MS;
static const int64_t FRAGILE_WATCH_NS = 2200 * JM_MS; /* room for a second anchor */

static const double USEFUL_DOUBT = 0.05; /* in a ratio that is worth showing */

static int64_t watch_ns(struct jm_session *session) {
    int64_t longest_ns = 0;
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_sensor_facts *facts = &session->roster.meters.at[i].facts;
        const struct jm_finding finding = jm_sampler_report(session->sampler, i).finding;
        const bool is_spared = finding.verdict.fragility != JM_STURDY && finding.basis != JM_BASIS_NO_COUNTER;
        const int64_t card_ns = is_spared ? FRAGILE_WATCH_NS : CARD_WATCH_NS;
        const int64_t meter_ns = facts->fast_period_ns > 0 ? FAST_WATCH_NS : card_ns;
        longest_ns = jm_max_ns(longest_ns, facts->model_error > 0 ? 0 : meter_ns);
    }
    return longest_ns;
}

/* Of the source in use; a fragile counter's own is known only where it was tested. */
static double period_s(const struct jm_track *track, const struct jm_meter_report *report) {
    if (track->counter.grid.locked) {
        return track->counter.grid.period_s;
    }
    const int64_t seen_ns = report->fast_period_ns + report->finding.verdict.period_ns;
    if (seen_ns > 0 || track->ring.count > 1) {
        return jm_seconds(seen_ns > 0 ? seen_ns : jm_samples_period_ns(&track->ring));
    }
    struct jm_cadence grid;
    return jm_power_cadence(track, &grid) ? grid.period_s : NAN;
}

static double counter_to_power(const struct jm_track *track) {
    const struct jm_witness witness =
        jm_track_has_ring(track) ? jm_ring_witness(track) : jm_power_witness(track);
    double gain = NAN;
    double sd = 0;
    if (track->counter.ticks.count < 3) {
        return jm_anchor_gain(track, &witness, &gain, &sd) && sd < USEFUL_DOUBT ? gain : NAN;
    }
    const struct jm_tick *first = &track->counter.ticks.at[1];
    const struct jm_tick *last = jm_array_last(&track->counter.ticks);
    struct jm_integral power;
    return jm_witness_integrate(&witness, (struct jm_span){first->at_ns, last->at_ns}, &power) &&
                   power.ends_j < USEFUL_DOUBT * power.energy_j
               ? jm_tick_joules(first, last) / power.energy_j
               : NAN;
}

static const char *basis_sentence(enum jm_basis basis) {
    static const char *const sentences[] = {
        [JM_BASIS_NO_COUNTER] = "no energy counter answers, so power is integrated",
        [JM_BASIS_FAMILY] = "known of this family of cards",
        [JM_BASIS_REMEMBERED] = "tested earlier on this card and driver",
        [JM_BASIS_TESTED] = "tested just now",
        [JM_BASIS_UNSTEADY] = "power was unsteady, so the counter is spared; run doctor on an idle card",
        [JM_BASIS_UNCLEAR] = "the test was unclear, so the counter is spared; stop its other readers",
    };
    return sentences[basis];
}

static const char *permission_word(enum jm_permission permission) {
    static const char *const words[] = {[JM_PERMISSION_UNKNOWN] = "unknown",
                                        [JM_PERMITTED] = "permitted",
                                        [JM_NEEDS_ROOT] = "needs_root",
                                        [JM_NOT_SUPPORTED] = "not_supported"};
    return words[permission];
}

static json_t *disturbs_json(const struct jm_meter_info *info, enum jm_fragility fragility) {
    if (info->facts.fast_period_ns > 0) {
        return json_false();
    }
    return fragility == JM_FRAGILITY_UNKNOWN ? json_null() : json_boolean(fragility == JM_FRAGILE);
}

static json_t *meter_json(struct jm_session *session, size_t number, const struct jm_tally *tally,
                          double watched_s) {
    const struct jm_meter_info *info = &session->roster.meters.at[number];
    const struct jm_track *track = &session->timeline.meters.at[number].model.track;
    const struct jm_meter_report report = jm_sampler_report(session->sampler, number);
    const bool is_gpu = info->kind == JM_METER_GPU;
    const bool has_power = tally->method != JM_METHOD_NONE && tally->method != JM_METHOD_ESTIMATE &&
                           !(tally->flags & JM_FLAG_UNMEASURED);
    json_t *meter = json_pack(
        "{so so ss so so sb so ss? so so ss? so so sb ss? ss? so so}",                                    //
        "id", jm_json_text(info->id),                                                                     //
        "name", jm_json_text(info->name),                                                                 //
        "kind", jm_kind_word(info->kind),                                                                 //
        "backend", jm_json_text(info->backend),                                                           //
        "driver", jm_json_text_or_null(info->driver),                                                     //
        "counted", info->counted,                                                                         //
        "note", jm_json_text_or_null(info->note),                                                         //
        "method", jm_method_word(tally->method),                                                          //
        "period_s", jm_json_number(period_s(track, &report)),                                             //
        "reading_disturbs", disturbs_json(info, report.finding.verdict.fragility),                        //
        "disturbance_basis", is_gpu && report.has_answered ? basis_sentence(report.finding.basis) : NULL, //
        "power_w", jm_json_number(has_power ? tally->energy_j / watched_s : NAN),                         //
        "counter_to_power", jm_json_number(counter_to_power(track)),                                      //
        "sample_ring", track->ring.count > 0,                                                             //
        "power_limit", is_gpu ? permission_word(report.controls.power_limit) : NULL,                      //
        "clock_lock", is_gpu ? permission_word(report.controls.clock_lock) : NULL,                        //
        "min_limit_w", jm_json_number(is_gpu && report.has_answered ? report.controls.min_limit_w : NAN), //
        "max_limit_w", jm_json_number(is_gpu && report.has_answered ? report.controls.max_limit_w : NAN));
    json_t *probe = jm_card_load_probe(info);
    json_object_del(probe, "schema");
    json_object_set_new(meter, "probe", probe != NULL ? probe : json_null());
    jm_warnings warnings = {0};
    jm_warn_of_meter(&warnings, session, number, tally);
    meter = jm_with_warnings(meter, &warnings);
    jm_array_free(&warnings);
    return meter;
}

static json_t *report_json(struct jm_session *session, const struct jm_phase_entry *watch) {
    const struct jm_roster *roster = &session->roster;
    const struct jm_past *figures = jm_timeline_phase(&session->timeline, watch);
    json_t *meters = json_array();
    json_t *unavailable = json_array();
    jm_warnings warnings = {0};
    bool has_estimate = false;
    for (size_t i = 0; i < roster->meters.count; i++) {
        const struct jm_tally *tally = &figures->meters[i];
        json_array_append_new(
            meters, meter_json(session, i, tally, jm_seconds(watch->span.to_ns - watch->span.from_ns)));
        has_estimate |= roster->meters.at[i].facts.model_error > 0;
    }
    for (const struct jm_notice *notice = roster->notices.at;
         notice < roster->notices.at + roster->notices.count; notice++) {
        if (notice->weight == JM_NOTICE_WARNING) {
            jm_warn_of_notice(&warnings, notice);
        } else {
            json_array_append_new(
                unavailable, json_pack("{so so so so}", "name", jm_json_text(notice->subject), "code",
                                       jm_json_text(notice->code), "reason", jm_json_text(notice->reason),
                                       "cure", jm_json_text(notice->cure)));
        }
    }
    json_t *report = json_pack("{si ss so so}", "schema", 1, "source", jm_source_word(false, has_estimate),
                               "meters", meters, "unavailable", unavailable);
    report = jm_with_warnings(report, &warnings);
    jm_array_free(&warnings);
    return report;
}

jm_status jm_doctor_json(const jm_options *options, char **json) {
    struct jm_options resolved;
    struct jm_session *session = NULL;
    jm_phase watch = 0;
    jm_status status = jm_options_resolve(options, &resolved);
    resolved.estimate = JM_ESTIMATE_FALLBACK;
    resolved.record_path[0] = '\0';
    status = status == JM_OK ? jm_session_open_with(&resolved, true, &session) : status;
    status = status == JM_OK ? jm_phase_begin(session, "doctor", &watch) : status;
    if (status == JM_OK) {
        jm_sleep_until(jm_now_ns() + watch_ns(session));
        jm_session_close(session);
        const struct jm_phase_entry *phase = jm_ledger_phase(&session->timeline.ledger, (int64_t)watch);
        jm_lock(&session->books);
        status = jm_json_hand_over(phase != NULL ? report_json(session, phase) : NULL, json);
        jm_unlock(&session->books);
    }
    jm_session_free(session);
    return status;
}
