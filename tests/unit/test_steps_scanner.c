/* Redraws, long lines and the user's own pattern. */
#include "steps/scanner.h"

#include "base/array.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define STORY_SIZE 256

/* "2:7" is step 7 on line 2, and "$" the end of a line that held a step. */
static void tell(void *story, const struct jm_scan_event *event) {
    char *end = (char *)story + strlen(story);
    if (event->marker.kind == JM_MARKER_STEP) {
        end += snprintf(end, 48, "%" PRIu64 ":%" PRId64, event->line, event->marker.step);
    }
    snprintf(end, 4, "%s ", event->ends_line ? "$" : "");
}

static void assert_story(const char *pattern_source, const char *const *feeds, const char *expected) {
    char story[STORY_SIZE] = "";
    struct jm_pattern *pattern = NULL;
    assert_true(pattern_source == NULL || jm_pattern_new(pattern_source, &pattern) == JM_OK);
    struct jm_scanner *scanner = jm_scanner_new(pattern, tell, story);
    for (; *feeds != NULL; feeds++) {
        jm_scanner_feed(scanner, 1, *feeds, strlen(*feeds));
    }
    jm_scanner_finish(scanner, 1);
    jm_scanner_free(scanner);
    jm_pattern_free(pattern);
    assert_string_equal(story, expected);
}

#define FEEDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define BAR(count) "\r 9%|#| " #count "/90 [00:01<00:09]"

static void a_redraw_counts_as_soon_as_it_is_drawn(void **state) {
    (void)state;
    assert_story(NULL, FEEDS(BAR(1), BAR(1), BAR(2), "\n"), "1:1 1:2 $ ");
    assert_story(NULL, FEEDS("\rstep 9", "\rstep 10", "\rstep 11", "\n"), "1:10 1:11 $ ");
}

static void of_redraws_that_arrive_together_the_last_counts(void **state) {
    (void)state;
    assert_story(NULL, FEEDS(BAR(1) BAR(2) BAR(3) "\n" BAR(3) "\n"), "1:3$ 2:3$ ");
}

static void a_number_cut_in_two_is_read_whole(void **state) {
    (void)state;
    assert_story(NULL, FEEDS("step 1", "23 loss 1\r", "\nstep 124"), "1:123 $ 2:124$ ");
    assert_story(NULL, FEEDS("\rstep 122 ok", "\rstep 1", "23 ok"), "1:122 1:123 $ ");
}

static void a_long_line_is_judged_by_its_head(void **state) {
    (void)state;
    static char filler[100001];
    memset(filler, ' ', sizeof filler - 1);
    assert_story(NULL, FEEDS("step 1 loss 0.5", filler, "step 2\n", filler, "step 3\nstep 4\n"),
                 "1:1$ 3:4$ ");
}

static void a_pattern_replaces_the_rules(void **state) {
    (void)state;
    assert_story("round (\\d+)", FEEDS("step 1\nround \033[1m2\033[0m val_loss 3\nround x\n"), "2:2$ ");
    static const char *const same[] = {
        "(?:gen|round)\\s*#([0-9]+)",
        "(?i)ROUND\\W+(?P<n>[\\d,]+)",
        "\\bround #(\\S+) \\[(ok)\\]$",
        "[\\w\\-\\]]+ #([[:digit:],]+)",
        "^\\D*([\\d,]+)",
    };
    for (size_t i = 0; i < JM_COUNT_OF(same); i++) {
        assert_story(same[i], FEEDS("a round #1200 [ok]\n"), "1:1200$ ");
    }
}

static void a_pattern_that_cannot_work_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"round \\d+", "group"},
        {"(?:a)", "group"},
        {"", "group"},
        {"(\\d+", "not a regular"},
        {"([0-9", "not a regular"},
        {"(a)\\", "not a regular"},
        {".*?(\\d+)", "lazy"},
        {"(?<=a)(\\d+)", "look-around"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        struct jm_pattern *pattern = NULL;
        assert_int_equal(jm_pattern_new(cases[i][0], &pattern), JM_INVALID);
        assert_non_null(strstr(jm_last_error(), cases[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_redraw_counts_as_soon_as_it_is_drawn),
        cmocka_unit_test(of_redraws_that_arrive_together_the_last_counts),
        cmocka_unit_test(a_number_cut_in_two_is_read_whole),
        cmocka_unit_test(a_long_line_is_judged_by_its_head),
        cmocka_unit_test(a_pattern_replaces_the_rules),
        cmocka_unit_test(a_pattern_that_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
