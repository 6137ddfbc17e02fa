#include "session/result.h"

#include "session/carbon.h"
#include <inttypes.h>
#include <math.h>

/* A bar this much of which comes from telling phases apart no longer ranks them. */
static const double INSEPARABLE_SHARE = 0.2;

static double plus(double sum, double more) {
    return isnan(sum) ? more : sum + more;
}

struct jm_sum jm_sum_of(const struct jm_session *session, const struct jm_past *figures) {
    struct jm_sum sum = {.energy_j = NAN, .gpu_j = NAN, .cpu_j = NAN, .is_final = true};
    double variance = 0;
    double separation_var = 0;
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        const struct jm_tally *tally = &figures->meters[i];
        if (!meter->counted) {
            continue;
        }
        sum.is_partial |= (tally->flags & JM_FLAG_UNMEASURED) != 0;
        sum.is_final &= (tally->flags & JM_FLAG_PROVISIONAL) == 0;
        jm_health_add_card(&sum.health, &tally->health);
        if (tally->method == JM_METHOD_NONE) {
            continue;
        }
        double *part_j = meter->kind == JM_METER_GPU ? &sum.gpu_j : &sum.cpu_j;
        const bool holds_both = meter->kind == JM_METER_OTHER && meter->covers != JM_COVERS_DEVICE;
        *part_j = holds_both ? *part_j : plus(*part_j, tally->energy_j);
        sum.energy_j = plus(sum.energy_j, tally->energy_j);
        variance += jm_tally_variance(tally);
        separation_var += tally->separation_var;
        sum.samples = tally->samples > sum.samples ? tally->samples : sum.samples;
        sum.has_estimated |= tally->method == JM_METHOD_ESTIMATE;
        sum.has_measured |= tally->method != JM_METHOD_ESTIMATE;
    }
    for (size_t i = 0; i < session->roster.notices.count; i++) {
        sum.is_partial |= session->roster.notices.at[i].weight == JM_NOTICE_UNMEASURED;
    }
    sum.is_partial |= session->timeline.ran_out_of_memory;
    sum.err_j = isnan(sum.energy_j) ? NAN : JM_Z95 * sqrt(variance);
    sum.separation_err_j = JM_Z95 * sqrt(separation_var);
    return sum;
}

/* The whole-machine meters that are counted, or else the first kind of them that gave a figure. */
static bool speaks_for_machine(const struct jm_roster *roster, const struct jm_past *figures, size_t meter) {
    if (roster->meters.at[meter].covers != JM_COVERS_MACHINE) {
        return false;
    }
    const struct jm_meter_info *chosen = NULL;
    for (size_t i = 0; i < roster->meters.count; i++) {
        const struct jm_meter_info *other = &roster->meters.at[i];
        const bool is_first = chosen == NULL && figures->meters[i].method != JM_METHOD_NONE;
        chosen = other->covers == JM_COVERS_MACHINE && (is_first || other->counted) ? other : chosen;
    }
    return chosen != NULL && strcmp(chosen->backend, roster->meters.at[meter].backend) == 0;
}

static const char *remedy_for_blur(const struct jm_session *session, const struct jm_past *figures) {
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        if (!meter->counted) {
            continue;
        }
        if (figures->meters[i].method == JM_METHOD_POWER && meter->facts.power_is_slow) {
            return "its power reading is slow to follow the load, so measure a longer stretch";
        }
        if (figures->meters[i].method == JM_METHOD_POWER ||
            figures->meters[i].method == JM_METHOD_ANCHORED_POWER) {
            return "only a slow power reading is in use, and joulemark doctor on an idle card tells why";
        }
    }
    return "repeat it more often, or vary its timing";
}

