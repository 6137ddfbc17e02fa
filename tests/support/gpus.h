/* Searches a simulated machine for GPUs. */
#ifndef JM_TESTS_GPUS_H
#define JM_TESTS_GPUS_H

#include "sim/sim.h"
#include "support/scratch.h"

#define gpu_test(test) cmocka_unit_test_teardown(test, gpus_close)
int gpus_close(void **state);

extern struct sim *gpus_machine;
extern struct jm_found gpus_found;

/* Replaces the machine, and unsets CUDA's variables. */
void gpus_create(const char *settings);
void gpus_set(const char *settings);

/* Replaces gpus_found. */
jm_status gpus_find(enum jm_gpu_numbering numbering, const char *list);

#endif
