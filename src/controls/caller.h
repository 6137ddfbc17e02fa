/* The user who typed sudo. Only the GPU controls need root, so commands and new files stay that user's.
 *
 * Without sudo, or until controls_caller_find() is called, all of this does nothing.
 */
#ifndef JM_CONTROLS_CALLER_H
#define JM_CONTROLS_CALLER_H

#include "cli/child.h"

/* False, with a message, if sudo's variables make no sense. */
bool controls_caller_find(void);

/* Makes a child run with the caller's ids, groups, HOME, USER and LOGNAME. It replaces the setup's last_step,
 * and still runs the one that was there; it starts from the setup's environment, or from ours. The setup is
 * good until the next call. False, with a message, when memory is short. */
bool controls_caller_adopt(struct cli_child_setup *setup);

/* Call it before a file or folder is written. If it does not exist yet, controls_caller_hand_over() gives it
 * to the caller, with the folders that were made for it. "" and "-" are passed over. */
void controls_caller_expect(const char *path);

void controls_caller_hand_over(void);

#endif
