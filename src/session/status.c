/* What a session reads just now, and has read over time. */
#include <math.h>

#include "session/json.h"
#include "session/result.h"

static const int64_t POWER_WINDOW_NS = 500 * JM_MS;

static json_t *health_json(const struct jm_track *track) {
    if (track->health.count == 0) {
        return json_null();
    }
    const struct jm_health *health = &jm_array_last(&track->health)->health;
    struct jm_health_tally tally;
    jm_health_tally_of(health, &tally);
    return json_pack("{so so so so so so so}",                               //
                     "clock_mhz", jm_json_number(health->clock_mhz),         //
                     "clock_pct", jm_json_number(tally.mean[JM_CLOCK_PCT]),  //
                     "busy_pct", jm_json_number(health->busy_pct),           //
                     "mem_busy_pct", jm_json_number(health->mem_busy_pct),   //
                     "temp_c", jm_json_number(health->temp_c),               //
                     "power_limit_w", jm_json_number(health->power_limit_w), //
                     "throttle_reasons", jm_throttle_json(health->throttle));
}

static json_t *meter_json(struct jm_session *session, size_t number) {
    const struct jm_meter_info *info = &session->roster.meters.at[number];
    const struct jm_timeline *timeline = &session->timeline;
    const struct jm_model *model = &timeline->meters.at[number].model;
    const int64_t covered_ns = model->fitted.covered_ns;
    const int64_t first_ns = model->layout.looks.count > 0 ? model->layout.looks.at[0].look.from_ns : 0;
    const struct jm_span latest = {jm_max_ns(covered_ns - POWER_WINDOW_NS, first_ns), covered_ns};
    const bool is_stuck =
        model->layout.looks.count > 0 && jm_array_last(&model->layout.looks)->look.flags & JM_FLAG_STUCK;
    const int64_t answered_ns = model->track.answered_ns;
    /* Before its first look, a meter that answers is taken at its word. */
    enum jm_method method =
        model->fitted.method != JM_METHOD_NONE ? model->fitted.method : model->series.method;
    method = answered_ns != 0 ? method : JM_METHOD_NONE;
    return json_pack(
        "{so so so so ss ss si ss? sb sb so so so}",  //
        "id", jm_json_text(info->id),                 //
        "name", jm_json_text(info->name),             //
        "driver", jm_json_text_or_null(info->driver), //
        "backend", jm_json_text(info->backend),       //
        "covers", jm_cover_word(info->covers),        //
        "kind", jm_kind_word(info->kind),             //
        "index", info->index,                         //
        "method", jm_method_word(method),             //
        "counted", info->counted,                     //
        "gpu", info->kind == JM_METER_GPU,            //
        "power_w",
        jm_json_number(is_stuck ? NAN : jm_model_watts(model, &timeline->ledger.schedule, latest)),   //
        "age_s", jm_json_number(answered_ns != 0 ? jm_seconds(timeline->now_ns - answered_ns) : NAN), //
        "health", health_json(&model->track));
}

static json_t *status_json(struct jm_session *session) {
    jm_warnings warnings = {0};
    json_t *meters = json_array();
    bool stored = jm_warn_of_session(&warnings, session);
    bool has_measured = false;
    bool has_estimated = false;
    jm_timeline_refresh(&session->timeline, session->timeline.now_ns);
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *info = &session->roster.meters.at[i];
        const struct jm_model *model = &session->timeline.meters.at[i].model;
        const bool has_answered = model->track.answered_ns != 0;
        const bool is_silent =
            jm_model_is_silent(model, session->timeline.now_ns) && !session->timeline.is_closed;
        const struct jm_tally state = {.flags = model->fitted.flags |
                                                (is_silent ? JM_FLAG_LOST | JM_FLAG_UNMEASURED : 0),
                                       .method = has_answered ? JM_METHOD_COUNTER : JM_METHOD_NONE};
        stored &= json_array_append_new(meters, meter_json(session, i)) == 0;
        stored &= !info->counted || jm_warn_of_meter(&warnings, session, i, &state);
        has_estimated |= info->facts.model_error > 0 && info->counted;
        has_measured |= info->facts.model_error == 0 && info->counted && has_answered;
    }
    json_t *status = json_pack("{ss sO}", "source", jm_source_word(has_measured, has_estimated), "meters",
                               stored ? meters : NULL);
    status = jm_with_warnings(status, &warnings);
    json_decref(meters);
    jm_array_free(&warnings);
    return status;
}

jm_status jm_session_status_json(jm_session *session, char **json) {
    const jm_status status = jm_session_check(session);
    if (status != JM_OK) {
        return status;
    }
    jm_session_lock_books(session);
    json_t *value = status_json(session);
    jm_unlock(&session->books);
    return jm_json_hand_over(value, json);
}

static json_t *series_json(const struct jm_meter_info *info, const struct jm_trace *trace) {
    json_t *watts = json_array();
    for (size_t bin = 0; bin < trace->bin_count; bin++) {
        json_array_append_new(watts, jm_json_number(round(jm_trace_watts(trace, bin) * 1000) / 1000));
    }
    return json_pack("{so sb so}", "name", jm_json_text(info->name), "estimated", info->facts.model_error > 0,
                     "watts", watts);
}

jm_status jm_session_trace_json(jm_session *session, char **json) {
    const jm_status status = jm_session_check(session);
    if (status != JM_OK) {
        return status;
    }
    jm_session_lock_books(session);
    json_t *series = json_array();
    double step_s = NAN;
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        struct jm_trace *trace = jm_timeline_trace(&session->timeline, i);
        if (trace != NULL) {
            step_s = jm_seconds(trace->step_ns);
            json_array_append_new(series, series_json(&session->roster.meters.at[i], trace));
        }
        free(trace);
    }
    const double started_at = jm_session_unix_s(session, session->roster.origin_ns);
    jm_unlock(&session->books);
    if (isnan(step_s)) {
        json_decref(series);
        return jm_fail(JM_INVALID, "the session keeps no trace: set the option trace to yes");
    }
    return jm_json_hand_over(
        json_pack("{sf sf so}", "started_at", started_at, "step_s", step_s, "series", series), json);
}
