/* Compare runs: the stored runs of two names, judged by the code of `compare`. */
#include "base/text.h"
#include "compare/decimal.h"
#include "compare/limits.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "server/answers.h"
#include "server/pairing.h"
#include "server/provenance.h"
#include "session/json.h"

#define MOST_BYTES ((size_t)32 << 20)

/* For each side and setting. The exact test takes the fourth power of it in time. */
enum { MOST_RUNS = 50 };

struct comparing {
    struct jm_store *store;
    struct catalog_walk walk;
    const char *names[2];
    struct pairing pairing;
    json_t *blocks;
    size_t stored, taken, failed; /* runs */
};

/* As a warning of the run's own, it qualifies the headline too. */
static bool mark_rank_share(json_t *run) {
    static const char *const additions[][2] = {
        {"warning_codes", "rank_shares"},
        {"warnings",
         "Some runs are one rank's share of a job. Ranks are not repeats of the whole work, so their "
         "medians and p mislead: compare whole jobs."}};
    bool stored = true;
    for (size_t i = 0;
         report_number(json_object_get(run, "cluster"), "ranks") > 1 && i < JM_COUNT_OF(additions); i++) {
        json_t *list = json_pack("[s]", additions[i][1]);
        json_array_extend(list, json_object_get(run, additions[i][0]));
        stored &= json_object_set_new(run, additions[i][0], list) == 0;
    }
    return stored;
}

/* The latest runs, oldest first. One that failed did not do the same work, so it is left out. */
static jm_status gather(struct comparing *comparing, const struct pairing_row *row, size_t side,
                        json_t *runs) {
    json_t *latest = json_array();
    comparing->walk.name = row->names[side];
    jm_status status = catalog_runs(comparing->store, &comparing->walk, MOST_RUNS, latest);
    comparing->stored += comparing->walk.has_more ? row->counts[side] : json_array_size(latest);
    comparing->taken += json_array_size(latest);
    for (size_t i = json_array_size(latest); status == JM_OK && i-- > 0;) {
        json_t *run = json_array_get(latest, i);
        if (json_number_value(json_object_get(run, "exit_code")) != 0) {
            comparing->failed++;
        } else if (!mark_rank_share(run) || json_array_append(runs, run) != 0) {
            status = jm_fail_memory();
        }
    }
    json_decref(latest);
    return status == JM_OK && comparing->walk.bytes > MOST_BYTES
               ? jm_fail(JM_INVALID,
                         "these runs are too large to compare at once: choose one setting for each")
               : status;
}

static bool add_wording(json_t *block, const struct pairing_row *row) {
    json_t *versus = json_object_get(json_array_get(json_object_get(block, "commands"), 1), "vs_baseline");
    const struct report_line setting = report_settings(row->limit_pct, row->locked_mhz);
    bool stored = json_object_set_new(block, "setting", json_string(setting.text)) == 0;
    static const char *const keys[][2] = {{"energy_p", "energy_p_text"}, {"time_p", "time_p_text"}};
    for (size_t i = 0; i < JM_COUNT_OF(keys); i++) {
        const double p = report_number(versus, keys[i][0]);
        stored &= json_object_set_new(versus, keys[i][1],
                                      isnan(p) ? json_null() : json_string(jm_p_text(p).text)) == 0;
    }
    return stored;
}

static jm_status add_block(struct comparing *comparing, const struct pairing_row *row) {
    json_t *runs[2] = {json_array(), json_array()}, *block = NULL;
    json_t *request = json_pack("{so so s[{so so} {so so}]}",                               //
                                "limit_pct", jm_json_number(row->limit_pct),                //
                                "locked_mhz", jm_json_number(row->locked_mhz),              //
                                "commands",                                                 //
                                "name", jm_json_text(comparing->names[0]), "runs", runs[0], //
                                "name", jm_json_text(comparing->names[1]), "runs", runs[1]);
    jm_status status = request != NULL ? JM_OK : jm_fail_memory();
    for (size_t side = 0; status == JM_OK && side < 2; side++) {
        status = gather(comparing, row, side, runs[side]);
    }
    status = status == JM_OK ? jm_compare(request, &block) : status;
    if (status == JM_OK &&
        (json_array_append_new(comparing->blocks, block) != 0 || !add_wording(block, row))) {
        status = jm_fail_memory();
    }
    json_decref(request);
    return status;
}

