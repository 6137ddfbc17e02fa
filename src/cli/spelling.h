/* Finds the word that someone meant to type. */
#ifndef JM_CLI_SPELLING_H
#define JM_CLI_SPELLING_H

#include <stddef.h>

struct cli_guess {
    const char *typed;
    const char *best; /* NULL while nothing is near */
    size_t distance;
};

void cli_guess_consider(struct cli_guess *guess, const char *candidate);

#endif
