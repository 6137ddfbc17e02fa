/* A command's profile under way. A function that returns false has said why, unless a signal came. */
#ifndef JM_CLI_PROFILE_H
#define JM_CLI_PROFILE_H

#include "cli/runner.h"

struct profile {
    struct cli_runner runner; /* its measurement holds the program, its name, --out and --json */
    bool is_adaptive;
    json_t *request; /* for jm_profile_json(); it gathers the trials */
    json_t *reply;   /* the latest, or NULL */
    JM_ARRAY(jm_phase) windows;
    size_t read_count; /* of the windows; the trials of later ones have no figures yet */
    json_t *warnings;  /* {sentence: code} */
    int64_t started_ns;
};

/* Puts the request to the library, and keeps its reply. */
bool profile_ask(struct profile *profile);

/* Times the command, and follows the plan. After a failure the reply holds the trials so far. */
bool profile_run_all(struct profile *profile);

/* Keeps the warnings of a result or a reply, each once. */
bool profile_keep_warnings(struct profile *profile, const json_t *source);

void profile_announce(const struct profile *profile);

/* The tables and the JSON. Without a finished trial, it leaves files alone. */
bool profile_report(struct profile *profile, bool is_complete);

#endif
