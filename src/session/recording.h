/* The lines of a recording, as docs/recording.md describes them. Each *_line gives NULL when memory is
 * short; each *_of_line is false for a line with a field that is missing or out of range. */
#ifndef JM_SESSION_RECORDING_H
#define JM_SESSION_RECORDING_H

#include <jansson.h>

#include "session/session.h"

#define JM_RECORDING_FORMAT "joulemark-recording"
enum { JM_RECORDING_VERSION = 1 };

json_t *jm_header_line(const struct jm_roster *roster, int64_t unix_offset_ns);
bool jm_header_of_line(json_t *line, struct jm_roster *roster, int64_t *unix_offset_ns);

/* name is for a begin, and lives as long as the line. */
json_t *jm_mark_line(const struct jm_mark *mark, const char *name);
bool jm_is_mark_type(const char *type);
bool jm_mark_of_line(json_t *line, struct jm_mark *mark, const char **name);

json_t *jm_reading_line(const struct jm_metered_reading *entry);
bool jm_reading_of_line(json_t *line, struct jm_metered_reading *entry);

#endif
