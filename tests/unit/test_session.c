/* The public API, with its threads, on a simulated card in real time. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "platform/clock.h"
#include "session/card_file.h"
#include "sim/sim.h"
#include "support/expect.h"

enum { THREADS = 4, PHASES_EACH = 3000 };
static struct sim *sim;
static jm_session *session;

/* The card is known, so that a busy machine cannot make its test unclear. */
static void open_with(const char *key, const char *value) {
    jm_options *options = jm_options_new();
    assert_int_equal(jm_options_set(options, key, value), JM_OK);
    unsetenv("CUDA_VISIBLE_DEVICES");
    sim = sim_create(NULL, "preset=h100 uuid=GPU-1 driver_version=1");
    jm_card_remember(&(struct jm_meter_info){.id = "GPU-1", .driver = "1"},
                     (struct jm_verdict){.fragility = JM_STURDY});
    sim_load(sim, 0, 500);
    assert_int_equal(jm_session_open(options, &session), JM_OK);
    jm_options_free(options);
}

static int close_all(void **state) {
    jm_session_free(session);
    session = NULL;
    if (sim != NULL) {
        sim_close(sim);
        sim = NULL;
    }
    return scratch_close(state);
}

static jm_phase phase_of_ms(const char *name, int64_t length_ms) {
    jm_phase phase = 0;
    assert_int_equal(jm_phase_begin(session, name, &phase), JM_OK);
    jm_sleep_until(jm_now_ns() + length_ms * JM_MS);
    assert_int_equal(jm_phase_end(session, phase, 4), JM_OK);
    return phase;
}

static double figure_of(jm_session *of, jm_phase phase, jm_figure figure) {
    jm_result *result = NULL;
    assert_int_equal(jm_phase_result(of, phase, &result), JM_OK);
    const double value = jm_result_figure(result, figure);
    jm_result_free(result);
    return value;
}

static void *mark_and_ask(void *failures) {
    for (int i = 0; i < PHASES_EACH; i++) {
        jm_phase phase = 0;
        jm_result *result = NULL;
        jm_summary *summary = NULL;
        *(int *)failures += jm_phase_begin(session, "request", &phase) != JM_OK ||
                            jm_phase_end(session, phase, 2) != JM_OK ||
                            (i % 100 == 0 && jm_phase_result(session, phase, &result) != JM_OK) ||
                            (i == PHASES_EACH / 2 && jm_session_summary(session, &summary) != JM_OK);
        jm_result_free(result);
        jm_summary_free(summary);
    }
    return NULL;
}

static void many_threads_lose_no_phase(void **state) {
    (void)state;
    open_with("devices", "gpu");
    pthread_t threads[THREADS];
    int failures[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, mark_and_ask, &failures[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 0);
    }
    jm_summary *summary = NULL;
    assert_int_equal(jm_session_summary(session, &summary), JM_OK);
    assert_int_equal(jm_summary_row_count(summary), 1);
    assert_int_equal((int)jm_summary_figure(summary, 0, JM_COUNT), THREADS * PHASES_EACH);
    expect_near(jm_summary_figure(summary, 0, JM_TOTAL_ENERGY_PER_UNIT_J) * 2 * THREADS * PHASES_EACH,
                jm_summary_figure(summary, 0, JM_TOTAL_ENERGY_J), 1e-9);
    jm_summary_free(summary);
}

static void misuse_is_refused_and_harms_nothing(void **state) {
    (void)state;
    open_with("devices", "gpu");
    jm_phase open = 0;
    jm_result *result = NULL;
    const jm_phase ended = phase_of_ms("ended", 1);
    assert_int_equal(jm_phase_begin(session, "open", &open), JM_OK);
    assert_int_equal(jm_phase_end(session, ended, 0), JM_NOT_FOUND);
    expect_text_has(jm_last_error(), "is not open");
    assert_int_equal(jm_phase_end(session, UINT64_MAX, 0), JM_NOT_FOUND);
    assert_int_equal(jm_phase_end(session, open, NAN), JM_INVALID);
    assert_int_equal(jm_phase_begin(session, "", &open), JM_INVALID);
    assert_int_equal(jm_phase_begin(NULL, "x", &open), JM_INVALID);
    assert_int_equal(jm_phase_result(session, 12345, &result), JM_NOT_FOUND);
    assert_int_equal(jm_session_between(session, jm_now_ns(), jm_now_ns() + JM_S, &result), JM_INVALID);
    assert_int_equal(jm_session_close(session), JM_OK);
    assert_int_equal(jm_session_close(session), JM_OK);
    assert_int_equal(jm_phase_end(session, open, 0), JM_CLOSED);
    assert_int_equal(jm_phase_result(session, open, &result), JM_OK);
    assert_true(jm_result_is_final(result));
    jm_result_free(result);
}

