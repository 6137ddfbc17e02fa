/* joulemark report. */
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/library.h"
#include "cli/outfile.h"
#include "paper/paper.h"
#include "tracking/run.h"
#include "tracking/sql.h"

#define RUNS_OF_PROJECT                                                                                      \
    "SELECT uid FROM runs WHERE project = (SELECT id FROM projects WHERE owner = ?1 AND name = ?2)"
#define LATEST " ORDER BY started_at DESC, id DESC LIMIT 1"

struct request {
    const char *project, *owner, *run;
    struct cli_outfile pdf, markdown;
};

static bool prepare_files(struct request *request, const struct cli_args *args, const char *store_path) {
    const struct cli_outfile *const files[] = {&request->pdf, &request->markdown};
    if (!cli_outfile_prepare(&request->pdf, args, "pdf") ||
        !cli_outfile_prepare(&request->markdown, args, "markdown") ||
        !cli_outfiles_differ(files, JM_COUNT_OF(files))) {
        return false;
    }
    if (cli_outfile_is_stdout(&request->pdf) && isatty(STDOUT_FILENO)) {
        return cli_refuse("--pdf: a terminal cannot show a PDF; name a file");
    }
    return cli_outfile_spares(&request->pdf, store_path, "the run store") &&
           cli_outfile_spares(&request->markdown, store_path, "the run store");
}

/* False, with a message that names the likeliest cure. */
static bool has_project(struct jm_store *store, const struct request *request) {
    sqlite3_stmt *row = NULL;
    const jm_status status = jm_sql_row(
        store, &row,
        "SELECT owner, name FROM projects WHERE name = ?2 OR (owner = ?1 AND name = ?2 COLLATE NOCASE)"
        " ORDER BY name != ?2, owner != ?1",
        "tt", request->owner, request->project);
    bool found = false;
    if (status == JM_NOT_FOUND) {
        cli_say("there is no project '%s'; `joulemark runs` lists those there are", request->project);
    } else if (cli_check(status)) {
        const char *owner = (const char *)sqlite3_column_text(row, 0);
        const char *name = (const char *)sqlite3_column_text(row, 1);
        if (strcmp(name, request->project) != 0) {
            cli_say("there is no project '%s'; did you mean '%s'?", request->project, name);
        } else if (strcmp(owner, request->owner) == 0) {
            found = true;
        } else if (owner[0] == '\0') {
            cli_say("the project '%s' was tracked on this machine; leave out --owner", name);
        } else {
            cli_say("the project '%s' was uploaded by '%s'; name them with --owner", name, owner);
        }
    }
    sqlite3_finalize(row);
    return found;
}

/* A name beats the word "last", and both beat the start of an id. */
static jm_status find_run(struct jm_store *store, const struct request *request, json_t **run) {
    static const char *const queries[] = {RUNS_OF_PROJECT " AND name = ?3" LATEST,
                                          RUNS_OF_PROJECT " AND ?3 = 'last'" LATEST,
                                          RUNS_OF_PROJECT " AND ?3 != '' AND instr(uid, ?3) = 1"};
    jm_status status = JM_NOT_FOUND;
    char id[JM_LONGEST_RUN_NAME + 1] = "";
    for (size_t i = 0; i < JM_COUNT_OF(queries) && status == JM_NOT_FOUND; i++) {
        sqlite3_stmt *row = NULL;
        status = jm_sql_row(store, &row, queries[i], "ttt", request->owner, request->project, request->run);
        if (status == JM_OK) {
            jm_copy_text(id, sizeof id, (const char *)sqlite3_column_text(row, 0));
            if (sqlite3_step(row) == SQLITE_ROW) {
                status =
                    jm_fail(JM_INVALID, "--run: several ids start with '%s'; give more of it", request->run);
            }
        }
        sqlite3_finalize(row);
    }
    if (status == JM_NOT_FOUND) {
        return jm_fail(status,
                       "--run: '%s' has no run with the name or id '%s'; `joulemark runs` lists its runs",
                       request->project, request->run);
    }
    return status == JM_OK ? jm_store_get(store, request->owner, id, run) : status;
}

static struct paper_document *read_document(const char *store_path, const struct request *request) {
    struct jm_store *store = NULL;
    struct paper_document *document = NULL;
    json_t *run = NULL;
    const jm_status status = jm_store_open(store_path, JM_STORE_READ, &store);
    if (status == JM_NOT_FOUND) {
        cli_say("there is no project '%s', nor any other: keep runs with `joulemark run --track PROJECT`",
                request->project);
    } else if (cli_check(status) && has_project(store, request)) {
        if (request->run == NULL) {
            cli_check(paper_of_project(store, request->owner, request->project, &document));
        } else if (cli_check(find_run(store, request, &run))) {
            cli_check(paper_of_run(run, &document));
        }
    }
    json_decref(run);
    jm_store_close(store);
    return document;
}

/* A NULL file is stdout. */
static bool deliver(const struct paper_document *document, enum paper_format format,
                    const struct cli_outfile *to) {
    struct paper_file file;
    if (to != NULL && to->flag == NULL) {
        return true;
    }
    if (!cli_check(paper_render(document, format, &file))) {
        return false;
    }
    const bool written =
        to != NULL ? cli_outfile_write(to, file.bytes, file.length) : cli_print(file.bytes, file.length);
    if (written && file.undrawn > 0) {
        cli_say(
            "warning: the PDF shows a box for characters that no font here has, though they can be copied; "
            "install Fontconfig and a font for them, such as fonts-noto-cjk");
    }
    free(file.bytes);
    return written;
}

int paper_report_main(const struct cli_args *args) {
    const char *owner = cli_value(args, "owner");
    struct request request = {.project = args->operands[0],
                              .owner = owner != NULL ? owner : JM_LOCAL_OWNER,
                              .run = cli_value(args, "run")};
    char store_path[PATH_MAX];
    if (!cli_check(jm_store_path(store_path, sizeof store_path)) ||
        !prepare_files(&request, args, store_path)) {
        return CLI_EXIT_FAILURE;
    }
    struct paper_document *document = read_document(store_path, &request);
    if (document == NULL) {
        return CLI_EXIT_FAILURE;
    }
    bool done = deliver(document, PAPER_PDF, &request.pdf);
    done = deliver(document, PAPER_MARKDOWN, &request.markdown) && done;
    if (request.pdf.flag == NULL && request.markdown.flag == NULL) {
        done = deliver(document, PAPER_TEXT, NULL);
    }
    paper_document_free(document);
    return done ? 0 : CLI_EXIT_FAILURE;
}
