/* Sums up the phases of each name. */
#include <inttypes.h>
#include <math.h>

#include "session/json.h"
#include "session/result.h"
#include "stats/quantile.h"

struct row {
    char *name;
    uint64_t count;
    double busy_s, units;
    struct jm_sum sum;
    struct jm_spread energy, duration;
    jm_warnings warnings;
};

struct jm_summary {
    JM_ARRAY(struct row) rows;
};

/* The figures of the kept phases, with those of each name side by side. */
struct kept {
    double *energies_j, *durations_s;
    size_t *ends; /* by name */
};

static bool gather_kept(struct jm_session *session, struct kept *kept) {
    const struct jm_ledger *ledger = &session->timeline.ledger;
    kept->energies_j = calloc(ledger->ended_kept + 1, sizeof *kept->energies_j);
    kept->durations_s = calloc(ledger->ended_kept + 1, sizeof *kept->durations_s);
    kept->ends = calloc(ledger->names.count + 1, sizeof *kept->ends);
    if (kept->energies_j == NULL || kept->durations_s == NULL || kept->ends == NULL) {
        return false;
    }
    for (size_t name = 1; name < ledger->names.count; name++) {
        kept->ends[name] = kept->ends[name - 1] + ledger->names.at[name - 1].kept;
    }
    for (const struct jm_phase_entry *phase = ledger->phases.at;
         phase < ledger->phases.at + ledger->phases.count; phase++) {
        if (phase->span.to_ns != JM_NEVER) {
            const size_t at = kept->ends[phase->name]++;
            kept->energies_j[at] = jm_sum_of(session, jm_timeline_phase(&session->timeline, phase)).energy_j;
            kept->durations_s[at] = jm_seconds(phase->span.to_ns - phase->span.from_ns);
        }
    }
    return true;
}

static struct jm_spread spread_of_measured(double *values, size_t count) {
    size_t measured = 0;
    for (size_t i = 0; i < count; i++) {
        values[measured] = values[i];
        measured += !isnan(values[i]);
    }
    return jm_spread_of(values, measured);
}

/* Past the limit on kept phases, what running sums can give stays exact. */
static bool correct_for_dropped(struct row *row, const struct jm_name_entry *name) {
    const double kept_w = row->energy.mean / row->duration.mean;
    row->duration.mean = name->length_s / (double)name->ended;
    row->duration.min = jm_seconds(name->shortest_ns);
    row->duration.max = jm_seconds(name->longest_ns);
    row->energy.mean =
        name->overlapped ? kept_w * row->duration.mean : row->sum.energy_j / (double)name->ended;
    return jm_warn(&row->warnings, "phases_dropped",
                   "Only the latest %" PRIu64 " of these %" PRIu64
                   " phases are kept: the count and totals cover "
                   "all of them, the quartiles and the range of energy only those.",
                   name->kept, name->ended);
}

static bool add_row(struct jm_summary *summary, struct jm_session *session, size_t number,
                    const struct kept *kept) {
    const struct jm_name_entry *name = &session->timeline.ledger.names.at[number];
    const struct jm_past *figures = jm_timeline_name(&session->timeline, name);
    const size_t first = kept->ends[number] - name->kept;
    if (!jm_array_reserve(&summary->rows, summary->rows.count + 1)) {
        return false;
    }
    struct row *row = &summary->rows.at[summary->rows.count++];
    *row = (struct row){.name = strdup(jm_names_text(&session->marking.names, (int32_t)number)),
                        .count = name->ended,
                        .busy_s = jm_seconds(name->busy_ns),
                        .units = name->units > 0 ? name->units : NAN,
                        .sum = jm_sum_of(session, figures),
                        .energy = spread_of_measured(kept->energies_j + first, name->kept),
                        .duration = jm_spread_of(kept->durations_s + first, name->kept)};
    return row->name != NULL && jm_warn_of_figures(&row->warnings, session, figures, &row->sum) &&
           (name->kept == name->ended || correct_for_dropped(row, name)) &&
           (number != JM_OTHER_NAME ||
            jm_warn(&row->warnings, "too_many_names",
                    "Names after the first %d are summed here; give repeated work one name.", JM_MOST_NAMES));
}

/* With the books locked. NULL when memory is short. */
static struct jm_summary *summarise(struct jm_session *session) {
    const struct jm_ledger *ledger = &session->timeline.ledger;
    struct jm_summary *summary = calloc(1, sizeof *summary);
    struct kept kept;
    bool stored = gather_kept(session, &kept) && summary != NULL;
    for (size_t name = 0; stored && name < ledger->names.count; name++) {
        stored = ledger->names.at[name].ended == 0 || add_row(summary, session, name, &kept);
    }
    free(kept.energies_j);
    free(kept.durations_s);
    free(kept.ends);
    if (!stored) {
        jm_summary_free(summary);
        return NULL;
    }
    return summary;
}

jm_status jm_session_summary(jm_session *session, jm_summary **summary) {
    if (summary == NULL) {
        return jm_fail(JM_INVALID, "summary must not be NULL");
    }
    *summary = NULL;
    const jm_status status = jm_session_lock_settled_books(session);
    if (status != JM_OK) {
        return status;
    }
    *summary = summarise(session);
    jm_unlock(&session->books);
    return *summary != NULL ? JM_OK : jm_fail_memory();
}

