/* A temporary folder that stands in for /sys, /proc and the home folder, and checks on what meters find. */
#ifndef JM_TESTS_SCRATCH_H
#define JM_TESTS_SCRATCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/error.h"
#include "meters/meter.h"

/* JOULEMARK_SYSFS and JOULEMARK_HOME name the folder during such a test. JOULEMARK_PROCFS is unset. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_open, scratch_close)
int scratch_open(void **state);
int scratch_close(void **state);

/* Valid until this thread's next call of any function here. */
const char *scratch_path(const char *format, ...) JM_PRINTF(1, 2);

/* Replaces the file in one step, and makes the folders above it. */
void scratch_write(const char *text, const char *name_format, ...) JM_PRINTF(2, 3);
void scratch_link(const char *target, const char *name);

/* Gives up root's rights, if the test has them, until the test ends. */
void scratch_drop_root(void);

/* Skips the test where the shared data is absent. */
FILE *open_shared_data(const char *name);

void expect_text_has(const char *text, const char *part);

/* expected lists the meters' names with ", " between, those not counted in square brackets. */
void expect_meters(const struct jm_found *found, const char *expected);

/* expected lists the codes likewise, each with its weight: "absent:no_rapl, warning:x, unmeasured:y". */
void expect_notices(const struct jm_found *found, const char *expected);

uint64_t read_counter_uj(struct jm_meter *meter);

#endif
