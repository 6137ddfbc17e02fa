/* Small additions to Jansson. Like its own functions, they give NULL when memory is short. */
#ifndef JM_SESSION_JSON_H
#define JM_SESSION_JSON_H

#include <jansson.h>

#include "meters/meter.h"
#include "timeline/tally.h"

/* null for NAN. */
json_t *jm_json_number(double value);

/* Bytes that are not UTF-8 become '?'. */
json_t *jm_json_text(const char *text);
json_t *jm_json_text_or_null(const char *text);

/* Takes the value over, and stores its text for the caller of the API. */
jm_status jm_json_hand_over(json_t *value, char **json);

/* Ends in a NUL, which is not counted, once anything has been added. */
typedef JM_ARRAY(char) jm_text;

/* These two are false when memory is short. The second takes the value over. */
bool jm_text_add(jm_text *text, const char *more);
bool jm_text_add_json(jm_text *text, json_t *value);

/* null without a reading. */
json_t *jm_health_json(const struct jm_health_tally *health);
json_t *jm_throttle_json(int throttle);

const char *jm_kind_word(enum jm_meter_kind kind);
const char *jm_method_word(enum jm_method method); /* NULL for none */

#endif