static void a_forked_child_is_refused_and_the_parent_goes_on(void **state) {
    (void)state;
    open_with("devices", "gpu");
    const pid_t child = fork();
    if (child == 0) {
        jm_phase phase = 0;
        const bool refused =
            jm_phase_begin(session, "child", &phase) == JM_FORKED && jm_session_close(session) == JM_FORKED;
        jm_session_free(session);
        _exit(refused ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    const jm_phase phase = phase_of_ms("parent", 1000);
    assert_int_equal(jm_session_settle(session), JM_OK);
    expect_near(figure_of(session, phase, JM_AVG_W), 500, 0.05);
}

static void a_hung_driver_holds_up_neither_marks_nor_the_close(void **state) {
    (void)state;
    open_with("devices", "gpu");
    jm_phase phase = 0;
    jm_result *result = NULL;
    assert_int_equal(jm_phase_begin(session, "job", &phase), JM_OK);
    sim_set(sim, "hang=all");
    while (sim_calls(sim, 0, "hanging") == 0) {
        jm_sleep_until(jm_now_ns() + JM_MS);
    }
    phase_of_ms("unseen", 200);
    assert_int_equal(jm_session_close(session), JM_OK);
    assert_int_equal(jm_phase_result(session, phase, &result), JM_OK);
    assert_true(jm_result_is_partial(result) && !jm_result_is_final(result));
    assert_int_equal(jm_result_warning_count(result), 1);
    jm_result_free(result);
    /* The thread that was left behind still uses the machine, so it stays, and this test comes last. */
    sim_set(sim, "hang=none");
    sim = NULL;
}

static void names_past_the_limit_are_summed_as_one_with_a_warning(void **state) {
    (void)state;
    open_with("devices", "gpu");
    for (int i = 0; i < 4100; i++) {
        char name[16];
        snprintf(name, sizeof name, "n\xff%d", i);
        phase_of_ms(name, 0);
    }
    jm_summary *summary = NULL;
    char *json = NULL;
    assert_int_equal(jm_session_summary(session, &summary), JM_OK);
    assert_string_equal(jm_summary_name(summary, 4096), "(other)");
    assert_int_equal((int)jm_summary_figure(summary, 4096, JM_COUNT), 4);
    assert_int_equal(jm_summary_json(summary, &json), JM_OK);
    assert_non_null(strstr(json, "\"n?7\":{\"count\":1,"));
    assert_non_null(strstr(json, "too_many_names"));
    jm_text_free(json);
    jm_summary_free(summary);
}

static void a_replay_gives_the_sessions_own_figures(void **state) {
    (void)state;
    open_with("record", scratch_path("run.jsonl"));
    const jm_phase phase = phase_of_ms("job", 300);
    assert_int_equal(jm_session_close(session), JM_OK);
    jm_session *replay = NULL;
    jm_phase replayed = 0;
    assert_int_equal(jm_session_replay(scratch_path("run.jsonl"), NULL, NAN, NAN, &replay, &replayed), JM_OK);
    for (jm_figure figure = JM_ENERGY_J; figure <= JM_GPU_ENERGY_J; figure++) {
        expect_near(figure_of(replay, replayed, figure), figure_of(session, phase, figure), 1e-6);
    }
    jm_session_free(replay);
}

static void a_recording_of_version_1_still_opens(void **state) {
    (void)state;
    /* The energies are the simulator's own, from the run that was recorded. */
    static const double parts[][3] = {{NAN, NAN, 625.2}, {NAN, 0.5, 411.8}, {0.5, NAN, 213.4}};
    for (size_t i = 0; i < JM_COUNT_OF(parts); i++) {
        jm_phase phase = 0;
        assert_int_equal(jm_session_replay(SOURCE_DIR "/tests/fixtures/recording-1.jsonl", NULL, parts[i][0],
                                           parts[i][1], &session, &phase),
                         JM_OK);
        expect_near(figure_of(session, phase, JM_ENERGY_J), parts[i][2], 0.01);
        jm_session_free(session);
        session = NULL;
    }
}

#define session_test(test) cmocka_unit_test_setup_teardown(test, scratch_open, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        session_test(many_threads_lose_no_phase),
        session_test(misuse_is_refused_and_harms_nothing),
        session_test(a_forked_child_is_refused_and_the_parent_goes_on),
        session_test(names_past_the_limit_are_summed_as_one_with_a_warning),
        session_test(a_replay_gives_the_sessions_own_figures),
        session_test(a_recording_of_version_1_still_opens),
        session_test(a_hung_driver_holds_up_neither_marks_nor_the_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
