#include "paper/paper.h"

#include "cli/console.h"
#include "paper/pdf.h"
#include "paper/plain.h"
#include "paper/sections.h"
#include "report/fields.h"

/* With a run, its report; else the project's. */
static void fill(struct paper_document *document, const struct digest *digest, const char *project,
                 const json_t *run) {
    const struct amount first = amount_date(digest->first_at), last = amount_date(digest->last_at);
    document->kind = "Energy report";
    document->title = paper_text(document, "%s", run != NULL ? report_text(run, "name") : project);
    if (run != NULL) {
        document->subtitle =
            paper_text(document, "One run of the project %s, started %s UTC", project, first.text);
    } else {
        const bool differ = strcmp(first.text, last.text) != 0;
        document->subtitle = paper_text(document, "A project of %s, %s%s%s UTC",
                                        amount_count((double)digest->points.count, "run").text, first.text,
                                        differ ? " to " : "", differ ? last.text : "");
    }
    paper_headline(document, digest);
    if (run != NULL) {
        paper_run_body(document, digest, run);
    } else {
        paper_project_body(document, digest);
    }
    paper_provenance(document, digest);
}

/* Frees the digest. */
static jm_status compose(struct digest *digest, const char *project, const json_t *run,
                         struct paper_document **document) {
    *document = digest->is_incomplete ? NULL : calloc(1, sizeof **document);
    if (*document != NULL) {
        digest_finish(digest);
        fill(*document, digest, project, run);
    }
    digest_free(digest);
    if (*document == NULL || (*document)->is_incomplete) {
        paper_document_free(*document);
        *document = NULL;
        return jm_fail_memory();
    }
    return JM_OK;
}

jm_status paper_of_project(struct jm_store *store, const char *owner, const char *project,
                           struct paper_document **document) {
    const struct jm_store_query query = {.owner = owner, .project = project, .with_details = true};
    struct digest digest = {0};
    *document = NULL;
    const jm_status status = jm_store_visit(store, &query, digest_add, &digest);
    if (status != JM_OK || (digest.points.count == 0 && !digest.is_incomplete)) {
        digest_free(&digest);
        return status != JM_OK ? status : jm_fail(JM_NOT_FOUND, "there is no project '%s'", project);
    }
    return compose(&digest, project, NULL, document);
}

jm_status paper_of_run(json_t *run, struct paper_document **document) {
    struct digest digest = {0};
    digest_add(&digest, run);
    return compose(&digest, report_text(run, "project"), run, document);
}

jm_status paper_render(const struct paper_document *document, enum paper_format format,
                       struct paper_file *file) {
    *file = (struct paper_file){0};
    FILE *out = open_memstream(&file->bytes, &file->length);
    if (out == NULL) {
        return jm_fail_memory();
    }
    jm_status status = JM_OK;
    if (format == PAPER_PDF) {
        status = paper_write_pdf(out, document, &file->undrawn);
    } else if (format == PAPER_MARKDOWN) {
        paper_write_markdown(out, document);
    } else if (!paper_write_text(out, document, cli_table_width())) {
        status = jm_fail_memory();
    }
    const bool was_written = !ferror(out);
    if ((fclose(out) != 0 || !was_written) && status == JM_OK) {
        status = jm_fail_memory();
    }
    if (status != JM_OK) {
        free(file->bytes);
        *file = (struct paper_file){0};
    }
    return status;
}
