/* What jm_doctor_json() found, for people. */
#ifndef JM_REPORT_CHECKUP_H
#define JM_REPORT_CHECKUP_H

#include <jansson.h>
#include <stdio.h>

void report_checkup(FILE *out, const json_t *checkup, size_t width);

#endif
