/* Matcha's JSON Lines and its summary line. Each record is a new reference, or NULL when memory is short. */
#ifndef JM_CLI_MATCHA_RECORDS_H
#define JM_CLI_MATCHA_RECORDS_H

#include <jansson.h>
#include <stdio.h>

#include "wrap/row.h"

struct matcha_run {
    const char *id;
    const json_t *status; /* of the session */
    json_t *labels;
    char **command;
    size_t interval_ms;
};

json_t *matcha_start_record(const struct matcha_run *run);

/* The row must have figures. */
json_t *matcha_step_record(const struct matcha_run *run, const struct wrap_row *row);

json_t *matcha_end_record(const struct matcha_run *run, const json_t *result, double steps);

void matcha_summary_line(FILE *out, const json_t *result);

/* A JSON string from any bytes. */
json_t *matcha_text(const char *bytes, size_t length);

#endif
