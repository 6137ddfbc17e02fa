#include "cli/runs.h"

#include "cli/console.h"
#include "cli/library.h"
#include "cli/runs_csv.h"
#include "tracking/outbox.h"

enum { USUAL_TABLE_ROWS = 50 };

struct walk {
    bool (*visit)(void *context, json_t *run);
    void *context;
    bool has_failed;
};

static bool take_step(void *context, json_t *run) {
    struct walk *walk = context;
    walk->has_failed = !walk->visit(walk->context, run);
    return !walk->has_failed;
}

bool runs_visit(const struct runs_source *source, bool (*visit)(void *context, json_t *run), void *context) {
    struct walk walk = {visit, context, false};
    return source->store == NULL ||
           (cli_check(jm_store_visit(source->store, &source->query, take_step, &walk)) && !walk.has_failed);
}

static bool print_run(void *context, json_t *run) {
    const char **separator = context;
    char *text = cli_json_text(run, false);
    const bool is_printed =
        text != NULL && cli_print(*separator, strlen(*separator)) && cli_print(text, strlen(text) - 1);
    *separator = ", ";
    free(text);
    return is_printed;
}

/* Run by run, so that memory does not grow with the store. */
static bool print_json(struct runs_source source) {
    static const char start[] = "{\"schema\": 1, \"runs\": [", end[] = "]}\n";
    const char *separator = "";
    source.query.with_details = true;
    return cli_print(start, strlen(start)) && runs_visit(&source, print_run, (void *)&separator) &&
           cli_print(end, strlen(end));
}

static bool add_csv_row(void *out, json_t *run) {
    runs_csv_row(out, run);
    return true;
}

static bool export_csv(const struct runs_source *source, const struct cli_outfile *file) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return false;
    }
    runs_csv_header(draft.stream);
    const bool is_made = runs_visit(source, add_csv_row, draft.stream);
    const bool is_written =
        cli_draft_close(&draft) && is_made && cli_outfile_write(file, draft.text, draft.length);
    free(draft.text);
    return is_written;
}

static bool tell_of_others(struct jm_store *store, const char *url) {
    char others[JM_OUTBOX_SENTENCE_SIZE] = "";
    return store == NULL || (cli_check(jm_outbox_describe_others(store, url, others, sizeof others)) &&
                             (others[0] == '\0' || cli_refuse("%s", others)));
}

/* former.url is "" unless its runs go to the present server too. */
static bool send_outbox(struct jm_store *store, const struct jm_login *former) {
    struct jm_login login;
    struct jm_delivery delivery = {0};
    if (!cli_check(jm_login_find(&login))) {
        return false;
    }
    if (login.url[0] == '\0') {
        return cli_refuse("--send: there is no server; run joulemark login URL, or set JOULEMARK_URL");
    }
    if (store != NULL) {
        if (former->url[0] != '\0' && !cli_check(jm_outbox_readdress(store, former->url, login.url))) {
            return false;
        }
        jm_outbox_send(store, &login, JM_ON_REQUEST, &delivery);
    }
    if (delivery.sent > 0 || delivery.problem[0] == '\0') {
        cli_say("sent %zu run%s to %s", delivery.sent, delivery.sent == 1 ? "" : "s", login.url);
    }
    const bool is_sent = delivery.problem[0] == '\0' || cli_refuse("%s", delivery.problem);
    return tell_of_others(store, login.url) && is_sent;
}

/* A damaged login counts as none here: it must not keep the table from being read. */
static bool tell_of_unsent(struct jm_store *store) {
    struct jm_login login;
    const char *url = jm_login_find(&login) == JM_OK ? login.url : "";
    size_t unsent = 0;
    if (!cli_check(jm_outbox_count(store, url, NULL, &unsent))) {
        return false;
    }
    if (unsent > 0) {
        cli_say("%zu run%s not reached the server; joulemark runs --send tries again", unsent,
                unsent == 1 ? " has" : "s have");
    }
    tell_of_others(store, url);
    return true;
}

