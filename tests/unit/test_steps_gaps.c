/* Gaps between step lines. For each marker: the steps it closes, "^" if it only opens a window, "_" for a
 * pause, or "." */
#include "steps/gaps.h"
#include "steps/scanner.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

struct count {
    struct jm_gaps gaps;
    char story[256];
};

static void tell(void *context, const struct jm_scan_event *event) {
    struct count *count = context;
    const struct jm_progress progress = jm_gaps_add(&count->gaps, &event->marker);
    char *end = count->story + strlen(count->story);
    if (progress.advance == JM_ADVANCE_STEPS) {
        snprintf(end, 32, "%" PRId64 "%s ", progress.steps, progress.leap ? "?" : "");
    } else {
        snprintf(end, 32, "%s ",
                 progress.advance == JM_ADVANCE_OPEN    ? "^"
                 : progress.advance == JM_ADVANCE_PAUSE ? "_"
                                                        : ".");
    }
}

static void assert_gaps(const char *log, const char *expected) {
    struct count count = {0};
    struct jm_scanner *scanner = jm_scanner_new(NULL, tell, &count);
    jm_scanner_feed(scanner, 0, log, strlen(log));
    jm_scanner_free(scanner);
    assert_string_equal(count.story, expected);
}

#define BAR(count) "Epoch 0: 9%|#| " count " [00:01<00:09]\n"

static void ranks_that_print_one_step_make_one_window(void **state) {
    (void)state;
    assert_gaps("step 1\nstep 1\nstep 2\nstep 2\nstep 3\nstep 2\nstep 3\nstep 4\n", "^ . 1 . 1 . . 1 ");
    assert_gaps("0: step 1\n0: step 2\n1: step 1\n1: step 2\n1: step 3\n0: step 3\n", "^ 1 . . 1 . ");
    assert_gaps("epoch 1 step 1\nepoch 1 step 2\nepoch 2 step 1\nepoch 1 step 2\nepoch 2 step 2\n",
                "^ 1 1 . 1 ");
}

static void an_epoch_restart_counts_what_was_left(void **state) {
    (void)state;
    assert_gaps("[80/118]\n[100/118]\n[20/118]\n[40/118]\n", "^ 20 38 20 ");
    assert_gaps("step 0/3\nstep 1/3\nstep 2/3\nstep 0/3\nstep 1/3\n", "^ 1 1 1 1 ");
    assert_gaps("step 1\nstep 2\nstep 3\nstep 1\nstep 2\nstep 3\nstep 1\n", "^ 1 1 1 1 1 1 ");
    assert_gaps("Epoch 1/9\n50/50 - 2s - loss: 0.4\nEpoch 2/9\n50/50 - 2s - loss: 0.3\n", "^ 50 ");
    assert_gaps(BAR("1/2") BAR("2/2") BAR("0/2") BAR("1/2"), "^ 1 _ 1 ");
    assert_gaps(BAR("1/9") BAR("2/9") BAR("0/9") BAR("1/9"), "^ 1 ^ 1 ");
    assert_gaps(BAR("1/2") BAR("2/2") "Epoch 1: 9%|#| 2/2 [00:01<00:09]\n", "^ 1 . ");
}

static void steps_that_the_log_does_not_show_are_not_guessed(void **state) {
    (void)state;
    assert_gaps("step 10\nstep 20\nstep 30\nstep 10\nstep 20\n", "^ 10 10 ^ 10 ");
    assert_gaps("step 500/90000\nstep 501/90000\nstep 400/90000\nstep 401/90000\n", "^ 1 ^ 1 ");
    assert_gaps("step 1\nstep 2\nResuming from step 50\nstep 51\nstep 52\n", "^ 1 . ^ 1 ");
    assert_gaps("step 1\nstep 2\nstep 5001\nstep 5002\n", "^ 1 4999? 1 ");
    assert_gaps(BAR("0/9000") BAR("5001/9000"), "^ 5001? ");
}

static void warmup_opens_the_first_window(void **state) {
    (void)state;
    assert_gaps("warmup_step:19/20\nwarmup_step:20/20\nstep:1/900\nstep:2/900\n", "^ ^ 1 1 ");
    assert_gaps("warmup_step:20/20\nstep:200/900\n", "^ 200 ");
    assert_gaps("warmup_step:20/20\nstep:21/900\n", "^ 1 ");
    assert_gaps("warmup_step:20/20\nstep:70001\n", "^ ^ ");
}

static void windows_follow_the_finer_of_two_counters(void **state) {
    (void)state;
    assert_gaps(BAR("1/9") BAR("2/9") "step 500 loss 1.0\n" BAR("3/9") BAR("4/9") "step 502 loss 1.0\n",
                "^ 1 . 1 1 . ");
    assert_gaps("step 7 loss 1.0\n" BAR("1/9") BAR("2/9") BAR("3/9"), "^ . ^ 1 ");
    assert_gaps("step 1\niter 2\n[3/9]\niteration 4\n", "^ 1 1 1 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_print_one_step_make_one_window),
        cmocka_unit_test(an_epoch_restart_counts_what_was_left),
        cmocka_unit_test(steps_that_the_log_does_not_show_are_not_guessed),
        cmocka_unit_test(warmup_opens_the_first_window),
        cmocka_unit_test(windows_follow_the_finer_of_two_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
