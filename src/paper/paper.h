/* Energy reports of a project or of one run. Nothing here prints, and any thread may call it. */
#ifndef JM_PAPER_PAPER_H
#define JM_PAPER_PAPER_H

#include "cli/command.h"
#include "tracking/store.h"

enum paper_format { PAPER_PDF, PAPER_MARKDOWN, PAPER_TEXT };

struct paper_file {
    char *bytes; /* the caller frees them */
    size_t length;
    size_t undrawn; /* characters that a PDF shows as boxes, for want of a font */
};

struct paper_document;

/* These give a report's content, or a failure with jm_last_error(). The first reads each run of the project
 * once, and gives JM_NOT_FOUND if there is none. The second takes what jm_store_get() gives. */
jm_status paper_of_project(struct jm_store *store, const char *owner, const char *project,
                           struct paper_document **document);
jm_status paper_of_run(json_t *run, struct paper_document **document);

jm_status paper_render(const struct paper_document *document, enum paper_format format,
                       struct paper_file *file);

/* NULL is allowed. */
void paper_document_free(struct paper_document *document);

/* The work of `joulemark report`. */
int paper_report_main(const struct cli_args *args);

#endif
