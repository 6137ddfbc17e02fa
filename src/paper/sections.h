/* The parts that the reports of a project and of a run have in common. */
#ifndef JM_PAPER_SECTIONS_H
#define JM_PAPER_SECTIONS_H

#include "paper/amounts.h"
#include "paper/digest.h"
#include "paper/document.h"

enum { PAPER_MOST_BARS = 14, PAPER_MOST_ROWS = 200, PAPER_MOST_POINTS = 150 };

void paper_amount(struct paper_document *document, struct amount amount);

/* "a, b, c and 5 more". */
const char *paper_list(struct paper_document *document, const struct digest_groups *groups);

/* Says what a table of the first `shown` groups leaves out, if anything. */
void paper_note_rest(struct paper_document *document, const struct digest_groups *groups, size_t shown,
                     const char *noun);

struct paper_mark paper_mark_of(double energy_j, double err_j, double share);

/* The totals, and right under them whatever a reader must know before quoting them. */
void paper_headline(struct paper_document *document, const struct digest *digest);

/* With a run's `summary`, also each phase's median and spread. */
void paper_phases(struct paper_document *document, const struct digest *digest, const json_t *summary);
void paper_devices(struct paper_document *document, const struct digest *digest);

/* Attribution, coverage, warnings and method. */
void paper_provenance(struct paper_document *document, const struct digest *digest);

void paper_project_body(struct paper_document *document, const struct digest *digest);
void paper_run_body(struct paper_document *document, const struct digest *digest, const json_t *run);

#endif
