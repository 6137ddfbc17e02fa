/* Measures the two phases of a small job, and prints the energy of each.
 *
 *   cc phases.c $(pkg-config --cflags --libs joulemark) -o phases
 */
#include <joulemark.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 5, VALUES = 500000 };

static uint32_t values[VALUES];

static void generate(void) {
    static uint32_t state = 1;
    for (size_t i = 0; i < VALUES; i++) {
        state = state * 1664525U + 1013904223U;
        values[i] = state;
    }
}

static int compare(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static void sort(void) {
    qsort(values, VALUES, sizeof values[0], compare);
}

static void check(jm_status status) {
    if (status != JM_OK) {
        fprintf(stderr, "phases: %s\n", jm_last_error());
        exit(1);
    }
}

static jm_phase measure(jm_session *session, const char *name, void (*work)(void)) {
    jm_phase phase = 0;
    check(jm_phase_begin(session, name, &phase));
    work();
    check(jm_phase_end(session, phase, VALUES));
    return phase;
}

int main(void) {
    jm_options *options = jm_options_new();
    jm_session *session = NULL;
    /* Without this, a machine that has no meter gives JM_NO_METERS. */
    check(jm_options_set(options, "estimate", "fallback"));
    check(jm_session_open(options, &session));
    jm_options_free(options);

    jm_phase last = 0;
    for (int round = 0; round < ROUNDS; round++) {
        measure(session, "generate", generate);
        last = measure(session, "sort", sort);
    }

    jm_summary *summary = NULL;
    jm_result *result = NULL;
    check(jm_session_summary(session, &summary));
    check(jm_phase_result(session, last, &result));
    for (size_t row = 0; row < jm_summary_row_count(summary); row++) {
        printf("%-8s %.0f times: %.3g +- %.2g J in %.3g s, %s\n", jm_summary_name(summary, row),
               jm_summary_figure(summary, row, JM_COUNT), jm_summary_figure(summary, row, JM_TOTAL_ENERGY_J),
               jm_summary_figure(summary, row, JM_TOTAL_ENERGY_ERR_J),
               jm_summary_figure(summary, row, JM_TOTAL_DURATION_S), jm_result_source(result));
    }
    jm_result_free(result);
    jm_summary_free(summary);
    jm_session_free(session);
    return 0;
}
