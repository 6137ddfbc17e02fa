/* Reads the library's JSON, where any field may be null or absent. */
#ifndef JM_REPORT_FIELDS_H
#define JM_REPORT_FIELDS_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* NAN unless it is a number. */
static inline double report_number_of(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* "" unless it is a string. */
static inline const char *report_text_of(const json_t *value) {
    const char *text = json_string_value(value);
    return text != NULL ? text : "";
}

static inline double report_number(const json_t *object, const char *key) {
    return report_number_of(json_object_get(object, key));
}

static inline const char *report_text(const json_t *object, const char *key) {
    return report_text_of(json_object_get(object, key));
}

static inline bool report_text_is(const json_t *object, const char *key, const char *text) {
    return strcmp(report_text(object, key), text) == 0;
}

static inline bool report_is_true(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline bool report_is_false(const json_t *object, const char *key) {
    return json_is_false(json_object_get(object, key));
}

static inline bool report_is_estimate(const json_t *meter) {
    return report_text_is(meter, "method", "estimate");
}

#endif
