/* PDF reports. */
#include "server/answers.h"

static jm_status refuse(void) {
    return jm_fail(JM_NOT_FOUND,
                   "this server was built without PDF reports: install libhpdf-dev and build again");
}

jm_status answer_project_pdf(struct call *call) {
    (void)call;
    return refuse();
}

jm_status answer_run_pdf(struct call *call) {
    (void)call;
    return refuse();
}
