/* PDF reports. */
#include "report/fields.h"
#include "server/answers.h"
#include "server/catalog.h"

#ifdef JM_HAS_PAPER
#include "paper/paper.h"

/* Of the run, or where that is NULL of the query's project. */
static jm_status give_report(struct call *call, json_t *run) {
    const char *name = run != NULL ? report_text(run, "name") : call_value(call, "project");
    struct paper_document *document = NULL;
    struct paper_file file = {0};
    jm_status status = run != NULL ? paper_of_run(run, &document)
                                   : paper_of_project(call->store, call->owner, name, &document);
    status = status == JM_OK ? paper_render(document, PAPER_PDF, &file) : status;
    status = status == JM_OK ? call_begin_file(call, "application/pdf", name, " energy report.pdf") : status;
    if (status == JM_OK) {
        fwrite(file.bytes, 1, file.length, call->file.stream);
    }
    free(file.bytes);
    paper_document_free(document);
    return status;
}
#else
static jm_status give_report(struct call *call, json_t *run) {
    (void)call;
    (void)run;
    return jm_fail(JM_NOT_FOUND,
                   "this server was built without PDF reports: install libhpdf-dev and build again");
}
#endif

jm_status answer_project_pdf(struct call *call) {
    int64_t project = 0;
    const jm_status status = catalog_project(call, &project);
    return status == JM_OK ? give_report(call, NULL) : status;
}

jm_status answer_run_pdf(struct call *call) {
    json_t *run = NULL;
    jm_status status = catalog_run(call, &run);
    status = status == JM_OK ? give_report(call, run) : status;
    json_decref(run);
    return status;
}
