/* The command's side of joulemark.h: flags become options, and JSON text becomes objects. */
#ifndef JM_CLI_LIBRARY_H
#define JM_CLI_LIBRARY_H

#include <jansson.h>

#include "cli/command.h"
#include "joulemark.h"

/* --gpus and --devices; --country, --co2-per-kwh, --price-per-kwh and --pue. */
extern const struct cli_flag cli_device_flags[], cli_tariff_flags[];

/* Says what the library's error was, unless status is JM_OK. */
bool cli_check(jm_status status);

/* Options from every given flag that has an `option`. NULL, with a message, for a bad value. */
jm_options *cli_options(const struct cli_args *args);

/* Each gives a new reference, or NULL with a message. */
json_t *cli_status(jm_session *session);
json_t *cli_trace(jm_session *session);
json_t *cli_result(jm_session *session, jm_phase phase);
json_t *cli_checkup(const jm_options *options);

/* JSON and a newline: on one line, or indented. The caller frees it. NULL comes with a message. */
char *cli_json_text(const json_t *json, bool indented);

/* One line of JSON on stdout. */
bool cli_print_json(const json_t *json);

/* Prints the "warnings" of a status or result, but for those that `known` (or NULL) has too. Returns how many
 * it printed. */
size_t cli_warn(const json_t *source, const json_t *known);

#endif
