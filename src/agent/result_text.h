/* A phase's result as JSON text, with no tree in between: building one costs more than all the rest of a
 * request. tests/agent/test_result_text.c holds it to jm_result_to_json(). */
#ifndef JM_AGENT_RESULT_TEXT_H
#define JM_AGENT_RESULT_TEXT_H

#include "session/json.h"
#include "session/result.h"

/* Its id comes first. False when memory is short. */
bool agent_add_result(jm_text *text, uint64_t serial, const struct jm_result *result);

#endif
