#include <limits.h>

#include "base/units.h"
#include "cli/console.h"
#include "cli/library.h"
#include "cluster/launch.h"
#include "jobs/journal.h"
#include "jobs/view.h"
#include "meters/agent_client.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/table.h"

static const int64_t PATIENCE_NS = 5 * JM_S;
enum { MOST_REPLY_BYTES = 64 << 20, SHORT_CONTAINER_ID = 12 };
enum { ID, KIND, NAME, STATE, DURATION, ENERGY, POWER, ATTRIBUTION, COVERAGE, NOTE, COLUMNS };

static const struct cli_flag output_flags[] = {
    {"json", NULL, "Print the jobs as one line of JSON, as GET /jobs gives them", NULL},
    {0},
};

struct listing {
    char *text;
    bool is_stale; /* no agent keeps it up, so a job that was running may have ended */
};

static bool read_saved(const char *path, struct jm_register *jobs, struct listing *listing) {
    struct jm_journal_reading reading;
    const jm_status status = jm_journal_read(path, jobs, &reading);
    if (status == JM_NOT_FOUND) {
        cli_say("no agent answers, and none has saved jobs in %s; start joulemark agent, or name one "
                "in " JM_AGENT_URL_VARIABLE,
                path);
        return (listing->text = strdup("{\"jobs\":[]}")) != NULL || cli_refuse("out of memory");
    }
    if (status == JM_OK && reading.damaged_lines > 0) {
        cli_say("%zu of the lines of %s, from line %zu on, are damaged and were left out",
                reading.damaged_lines, path, reading.first_damaged_line);
    }
    listing->is_stale = status == JM_OK && !jm_journal_has_agent(path);
    if (listing->is_stale) {
        cli_say("no agent is running; these are the jobs as it last saw them");
    }
    return cli_check(status) && cli_check(jm_register_json(jobs, &listing->text));
}

static bool fetch_saved(struct listing *listing) {
    char host[256] = "", path[PATH_MAX];
    if (!jm_journal_path(cluster_node_name(host, sizeof host), path, sizeof path)) {
        return cli_refuse(
            "no agent answers, and there is no home folder to find its jobs in; set JOULEMARK_HOME");
    }
    struct jm_register *jobs = jm_register_new();
    const bool is_read = jobs != NULL ? read_saved(path, jobs, listing) : cli_refuse("out of memory");
    jm_register_free(jobs);
    return is_read;
}

/* Only this machine's agent has its file here, so another's is never passed off as it. */
static bool fetch(struct listing *listing) {
    struct jm_agent_address address;
    jm_status status = jm_agent_address(NULL, &address);
    if (status != JM_OK) {
        return status == JM_NOT_FOUND ? fetch_saved(listing) : cli_check(status);
    }
    status = jm_agent_ask(&address, "/jobs", PATIENCE_NS, MOST_REPLY_BYTES, &listing->text);
    const bool is_local = address.is_default || strcmp(address.host, JM_AGENT_HOST) == 0 ||
                          strcmp(address.host, "localhost") == 0;
    if (status == JM_OK || !is_local) {
        return cli_check(status);
    }
    if (status != JM_NOT_FOUND) {
        cli_say("%s; reading the saved jobs instead", jm_last_error());
    }
    return fetch_saved(listing);
}

static void fill_row(const struct table *table, size_t row, const json_t *job, const char *unfinished) {
    const double estimated = report_text_is(job, "source", "measured")
                                 ? 0
                                 : report_number(job, "cpu_energy_j") / report_number(job, "energy_j");
    const bool is_partial = report_is_true(job, "partial");
    table_set(table, row, ID, "%.*s", report_text_is(job, "kind", "container") ? SHORT_CONTAINER_ID : INT_MAX,
              report_text(job, "id"));
    table_set(table, row, KIND, "%s", report_text(job, "kind"));
    table_set(table, row, NAME, "%s", report_text(job, "name"));
    table_set(table, row, STATE, "%s", report_is_true(job, "running") ? unfinished : "finished");
    table_set(table, row, DURATION, "%s s", report_figure(report_number(job, "duration_s"), 0).text);
    table_set(table, row, ENERGY, "%s J",
              report_estimate(report_number(job, "energy_j"), 0, fmax(estimated, 0)).text);
    table_set(table, row, POWER, "%s W",
              report_estimate(report_number(job, "avg_w"), 0, fmax(estimated, 0)).text);
    table_set(table, row, ATTRIBUTION, "%s", report_text(job, "attribution"));
    table_set(table, row, COVERAGE, "%.0f%%", floor(100 * report_number(job, "coverage") + 1e-6));
    table_set(table, row, NOTE, "%s%s%s", estimated > 0 ? "CPU estimated" : "",
              estimated > 0 && is_partial ? ", " : "", is_partial ? "partial" : "");
}

