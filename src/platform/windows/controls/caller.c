/* There is no sudo whose caller could differ from us. */
#include "controls/caller.h"

bool controls_caller_find(void) {
    return true;
}

bool controls_caller_adopt(struct cli_child_setup *setup) {
    (void)setup;
    return true;
}

void controls_caller_expect(const char *path) {
    (void)path;
}

void controls_caller_hand_over(void) {
}
