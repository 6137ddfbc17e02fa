#include "cli/rank.h"

#include "cli/console.h"
#include "cluster/hostlist.h"
#include "cluster/merge.h"
#include "cluster/share.h"
#include "cluster/totals.h"
#include "session/json.h"

/* Ranks that run this long have met, if they can. */
static const double LONGEST_STAGGER_S = 5;

static void warn_of_one_file(const struct cluster_launch *launch, const char *out) {
    json_t *nodes = json_object();
    if (launch->rank == 0 && launch->ranks > 1 && strstr(out, "%h") == NULL && strcmp(out, "-") != 0 &&
        cluster_expand_hostlist(launch->node_list, nodes) && json_object_size(nodes) > 1) {
        cli_say("warning: --out: every node writes '%s', so only one node's result may be left; put %%h in "
                "the name",
                out);
    }
    json_decref(nodes);
}

void cli_rank_begin(struct cli_rank *rank, const struct cli_args *args, jm_options *options) {
    rank->launch = cluster_launch_here();
    /* Matcha's figures are those of whole cards. */
    rank->is_in_job = (args->command == &cli_run || args->command == &cli_wrap) &&
                      (rank->launch.rank >= 0 || *rank->launch.job != '\0');
    if (!rank->is_in_job) {
        return;
    }
    const char *out = cli_value(args, "out");
    rank->shares_out_file = out != NULL && strstr(out, "%r") == NULL;
    if (rank->shares_out_file) {
        warn_of_one_file(&rank->launch, out);
    }
    rank->is_traced = jm_options_set(options, "trace", "yes") == JM_OK;
    if (rank->launch.may_have_peers) {
        cluster_roll_join(&rank->roll, rank->launch.key, rank->launch.rank);
    }
}

void cli_rank_amend_status(struct cli_rank *rank, json_t *status) {
    rank->had_company |= cluster_roll_has_company(&rank->roll);
    if (rank->had_company) {
        cluster_drop_warning(status, "device_shared");
    }
}

static bool share_out(const struct cli_rank *rank, const json_t *entries, json_t *result) {
    cluster_parts parts = {0};
    bool is_shared = true;
    for (size_t i = 0; is_shared && i < json_array_size(entries); i++) {
        is_shared = cluster_parts_add(&parts, json_object_get(json_array_get(entries, i), "result"), "");
    }
    is_shared = is_shared && json_object_get(json_object_get(result, "cluster"), "whole") != NULL &&
                cluster_parts_add(&parts, result, "") && cluster_share(&parts);
    cluster_parts_free(&parts);
    const bool is_cut_off = !rank->had_company && rank->launch.has_local_peers &&
                            report_number(result, "duration_s") > LONGEST_STAGGER_S;
    return is_shared && !is_cut_off;
}

/* So that the last rank to write the file does not undo the others, it writes their results with its own. */
static void write_shared_file(const json_t *entries, struct cli_outputs *outputs) {
    const json_t *own = json_array_get(entries, json_array_size(entries) - 1);
    cluster_parts parts = {0};
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (report_text_is(entry, "out", report_text(own, "out")) &&
            cluster_parts_add(&parts, json_object_get(entry, "result"), outputs->out.path)) {
            json_array_append(results, json_object_get(entry, "result"));
        }
    }
    json_t *file = parts.count > 1 ? cluster_merge(&parts) : json_incref(json_object_get(own, "result"));
    if (file != NULL) {
        if (parts.count > 1) {
            json_object_set(file, "parts", results);
        }
        cli_outputs_write(&(struct cli_outputs){.out = outputs->out}, file);
        outputs->out.flag = NULL;
    }
    json_decref(file);
    json_decref(results);
    cluster_parts_free(&parts);
}

static bool settle_with_peers(struct cli_rank *rank, json_t *result, struct cli_outputs *outputs) {
    json_t *entries = cluster_roll_take(&rank->roll);
    if (entries == NULL) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *other = json_object_get(json_array_get(entries, i), "result");
        rank->had_company |= report_number(json_object_get(other, "cluster"), "rank") != rank->launch.rank;
    }
    cli_rank_amend_status(rank, result);
    const bool is_shared = share_out(rank, entries, result);
    json_t *entry = json_pack("{sO so}", "result", result, "out", jm_json_text(outputs->out.path));
    const bool is_told = cluster_roll_append(&rank->roll, entry);
    if (json_array_append_new(entries, entry) == 0 && rank->shares_out_file && rank->had_company &&
        !cli_outfile_is_stdout(&outputs->out)) {
        write_shared_file(entries, outputs);
    }
    json_decref(entries);
    return is_shared && is_told;
}

void cli_rank_finish(struct cli_rank *rank, jm_session *session, json_t *result,
                     struct cli_outputs *outputs) {
    if (!rank->is_in_job || result == NULL) {
        return;
    }
    json_t *trace = rank->is_traced ? cli_trace(session) : NULL;
    cluster_describe(result, &rank->launch, trace);
    json_decref(trace);
    if (rank->launch.may_have_peers && !settle_with_peers(rank, result, outputs) &&
        (rank->launch.rank > 0 || rank->launch.ranks > 1) && !report_text_is(result, "source", "estimated")) {
        cluster_warn(
            result, "rank_devices_shared",
            "This rank could not settle with the others on its node who counts each device, so their "
            "totals must not be added; use --out and joulemark merge, or give them one "
            "JOULEMARK_HOME that can be locked.");
    }
    cli_rank_leave(rank);
}

void cli_rank_leave(struct cli_rank *rank) {
    cluster_roll_leave(&rank->roll);
}
