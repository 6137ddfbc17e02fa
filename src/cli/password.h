/* On a Mac the meter needs root, and nothing else does. Without powermetrics, neither call does anything. */
#ifndef JM_CLI_PASSWORD_H
#define JM_CLI_PASSWORD_H

#include <jansson.h>

#include "cli/child.h"

/* Has sudo ask for the password, if powermetrics will not start without it. Call it before a session opens,
 * since the library never asks. If that fails, the session says what goes unmeasured. */
void cli_ask_for_password(void);

/* Under sudo, makes the command run as sudo's caller, if the session's status has a meter of powermetrics.
 * False comes with a message. */
bool cli_keep_from_root(const json_t *status, struct cli_child_setup *setup);

#endif