static bool show_table(struct runs_source source) {
    if (source.count == 0) {
        cli_say("no run has been tracked%s yet; add --track PROJECT to one",
                source.query.project != NULL ? " in that project" : "");
        return true;
    }
    source.query.latest = source.query.latest > 0 ? source.query.latest : USUAL_TABLE_ROWS;
    return runs_print_table(&source) && tell_of_unsent(source.store);
}

static bool read_former_address(const struct cli_args *args, struct jm_login *former) {
    if (!cli_has(args, "instead-of")) {
        return true;
    }
    if (!cli_has(args, "send")) {
        return cli_refuse("--instead-of goes with --send");
    }
    return jm_login_set_url(former, cli_value(args, "instead-of")) == JM_OK ||
           cli_refuse("--instead-of: %s", jm_last_error());
}

static bool prepare_files(const struct cli_args *args, struct cli_outfile *csv,
                          struct cli_outfile *codecarbon) {
    char store[PATH_MAX];
    if (cli_has(args, "json") + cli_has(args, "csv") + cli_has(args, "codecarbon") + cli_has(args, "send") >
        1) {
        return cli_refuse("give only one of --json, --csv, --codecarbon and --send");
    }
    if (cli_has(args, "send") && (args->operand_count > 0 || cli_has(args, "last"))) {
        return cli_refuse("--send sends all that waits, and takes no project and no --last");
    }
    return cli_outfile_prepare(csv, args, "csv") && cli_outfile_prepare(codecarbon, args, "codecarbon") &&
           (jm_store_path(store, sizeof store) != JM_OK || cli_outfile_spares(csv, store, "the run store"));
}

static int run(const struct cli_args *args) {
    struct runs_source source = {.query = {.project = args->operands[0]}};
    struct cli_outfile csv = {0}, codecarbon = {0};
    struct jm_login former = {0};
    if (!cli_positive_count(args, "last", &source.query.latest) || !prepare_files(args, &csv, &codecarbon) ||
        !read_former_address(args, &former)) {
        return CLI_EXIT_USAGE;
    }
    const jm_status opened = jm_store_open(NULL, JM_STORE_READ, &source.store);
    bool is_done =
        opened == JM_NOT_FOUND ||
        (cli_check(opened) && cli_check(jm_store_count(source.store, &source.query, &source.count)));
    if (is_done && cli_has(args, "send")) {
        is_done = send_outbox(source.store, &former);
    } else if (is_done && cli_has(args, "json")) {
        is_done = print_json(source);
    } else if (is_done && (csv.flag != NULL || codecarbon.flag != NULL)) {
        is_done = csv.flag != NULL ? export_csv(&source, &csv) : runs_export_codecarbon(&source, &codecarbon);
        if (is_done && source.count == 0) {
            cli_say("warning: there was no run to export; joulemark runs lists the projects");
        }
    } else if (is_done) {
        is_done = show_table(source);
    }
    jm_store_close(source.store);
    return is_done ? 0 : CLI_EXIT_FAILURE;
}

static const struct cli_flag flags[] = {
    {"last", "N", "Only the latest N runs (default: 50 in the table, else all)", NULL},
    {"json", NULL, "Print the runs as JSON, with their phases and steps", NULL},
    {"csv", "FILE", "Write one row for each run", NULL},
    {"codecarbon", "FILE", "Add the runs to CodeCarbon's emissions.csv, or start one", NULL},
    {"send", NULL, "Send the runs that have not reached the server yet", NULL},
    {"instead-of", "URL", "With --send: also those that wait for this wrong or former address", NULL},
    {0},
};

const struct cli_command cli_runs = {
    .name = "runs",
    .summary = "List or export the runs that --track has saved",
    .description = "Lists the runs in this machine's store, the oldest first: those of PROJECT, or all.",
    .operand_names = "[PROJECT]",
    .operands = CLI_OPTIONAL_OPERAND,
    .groups = (const struct cli_group[]){{"Options", flags}, {0}},
    .examples = (const char *const[]){"joulemark runs", "joulemark runs training --csv runs.csv",
                                      "joulemark runs --codecarbon emissions.csv", NULL},
    .main = run,
};
