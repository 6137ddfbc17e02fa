/* No meter here needs an administrator. */
#include "cli/password.h"

void cli_ask_for_password(void) {
}

bool cli_keep_from_root(const json_t *status, struct cli_child_setup *setup) {
    (void)status;
    (void)setup;
    return true;
}
