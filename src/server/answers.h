/* What the routes answer, each for call->owner alone. docs/server.md describes them. */
#ifndef JM_SERVER_ANSWERS_H
#define JM_SERVER_ANSWERS_H

#include "server/call.h"

jm_status answer_upload(struct call *call);
jm_status answer_projects(struct call *call);
jm_status answer_project(struct call *call);
jm_status answer_names(struct call *call);
jm_status answer_runs(struct call *call);
jm_status answer_run(struct call *call);
jm_status answer_compare(struct call *call);

jm_status answer_runs_csv(struct call *call);
jm_status answer_phases_csv(struct call *call);
jm_status answer_steps_csv(struct call *call);
jm_status answer_project_pdf(struct call *call);
jm_status answer_run_pdf(struct call *call);

#endif
