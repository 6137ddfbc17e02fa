#include "base/array.h"
#include "compare/decimal.h"
#include "stats/difference.h"
#include "support/scratch.h"

#include <math.h>

enum { MOST = 12 };

/* The doubled U of the values whose bit is set. */
static int doubled_u(const double *values, size_t count, unsigned chosen) {
    int u = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; chosen >> i & 1 && j < count; j++) {
            u += chosen >> j & 1 ? 0 : (values[i] > values[j]) + (values[i] >= values[j]);
        }
    }
    return u;
}

static double p_by_listing(const double *values, size_t count, size_t first_count) {
    const int seen = doubled_u(values, count, (1U << first_count) - 1);
    double all = 0, below = 0, above = 0;
    for (unsigned chosen = 0; chosen < 1U << count; chosen++) {
        if ((size_t)__builtin_popcount(chosen) == first_count) {
            const int u = doubled_u(values, count, chosen);
            all++;
            below += u <= seen;
            above += u >= seen;
        }
    }
    return fmin(1, 2 * fmin(below, above) / all);
}

static void p_is_that_of_listing_every_split(void **state) {
    (void)state;
    unsigned seed = 1;
    for (int trial = 0; trial < 1000; trial++) {
        const size_t count = 2 + (size_t)rand_r(&seed) % (MOST - 1);
        const size_t first_count = 1 + (size_t)rand_r(&seed) % (count - 1);
        const int levels = 1 + rand_r(&seed) % 20;
        double values[MOST] = {0};
        for (size_t i = 0; i < count; i++) {
            values[i] = 1 + rand_r(&seed) % levels;
        }
        struct jm_difference change;
        assert_true(jm_difference_of((struct jm_values){values, first_count},
                                     (struct jm_values){values + first_count, count - first_count}, &change));
        assert_true(fabs(change.p - p_by_listing(values, count, first_count)) < 1e-12);
        assert_true(change.is_too_few || (change.low_pct <= change.pct && change.pct <= change.high_pct));
    }
}

static void rejections_are_those_of_the_printed_tables(void **state) {
    (void)state;
    static const size_t cases[][3] = {{3, 4, 0}, {4, 4, 1},    {5, 5, 3},
                                      {2, 8, 1}, {10, 10, 24}, {20, 20, 128}};
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        size_t rejections = 0;
        assert_true(jm_rank_rejections(cases[i][0], cases[i][1], 0.05, &rejections));
        assert_int_equal(rejections, cases[i][2]);
    }
}

static void numbers_in_sentences_keep_what_matters(void **state) {
    (void)state;
    assert_string_equal(jm_decimal(-0.04, 1).text, "0.0");
    assert_string_equal(jm_decimal(99.96, 1).text, "100.0");
    assert_string_equal(jm_decimal(-1589.6, 0).text, "-1590");
    assert_string_equal(jm_decimal(NAN, 1).text, "n/a");
    assert_string_equal(jm_percent_text(0.013).text, "0.01");
    assert_string_equal(jm_p_text(2.0 / 252).text, "p = 0.008");
    assert_string_equal(jm_p_text(1e-5).text, "p < 0.001");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(p_is_that_of_listing_every_split),
        cmocka_unit_test(rejections_are_those_of_the_printed_tables),
        cmocka_unit_test(numbers_in_sentences_keep_what_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