static bool warn_of_selection(jm_warnings *warnings, const struct comparing *comparing) {
    bool have_met = false;
    for (size_t i = 0; i < comparing->pairing.count; i++) {
        have_met |= comparing->pairing.rows[i].counts[0] > 0 && comparing->pairing.rows[i].counts[1] > 0;
    }
    bool stored = have_met || jm_warn(warnings, "no_shared_setting",
                                      "The two never ran at the same setting. To compare them all the same, "
                                      "choose one setting for each.");
    stored &= comparing->failed == 0 ||
              jm_warn(warnings, "failed_runs", "%zu of the runs ended with an error, and %s left out.",
                      comparing->failed, comparing->failed == 1 ? "is" : "are");
    stored &=
        comparing->taken == comparing->stored ||
        jm_warn(warnings, "latest_runs",
                "This uses only the latest %d runs of each name at each setting: %zu of the %zu stored.",
                MOST_RUNS, comparing->taken, comparing->stored);
    return stored && (!comparing->pairing.has_more ||
                      jm_warn(warnings, "latest_settings",
                              "This shows only the %d settings that were used last.", PAIRING_MOST_ROWS));
}

/* Limits can be ranked only under one lock. */
static json_t *least_energy(const struct comparing *comparing) {
    const struct pairing *pairing = &comparing->pairing;
    double lock_mhz = NAN;
    for (size_t i = 0; i < pairing->count; i++) {
        const double own_mhz = fmax(pairing->rows[i].locked_mhz, 0);
        if (!isnan(pairing->rows[i].limit_pct)) {
            if (fabs(own_mhz - lock_mhz) > 0) {
                return json_array();
            }
            lock_mhz = own_mhz;
        }
    }
    json_t *least = jm_least_energy(comparing->blocks);
    for (size_t i = 0; i < json_array_size(least); i++) {
        json_t *entry = json_array_get(least, i);
        json_object_set_new(entry, "sentence", jm_json_text(report_least_energy(entry).text));
    }
    return least;
}

static void abridge_runs(const json_t *blocks) {
    for (size_t i = 0; i < 2 * json_array_size(blocks); i++) {
        const json_t *side =
            json_array_get(json_object_get(json_array_get(blocks, i / 2), "commands"), i % 2);
        const json_t *runs = json_object_get(side, "runs");
        for (size_t n = 0; n < json_array_size(runs); n++) {
            catalog_abridge(json_array_get(runs, n));
        }
    }
}

static json_t *conclude(const struct comparing *comparing) {
    jm_warnings warnings = {0};
    bool stored = provenance_warn(&warnings, comparing->blocks) && warn_of_selection(&warnings, comparing) &&
                  jm_warn_of_blocks(&warnings, comparing->blocks);
    json_t *comparison = jm_with_warnings(json_pack("{si sO so}", "schema", 1, "blocks", comparing->blocks,
                                                    "least_energy", least_energy(comparing)),
                                          &warnings);
    jm_array_free(&warnings);
    struct cli_draft markdown = {0};
    if (stored && comparison != NULL && cli_draft_open(&markdown)) {
        stored = report_comparison_markdown(markdown.stream, comparison);
        stored &= cli_draft_close(&markdown);
    }
    const struct report_line devices = report_comparison_devices(comparison);
    stored = stored && markdown.text != NULL &&
             json_object_set_new(comparison, "markdown", jm_json_text(markdown.text)) == 0 &&
             json_object_set_new(comparison, "devices", jm_json_text(devices.text)) == 0;
    free(markdown.text);
    if (!stored) {
        json_decref(comparison);
        return NULL;
    }
    abridge_runs(comparing->blocks);
    return comparison;
}

jm_status answer_compare(struct call *call) {
    struct comparing comparing = {.store = call->store,
                                  .names = {call_value(call, "a"), call_value(call, "b")}};
    if (comparing.names[0] == NULL || comparing.names[1] == NULL ||
        strcmp(comparing.names[0], comparing.names[1]) == 0) {
        return jm_fail(JM_INVALID, "choose two different names: a for the baseline, and b");
    }
    comparing.blocks = json_array();
    jm_status status = catalog_project(call, &comparing.walk.project);
    if (status == JM_OK) {
        status = pairing_find(call->store, comparing.walk.project, comparing.names, &comparing.pairing);
    }
    for (size_t i = 0; status == JM_OK && i < comparing.pairing.count; i++) {
        status = add_block(&comparing, &comparing.pairing.rows[i]);
    }
    status = status == JM_OK ? call_give_json(call, conclude(&comparing)) : status;
    json_decref(comparing.blocks);
    return status;
}
