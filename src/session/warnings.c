#include "session/warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "session/json.h"

bool jm_warn(jm_warnings *warnings, const char *code, const char *format, ...) {
    if (!jm_array_reserve(warnings, warnings->count + 1)) {
        return false;
    }
    struct jm_warning *warning = &warnings->at[warnings->count++];
    jm_copy_text(warning->code, sizeof warning->code, code);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->text, sizeof warning->text, format, arguments);
    va_end(arguments);
    jm_make_printable(warning->text);
    return true;
}

void jm_list_reasons(const struct jm_roster *roster, bool with_cures, char *text, size_t size) {
    text[0] = '\0';
    for (size_t i = 0; i < roster->notices.count; i++) {
        const struct jm_notice *notice = &roster->notices.at[i];
        const bool has_cure = with_cures && notice->cure[0] != '\0';
        const size_t used = strlen(text);
        if (notice->weight != JM_NOTICE_WARNING) {
            jm_format_text(text + used, size - used, "%s%s: %s%s%s%s", used > 0 ? "; " : "", notice->subject,
                           notice->reason, has_cure ? " (" : "", has_cure ? notice->cure : "",
                           has_cure ? ")" : "");
        }
    }
}

static bool warn_of_estimate(jm_warnings *warnings, const struct jm_roster *roster) {
    char reasons[512];
    jm_list_reasons(roster, false, reasons, sizeof reasons);
    return jm_warn(warnings, "estimated",
                   "The CPU's energy is an estimate from CPU time, not a measurement%s%s%s.",
                   reasons[0] != '\0' ? " (" : "", reasons, reasons[0] != '\0' ? ")" : "");
}

bool jm_warn_of_notice(jm_warnings *warnings, const struct jm_notice *notice) {
    return jm_warn(warnings, notice->code, "%s%s: %s%s%s.", notice->subject,
                   notice->weight == JM_NOTICE_UNMEASURED ? " not measured" : "", notice->reason,
                   notice->cure[0] != '\0' ? "; " : "", notice->cure);
}

bool jm_warn_of_session(jm_warnings *warnings, const struct jm_session *session) {
    const struct jm_roster *roster = &session->roster;
    bool stored = true;
    for (size_t i = 0; i < roster->notices.count; i++) {
        const struct jm_notice *notice = &roster->notices.at[i];
        stored &= notice->weight == JM_NOTICE_ABSENT || jm_warn_of_notice(warnings, notice);
    }
    for (size_t i = 0; i < roster->meters.count; i++) {
        const struct jm_meter_info *meter = &roster->meters.at[i];
        stored &= meter->facts.model_error == 0 || !meter->counted || warn_of_estimate(warnings, roster);
    }
    if (session->timeline.ran_out_of_memory) {
        stored &= jm_warn(warnings, "out_of_memory", "Memory ran out, so marks or readings may be missing.");
    }
    return stored;
}

static bool warn_of_silence(jm_warnings *warnings, const struct jm_session *session, size_t meter,
                            const struct jm_tally *tally) {
    struct jm_meter_report report = {0};
    if (session->sampler != NULL) {
        report = jm_sampler_report(session->sampler, meter);
    }
    char cause[sizeof report.failure + 4] = "";
    if (report.failure[0] != '\0') {
        jm_format_text(cause, sizeof cause, " (%s)", report.failure);
    }
    const char *name = session->roster.meters.at[meter].name;
    if (tally->method == JM_METHOD_NONE) {
        return jm_warn(warnings, "meter_unmeasured",
                       "%s not measured: it gave no energy or power reading%s%s.", name, cause,
                       session->roster.meters.at[meter].counted ? ", and is missing from the total" : "");
    }
    return jm_warn(warnings, "meter_lost", "%s stopped answering%s; %s.", name, cause,
                   tally->flags & JM_FLAG_UNMEASURED ? "the time without readings is missing from the total"
                                                     : "the gap was bridged, with less detail");
}

bool jm_warn_of_meter(jm_warnings *warnings, const struct jm_session *session, size_t meter,
                      const struct jm_tally *tally) {
    static const struct {
        uint16_t flag;
        const char *code, *event;
    } faults[] = {
        {JM_FLAG_RESET, "counter_reset", "its energy counter was reset"},
        {JM_FLAG_STUCK, "counter_stuck", "its energy counter stood still"},
        {JM_FLAG_COUNTER_FAILED, "counter_failed", "its energy counter stopped answering"},
        {JM_FLAG_MISMATCH, "counter_mismatch",
         "its energy counter disagrees with its power readings, as when another program polls the counter"},
    };
    const char *name = session->roster.meters.at[meter].name;
    const uint16_t flags = tally->flags;
    const char *outcome = flags & JM_FLAG_UNMEASURED ? "the energy of that time is missing from the total"
                                                     : "power readings were used in its place";
    const size_t before = warnings->count;
    bool stored = true;
    for (size_t i = 0; i < JM_COUNT_OF(faults); i++) {
        stored &= !(flags & faults[i].flag) ||
                  jm_warn(warnings, faults[i].code, "%s: %s; %s.", name, faults[i].event, outcome);
    }
    if (flags & JM_FLAG_SUSPEND) {
        stored &= jm_warn(
            warnings, "suspended",
            "%s: the machine was suspended; that time is in neither the duration nor the energy.", name);
    }
    if (flags & JM_FLAG_LOST || (flags & JM_FLAG_UNMEASURED && warnings->count == before)) {
        stored &= warn_of_silence(warnings, session, meter, tally);
    }
    if (flags & JM_FLAG_GLITCH) {
        stored &= jm_warn(warnings, "counter_glitch",
                          "%s: its energy counter gave an impossible value, which was left out.", name);
    }
    return stored;
}

json_t *jm_with_warnings(json_t *object, const jm_warnings *warnings) {
    json_t *texts = json_array();
    json_t *codes = json_array();
    int failed = 0;
    for (size_t i = 0; i < warnings->count; i++) {
        failed |= json_array_append_new(texts, jm_json_text(warnings->at[i].text));
        failed |= json_array_append_new(codes, jm_json_text(warnings->at[i].code));
    }
    failed |= json_object_set_new(object, "warnings", texts);
    failed |= json_object_set_new(object, "warning_codes", codes);
    if (failed) {
        json_decref(object);
        return NULL;
    }
    return object;
}

const char *jm_source_word(bool has_measured, bool has_estimated) {
    if (!has_estimated) {
        return "measured";
    }
    return has_measured ? "mixed" : "estimated";
}
