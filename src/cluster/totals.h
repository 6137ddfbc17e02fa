/* The fields of a result that follow from its meters, and its warnings. */
#ifndef JM_CLUSTER_TOTALS_H
#define JM_CLUSTER_TOTALS_H

#include "base/error.h"
#include "cluster/cover.h"

/* It starts zeroed. */
struct cluster_totals {
    struct cluster_amount all;
    double gpu_j, cpu_j, co2_g, cost;
    size_t readings, machine_readings;
    bool has_gpu, has_cpu, has_measured, has_estimated;
};

/* Adds so much of one of a part's readings. */
void cluster_totals_add(struct cluster_totals *totals, const struct cluster_part *part,
                        const struct cluster_reading *reading, struct cluster_amount amount);

/* Sets energy_j, its bar and parts, avg_w, source, co2_g and cost, and whole_machine where that is the total.
 * The result must have its duration_s. */
void cluster_totals_store(const struct cluster_totals *totals, json_t *result);

/* null for NAN. */
void cluster_set_figure(json_t *object, const char *key, double figure);

/* A meter's energy_j and energy_err_j. */
void cluster_set_amount(json_t *object, struct cluster_amount amount);

void cluster_warn(json_t *result, const char *code, const char *format, ...) JM_PRINTF(3, 4);
void cluster_drop_warning(json_t *result, const char *code);

#endif
