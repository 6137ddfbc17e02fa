/* The line that ends a measurement. */
#ifndef JM_REPORT_SUMMARY_H
#define JM_REPORT_SUMMARY_H

#include <jansson.h>
#include <stdio.h>

/* "NVIDIA H100 80GB HBM3" from "GPU 0 NVIDIA H100 80GB HBM3". */
const char *report_gpu_model(const char *device_name);

/* How much of a result's energy is an estimate, from 0 to 1. */
double report_estimated_share(const json_t *result);

/* "joulemark_energy gpus:... total:...", with its newline. */
void report_summary_line(FILE *out, const json_t *result);

#endif