bool jm_warn_of_figures(jm_warnings *warnings, const struct jm_session *session,
                        const struct jm_past *figures, const struct jm_sum *sum) {
    bool stored = jm_warn_of_session(warnings, session);
    for (size_t i = 0; i < session->roster.meters.count; i++) {
        const struct jm_meter_info *meter = &session->roster.meters.at[i];
        const struct jm_tally *tally = &figures->meters[i];
        if (meter->counted) {
            stored &= jm_warn_of_meter(warnings, session, i, tally);
        } else if (tally->flags & JM_FLAG_UNMEASURED && tally->method != JM_METHOD_NONE &&
                   speaks_for_machine(&session->roster, figures, i)) {
            stored &= jm_warn(
                warnings, "whole_machine_lost",
                "%s has no figure, since it missed part of the time; the total does not depend on it.",
                meter->name);
        }
    }
    if (sum->is_final && sum->has_measured && sum->separation_err_j > INSEPARABLE_SHARE * sum->energy_j) {
        stored &= jm_warn(
            warnings, "inseparable",
            "The meter cannot separate this from the work around it, so the figure leans on their shared "
            "average, with a wide bar; %s.",
            remedy_for_blur(session, figures));
    }
    if (!sum->is_final && !sum->is_partial && session->settle_timed_out) {
        stored &=
            jm_warn(warnings, "not_final",
                    "The meters did not cover the end of this within 2 s, so the figure is provisional.");
    }
    return stored;
}

static void list_meters(struct jm_result *result, const struct jm_roster *roster,
                        const struct jm_past *figures, bool counted) {
    for (size_t i = 0; i < roster->meters.count; i++) {
        const struct jm_meter_info *info = &roster->meters.at[i];
        const enum jm_method method = figures->meters[i].method;
        if (info->counted == counted && method != JM_METHOD_NONE &&
            (counted || method != JM_METHOD_ESTIMATE)) {
            struct jm_result_meter *meter = &result->meters[result->meter_count++];
            *meter = (struct jm_result_meter){.kind = info->kind,
                                              .covers = info->covers,
                                              .speaks_for_machine = speaks_for_machine(roster, figures, i),
                                              .index = info->index,
                                              .tally = figures->meters[i]};
            memcpy(meter->id, info->id, sizeof meter->id);
            memcpy(meter->name, info->name, sizeof meter->name);
        }
    }
}

static struct jm_result *result_of(const struct jm_session *session, const char *name, struct jm_span span,
                                   const struct jm_past *figures) {
    const struct jm_roster *roster = &session->roster;
    struct jm_result *result = malloc(sizeof *result + roster->meters.count * sizeof *result->meters);
    if (result == NULL) {
        return NULL;
    }
    *result = (struct jm_result){.name = strdup(name),
                                 .started_at = jm_session_unix_s(session, span.from_ns),
                                 .duration_s = jm_seconds(span.to_ns - span.from_ns),
                                 .peak_w = figures->peak_w,
                                 .sum = jm_sum_of(session, figures),
                                 .tariff = roster->tariff};
    memcpy(result->host, roster->host, sizeof result->host);
    list_meters(result, roster, figures, true);
    result->device_count = result->meter_count;
    list_meters(result, roster, figures, false);
    if (result->name == NULL || !jm_warn_of_figures(&result->warnings, session, figures, &result->sum)) {
        jm_result_free(result);
        return NULL;
    }
    return result;
}

struct jm_result *jm_result_of_phase(struct jm_session *session, const struct jm_phase_entry *phase) {
    const struct jm_span span = {phase->span.from_ns, jm_min_ns(phase->span.to_ns, session->timeline.now_ns)};
    struct jm_result *result = result_of(session, jm_names_text(&session->marking.names, phase->name), span,
                                         jm_timeline_phase(&session->timeline, phase));
    if (result != NULL) {
        result->units = phase->units;
        result->is_command = phase->is_command;
        result->exit_code = phase->exit_code;
        result->sum.is_final &= phase->span.to_ns != JM_NEVER;
    }
    return result;
}

static jm_status check_request(const struct jm_session *session, jm_result **result) {
    if (result == NULL) {
        return jm_fail(JM_INVALID, "result must not be NULL");
    }
    *result = NULL;
    return jm_session_check(session);
}

jm_status jm_phase_result(jm_session *session, jm_phase phase, jm_result **result) {
    const jm_status status = check_request(session, result);
    if (status != JM_OK) {
        return status;
    }
    jm_session_lock_books(session);
    const struct jm_phase_entry *entry = jm_ledger_phase(&session->timeline.ledger, (int64_t)phase);
    *result = entry != NULL ? jm_result_of_phase(session, entry) : NULL;
    jm_unlock(&session->books);
    if (entry == NULL) {
        return jm_fail(
            JM_NOT_FOUND,
            "phase %" PRIu64
            " is unknown, or older than the %d that a session keeps: read it sooner, or use the summary",
            phase, JM_KEPT_PHASES);
    }
    return *result != NULL ? JM_OK : jm_fail_memory();
}

