/* Puts into sentences what went wrong with a figure. */
#ifndef JM_SESSION_WARNINGS_H
#define JM_SESSION_WARNINGS_H

#include <jansson.h>

#include "base/error.h"
#include "session/session.h"

struct jm_warning {
    char code[32];
    char text[736];
};

typedef JM_ARRAY(struct jm_warning) jm_warnings;

/* Each is false when memory is short. */
bool jm_warn(jm_warnings *warnings, const char *code, const char *format, ...) JM_PRINTF(3, 4);

bool jm_warn_of_notice(jm_warnings *warnings, const struct jm_notice *notice);

/* What holds for every figure of the session: devices that cannot be read, and an estimate. */
bool jm_warn_of_session(jm_warnings *warnings, const struct jm_session *session);

bool jm_warn_of_meter(jm_warnings *warnings, const struct jm_session *session, size_t meter,
                      const struct jm_tally *tally);

/* Sets "warnings" and "warning_codes". Takes the object over, and returns it. */
json_t *jm_with_warnings(json_t *object, const jm_warnings *warnings);

/* Why each missing kind of meter is missing, on one line. */
void jm_list_reasons(const struct jm_roster *roster, bool with_cures, char *text, size_t size);

/* "measured", "estimated" or "mixed". */
const char *jm_source_word(bool has_measured, bool has_estimated);

#endif
