/* The agent's quick writer against the library's JSON. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "agent/result_text.h"
#include "base/text.h"

enum { METERS = 3, ROUNDS = 2000 };

static uint64_t draw(uint64_t limit) {
    static uint64_t state = 6;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 20) % limit;
}

static double any_number(void) {
    static const double edges[] = {
        NAN, INFINITY, 0, 1, 0.1, -2.5, 1e-8, 1e9, 999999999.9999999, 1798199999.123456};
    return draw(3) == 0 ? edges[draw(JM_COUNT_OF(edges))]
                        : (double)draw(UINT64_C(1) << 43) * pow(10, (double)draw(28) - 25);
}

static void any_text(char *text, size_t size, size_t tag) {
    static const char *const texts[] = {"plain",       "a \"quote\" \\", "line\nbreak",
                                        "caf\xc3\xa9", "broken \xff",    ""};
    snprintf(text, size, "%zu%s", tag, texts[draw(JM_COUNT_OF(texts))]);
}

static struct jm_health_tally any_health(void) {
    struct jm_health_tally health = {(uint32_t)draw(3),   (int)draw(8) - 1,    {0},
                                     (float)any_number(), (float)any_number(), (float)any_number(),
                                     (float)any_number()};
    for (size_t i = 0; i < JM_MEANS; i++) {
        health.mean[i] = (float)any_number();
    }
    return health;
}

static struct jm_result *any_result(void) {
    struct jm_result *result = calloc(1, sizeof *result + METERS * sizeof *result->meters);
    *result = (struct jm_result){.name = strdup("a name"),
                                 .started_at = any_number(),
                                 .duration_s = any_number(),
                                 .units = any_number(),
                                 .peak_w = any_number(),
                                 .sum = {.energy_j = any_number(),
                                         .err_j = any_number(),
                                         .gpu_j = any_number(),
                                         .cpu_j = any_number(),
                                         .samples = (uint32_t)draw(1000),
                                         .has_measured = draw(2),
                                         .has_estimated = draw(2),
                                         .is_partial = draw(2),
                                         .is_final = draw(2),
                                         .health = any_health()},
                                 .tariff = {any_number(), any_number(), any_number(), ""},
                                 .device_count = draw(METERS + 1),
                                 .meter_count = METERS};
    any_text(result->host, sizeof result->host, 0);
    any_text(result->tariff.co2_basis, sizeof result->tariff.co2_basis, 0);
    for (size_t i = 0; i < METERS; i++) {
        struct jm_result_meter *meter = &result->meters[i];
        *meter = (struct jm_result_meter){.kind = (enum jm_meter_kind)draw(4),
                                          .index = (int)draw(12) - 1,
                                          .tally = {.energy_j = any_number(),
                                                    .random_var = (float)any_number(),
                                                    .peak_w = (float)any_number(),
                                                    .flags = (uint16_t)draw(4),
                                                    .method = (uint8_t)(1 + draw(JM_METHOD_ESTIMATE)),
                                                    .health = any_health()}};
        any_text(meter->id, sizeof meter->id, i);
        any_text(meter->name, sizeof meter->name, i);
        jm_repair_utf8(meter->name);
        meter->covers = (enum jm_meter_cover)draw(3);
        meter->speaks_for_machine = draw(4) == 0;
        assert_true(draw(2) == 0 || jm_warn(&result->warnings, "a_code", "%s", meter->name));
    }
    return result;
}

static void assert_same(json_t *quick, json_t *expected, const char *key) {
    if (quick == NULL || json_typeof(quick) != json_typeof(expected)) {
        fail_msg("src/agent/result_text.c lacks \"%s\", or gives it another type", key);
    }
    for (size_t i = 0; i < json_array_size(expected); i++) {
        assert_same(json_array_get(quick, i), json_array_get(expected, i), key);
    }
    for (void *at = json_object_iter(expected); at != NULL; at = json_object_iter_next(expected, at)) {
        assert_same(json_object_get(quick, json_object_iter_key(at)), json_object_iter_value(at),
                    json_object_iter_key(at));
    }
    assert_int_equal(json_array_size(quick) + json_object_size(quick),
                     json_array_size(expected) + json_object_size(expected));
    if (json_is_real(expected)) {
        assert_true(fabs(json_real_value(quick) - json_real_value(expected)) <=
                    1e-14 * fabs(json_real_value(expected)));
    } else if (!json_is_array(expected) && !json_is_object(expected)) {
        assert_true(json_equal(quick, expected));
    }
}

static void any_result_reads_as_the_librarys(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct jm_result *result = any_result();
        jm_text text = {0};
        assert_true(agent_add_result(&text, 70, result));
        json_t *quick = json_loads(text.at, JSON_REJECT_DUPLICATES, NULL);
        json_t *expected = jm_result_to_json(result);
        json_object_set_new(expected, "id", json_string("p70"));
        assert_same(quick, expected, "the result");
        json_decref(quick);
        json_decref(expected);
        jm_array_free(&text);
        jm_result_free(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_result_reads_as_the_librarys)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