void jm_summary_free(jm_summary *summary) {
    for (size_t i = 0; summary != NULL && i < summary->rows.count; i++) {
        free(summary->rows.at[i].name);
        jm_array_free(&summary->rows.at[i].warnings);
    }
    if (summary != NULL) {
        jm_array_free(&summary->rows);
    }
    free(summary);
}

size_t jm_summary_row_count(const jm_summary *summary) {
    return summary->rows.count;
}

const char *jm_summary_name(const jm_summary *summary, size_t row) {
    return row < summary->rows.count ? summary->rows.at[row].name : NULL;
}

double jm_summary_figure(const jm_summary *summary, size_t row, jm_total figure) {
    if (row >= summary->rows.count) {
        return NAN;
    }
    const struct row *of = &summary->rows.at[row];
    const double figures[] = {
        [JM_COUNT] = (double)of->count,
        [JM_TOTAL_ENERGY_J] = of->sum.energy_j,
        [JM_TOTAL_ENERGY_ERR_J] = of->sum.err_j,
        [JM_TOTAL_DURATION_S] = of->busy_s,
        [JM_TOTAL_ENERGY_PER_UNIT_J] = of->sum.energy_j / of->units,
        [JM_MEAN_ENERGY_J] = of->energy.mean,
        [JM_MEDIAN_ENERGY_J] = of->energy.median,
        [JM_MEAN_DURATION_S] = of->duration.mean,
        [JM_MEDIAN_DURATION_S] = of->duration.median,
    };
    return (size_t)figure < JM_COUNT_OF(figures) ? figures[figure] : NAN;
}

static json_t *spread_json(const struct jm_spread *of) {
    return json_pack("{so so so so so so so}", "median", jm_json_number(of->median), "mean",
                     jm_json_number(of->mean), "min", jm_json_number(of->min), "max", jm_json_number(of->max),
                     "q1", jm_json_number(of->q1), "q3", jm_json_number(of->q3), "spread",
                     jm_json_number(of->spread));
}

static json_t *summary_json(const struct jm_summary *summary) {
    json_t *rows = json_object();
    for (size_t i = 0; rows != NULL && i < summary->rows.count; i++) {
        const struct row *row = &summary->rows.at[i];
        const struct jm_sum *sum = &row->sum;
        json_t *name = jm_json_text(row->name);
        json_t *fields = json_pack("{sI so so so so so so so ss sb sb}",                            //
                                   "count", (json_int_t)row->count,                                 //
                                   "total_energy_j", jm_json_number(sum->energy_j),                 //
                                   "total_energy_err_j", jm_json_number(sum->err_j),                //
                                   "total_duration_s", jm_json_number(row->busy_s),                 //
                                   "units", jm_json_number(row->units),                             //
                                   "energy_per_unit_j", jm_json_number(sum->energy_j / row->units), //
                                   "energy_j", spread_json(&row->energy),                           //
                                   "duration_s", spread_json(&row->duration),                       //
                                   "source", jm_source_word(sum->has_measured, sum->has_estimated), //
                                   "partial", sum->is_partial,                                      //
                                   "final", sum->is_final);
        if (json_object_set_new(rows, json_string_value(name), jm_with_warnings(fields, &row->warnings)) !=
            0) {
            json_decref(rows);
            rows = NULL;
        }
        json_decref(name);
    }
    return rows;
}

jm_status jm_summary_json(const jm_summary *summary, char **json) {
    return summary != NULL ? jm_json_hand_over(summary_json(summary), json)
                           : jm_fail(JM_INVALID, "summary must not be NULL");
}

/* Phase by phase, since a tree of them all would take ten times the memory of their text. */
static bool write_session(struct jm_session *session, jm_text *text) {
    const struct jm_ledger *ledger = &session->timeline.ledger;
    struct jm_summary *summary = summarise(session);
    bool stored = summary != NULL && jm_text_add(text, "{\"schema\":1,\"phases\":[");
    const char *separator = "";
    for (size_t i = 0; stored && i < ledger->phases.count; i++) {
        if (ledger->phases.at[i].span.to_ns != JM_NEVER) {
            struct jm_result *result = jm_result_of_phase(session, &ledger->phases.at[i]);
            stored = result != NULL && jm_text_add(text, separator) &&
                     jm_text_add_json(text, jm_result_to_json(result));
            jm_result_free(result);
            separator = ",";
        }
    }
    stored = stored && jm_text_add(text, "],\"summary\":") && jm_text_add_json(text, summary_json(summary)) &&
             jm_text_add(text, "}");
    jm_summary_free(summary);
    return stored;
}

jm_status jm_session_json(jm_session *session, char **json) {
    const jm_status status =
        json != NULL ? jm_session_lock_settled_books(session) : jm_fail(JM_INVALID, "json must not be NULL");
    if (status != JM_OK) {
        return status;
    }
    jm_text text = {0};
    if (!write_session(session, &text)) {
        jm_array_free(&text);
    }
    jm_unlock(&session->books);
    *json = text.at;
    return *json != NULL ? JM_OK : jm_fail_memory();
}