static bool print_table(const json_t *reply, bool is_stale) {
    static const char *const titles[] = {"Job",    "Kind",  "Name",        "State",    "Time",
                                         "Energy", "Power", "Attribution", "Coverage", "Note"};
    const json_t *jobs = json_object_get(reply, "jobs");
    struct table table = {json_array_size(jobs) + 1, COLUMNS, NULL};
    table.cells = calloc(table.rows * table.columns, sizeof *table.cells);
    struct cli_draft draft;
    if (table.cells == NULL || !cli_draft_open(&draft)) {
        free(table.cells);
        return cli_refuse("out of memory");
    }
    for (size_t column = 0; column < COLUMNS; column++) {
        table_set(&table, 0, column, "%s", titles[column]);
    }
    for (size_t row = 1; row < table.rows; row++) {
        fill_row(&table, row, json_array_get(jobs, row - 1), is_stale ? "last seen" : "running");
    }
    if (table.rows > 1) {
        table_write_text(draft.stream, &table, cli_table_width(), false);
    }
    const json_t *forgotten = json_object_get(reply, "forgotten");
    if (report_number(forgotten, "count") > 0) {
        fprintf(draft.stream, "\n%.0f older jobs, no longer kept, used %s J.\n",
                report_number(forgotten, "count"),
                report_figure(report_number(forgotten, "energy_j"), 0).text);
    }
    free(table.cells);
    return cli_draft_print(&draft);
}

static void warn_of_gaps(const json_t *jobs) {
    size_t count = 0, partial = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        count += report_number(json_array_get(jobs, i), "coverage") < JM_GOOD_COVERAGE;
        partial += report_is_true(json_array_get(jobs, i), "partial");
    }
    if (partial > 0) {
        cli_say("warning: %zu of the jobs %s partial: energy used while the agent was down is missing",
                partial, partial == 1 ? "is" : "are");
    }
    if (count > 0) {
        cli_say("warning: coverage is below 95%% for %zu of the jobs: the agent was late or down, or reads "
                "failed, so their shares are less sure",
                count);
    }
}

static int list_jobs(const struct cli_args *args) {
    struct listing listing = {0};
    if (!fetch(&listing)) {
        return CLI_EXIT_FAILURE;
    }
    json_t *reply = json_loads(listing.text, 0, NULL);
    free(listing.text);
    const bool done =
        json_is_array(json_object_get(reply, "jobs"))
            ? (cli_has(args, "json") ? cli_print_json(reply) : print_table(reply, listing.is_stale))
            : cli_refuse("the reply holds no jobs; check that " JM_AGENT_URL_VARIABLE
                         " names a joulemark agent");
    warn_of_gaps(json_object_get(reply, "jobs"));
    json_decref(reply);
    return done ? 0 : CLI_EXIT_FAILURE;
}

const struct cli_command cli_jobs = {
    .name = "jobs",
    .summary = "Show the energy of each job on this machine",
    .description =
        "Lists the running and finished jobs that joulemark agent has seen: Slurm jobs, pods, containers and "
        "sessions. It asks the agent (at JOULEMARK_AGENT_URL, if that is set), and where none answers "
        "it reads what the agent saved under JOULEMARK_HOME.",
    .groups = (const struct cli_group[]){{"Output", output_flags}, {0}},
    .examples = (const char *const[]){"joulemark jobs", "joulemark jobs --json", NULL},
    .main = list_jobs,
};