jm_status jm_session_between(jm_session *session, int64_t from_ns, int64_t to_ns, jm_result **result) {
    const jm_status status = check_request(session, result);
    if (status != JM_OK) {
        return status;
    }
    jm_session_lock_books(session);
    const struct jm_span span = {from_ns, to_ns};
    const bool is_valid = from_ns <= to_ns && to_ns <= session->timeline.now_ns;
    const struct jm_past *figures = is_valid ? jm_timeline_between(&session->timeline, span) : NULL;
    *result = figures != NULL ? result_of(session, "", span, figures) : NULL;
    jm_unlock(&session->books);
    if (figures == NULL) {
        return is_valid ? jm_fail(JM_NOT_FOUND,
                                  "the readings of that stretch are gone: ask sooner, or start it at a cut")
                        : jm_fail(JM_INVALID, "a stretch must end after it starts, and not in the future");
    }
    return *result != NULL ? JM_OK : jm_fail_memory();
}

void jm_result_free(jm_result *result) {
    if (result != NULL) {
        free(result->name);
        jm_array_free(&result->warnings);
        free(result);
    }
}

double jm_result_figure(const jm_result *result, jm_figure figure) {
    const struct jm_sum *sum = &result->sum;
    const double avg_w = result->duration_s > 0 ? sum->energy_j / result->duration_s : NAN;
    const double units = result->units > 0 ? result->units : NAN;
    const double facility_kwh = jm_facility_kwh(&result->tariff, sum->energy_j);
    const double figures[] = {
        [JM_ENERGY_J] = sum->energy_j,
        [JM_ENERGY_ERR_J] = sum->err_j,
        [JM_DURATION_S] = result->duration_s,
        [JM_STARTED_AT] = result->started_at,
        [JM_AVG_W] = avg_w,
        [JM_PEAK_W] = isnan(avg_w) ? NAN : fmax(result->peak_w, avg_w),
        [JM_GPU_ENERGY_J] = sum->gpu_j,
        [JM_CPU_ENERGY_J] = sum->cpu_j,
        [JM_SAMPLES] = sum->samples,
        [JM_UNITS] = units,
        [JM_ENERGY_PER_UNIT_J] = sum->energy_j / units,
        [JM_CO2_G] = facility_kwh * result->tariff.co2_g_per_kwh,
        [JM_COST] = facility_kwh * result->tariff.price_per_kwh,
    };
    return (size_t)figure < JM_COUNT_OF(figures) ? figures[figure] : NAN;
}

const char *jm_result_name(const jm_result *result) {
    return result->name;
}

const char *jm_result_source(const jm_result *result) {
    return jm_source_word(result->sum.has_measured, result->sum.has_estimated);
}

int jm_result_is_final(const jm_result *result) {
    return result->sum.is_final;
}

int jm_result_is_partial(const jm_result *result) {
    return result->sum.is_partial;
}

size_t jm_result_device_count(const jm_result *result) {
    return result->device_count;
}

const char *jm_result_device_name(const jm_result *result, size_t index) {
    return index < result->device_count ? result->meters[index].name : NULL;
}

double jm_result_device_energy_j(const jm_result *result, size_t index) {
    return index < result->device_count ? result->meters[index].tally.energy_j : NAN;
}

double jm_result_device_peak_w(const jm_result *result, size_t index) {
    if (index >= result->device_count || result->duration_s <= 0) {
        return NAN;
    }
    return fmax(result->meters[index].tally.peak_w,
                result->meters[index].tally.energy_j / result->duration_s);
}

size_t jm_result_warning_count(const jm_result *result) {
    return result->warnings.count;
}

const char *jm_result_warning(const jm_result *result, size_t index) {
    return index < result->warnings.count ? result->warnings.at[index].text : NULL;
}

const char *jm_result_warning_code(const jm_result *result, size_t index) {
    return index < result->warnings.count ? result->warnings.at[index].code : NULL;
}
