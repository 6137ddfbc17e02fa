/* A process that undoes the command's changes when the command ends, however it does.
 *
 * It has a session of its own and another name, is nobody's child, blocks every signal and starts the driver
 * for itself. It learns of the command's end from a socket that closes.
 */
#ifndef JM_CONTROLS_GUARDIAN_H
#define JM_CONTROLS_GUARDIAN_H

#include "controls/undo.h"

struct guardian {
    struct undo_list *list;
    int socket;
};

/* There is one at a time. Each of these is false, with a message, on failure. */
bool guardian_start(struct guardian *guardian, char **process_argv);
bool guardian_await_ready(const struct guardian *guardian);
bool guardian_check(const struct guardian *guardian);

/* Has the guardian keep a copy of a descriptor, and so its lock, until it has done its work. */
bool guardian_hold(const struct guardian *guardian, int descriptor);

/* Waits a little for it to end. */
void guardian_dismiss(struct guardian *guardian);

#endif
