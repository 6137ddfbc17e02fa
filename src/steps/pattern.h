/* The user's own regular expression for step lines. */
#ifndef JM_STEPS_PATTERN_H
#define JM_STEPS_PATTERN_H

#include "joulemark.h"

struct jm_pattern;

/* POSIX extended syntax, with \d, \s, \w, (?:...), named groups and a leading (?i) as in Python. */
jm_status jm_pattern_new(const char *source, struct jm_pattern **pattern);
void jm_pattern_free(struct jm_pattern *pattern);

/* The number in the first group, or -1. Colours are ignored. length is at most JM_LINE_HEAD. */
int64_t jm_pattern_step(const struct jm_pattern *pattern, const char *text, size_t length);

#endif
