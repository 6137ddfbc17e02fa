/* The run store, its migrations, and sessions that save themselves. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/track_steps.h"
#include "report/fields.h"
#include "support/expect.h"
#include "tracking/run.h"
#include "tracking/schema.h"
#include "tracking/sql.h"

static struct jm_store *open_store(void) {
    struct jm_store *store = NULL;
    assert_int_equal(jm_store_open(NULL, JM_STORE_WRITE, &store), JM_OK);
    return store;
}

/* changes is JSON with the fields that differ from a plain run's. */
static json_t *run_with(int number, const char *changes) {
    char id[JM_RUN_ID_SIZE];
    jm_format_text(id, sizeof id, "%032d", number);
    json_t *run = json_pack("{si ss ss ss ss sf sf sf}", "schema", 1, "id", id, "project", "p", "name", "n",
                            "source", "measured", "started_at", 1e9, "duration_s", 2.0, "energy_j", 10.0);
    assert_int_equal(json_object_update_new(run, json_loads(changes, JSON_ALLOW_NUL, NULL)), 0);
    return run;
}

static jm_status add(struct jm_store *store, const char *owner, int number, const char *changes,
                     bool *is_new) {
    json_t *run = run_with(number, changes);
    const jm_status status = jm_store_add(store, owner, run, NULL, is_new);
    json_decref(run);
    return status;
}

static void expect_answer(struct jm_store *store, const char *sql, const char *expected) {
    sqlite3_stmt *row = NULL;
    char text[256] = "";
    assert_int_equal(jm_sql_row(store, &row, sql, ""), JM_OK);
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        jm_format_text(text + strlen(text), sizeof text - strlen(text), "%s%s", i > 0 ? " " : "",
                       (const char *)sqlite3_column_text(row, i));
    }
    sqlite3_finalize(row);
    assert_string_equal(text, expected);
}

static void an_id_is_kept_once_for_each_owner(void **state) {
    (void)state;
    struct jm_store *store = open_store();
    bool is_new = false;
    assert_true(add(store, "ada", 1, "{}", &is_new) == JM_OK && is_new);
    assert_true(add(store, "ada", 1, "{\"energy_j\": 99}", &is_new) == JM_OK && !is_new);
    assert_true(add(store, "bob", 1, "{\"owner\": \"ada\", \"steps\": {}}", &is_new) == JM_OK && is_new);
    expect_answer(store, "SELECT count(*), sum(runs), sum(energy_j) FROM projects", "2 2 20.0");
    json_t *run = NULL, *expected = run_with(1, "{\"steps\": {}}");
    assert_int_equal(jm_store_get(store, "eve", report_text(expected, "id"), &run), JM_NOT_FOUND);
    assert_int_equal(jm_store_get(store, "bob", report_text(expected, "id"), &run), JM_OK);
    assert_true(json_equal(run, expected));
    json_decref(run);
    json_decref(expected);
    jm_store_close(store);
}

static void totals_count_what_weakens_them(void **state) {
    (void)state;
    static const char *const runs[] = {"{\"co2_g\": 3, \"cost\": -1, \"coverage\": 0.95}",
                                       "{\"source\": \"mixed\", \"started_at\": 5}", "{\"energy_j\": null}",
                                       "{\"coverage\": 0.9, \"warning_codes\": [\"device_shared\"]}"};
    struct jm_store *store = open_store();
    for (int i = 0; i < (int)JM_COUNT_OF(runs); i++) {
        assert_int_equal(add(store, "", i, runs[i], NULL), JM_OK);
    }
    expect_answer(store,
                  "SELECT runs, first_at, energy_j, co2_g, co2_runs, cost, estimated_runs, partial_runs,"
                  " low_coverage_runs, shared_runs FROM names",
                  "4 5.0 30.0 3.0 1 -1.0 1 1 1 1");
    expect_answer(store, "SELECT group_concat(day || ':' || runs) FROM days", "0:1,11574:3");
    jm_store_close(store);
}

static void a_bad_run_is_refused_by_its_field(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"{\"schema\": 2}", "schema"},
                                           {"{\"id\": \"ABC\"}", "id"},
                                           {"{\"name\": \"\"}", "name"},
                                           {"{\"name\": \"a\\u0000b\"}", "NUL"},
                                           {"{\"project\": 7}", "project"},
                                           {"{\"source\": \"guessed\"}", "source"},
                                           {"{\"started_at\": 1e300}", "started_at"},
                                           {"{\"duration_s\": null}", "duration_s"},
                                           {"{\"energy_j\": -1}", "energy_j"},
                                           {"{\"energy_j\": \"1\"}", "energy_j"},
                                           {"{\"coverage\": 95}", "coverage"},
                                           {"{\"summary\": {\"a\": 1}}", "summary"},
                                           {"{\"warnings\": [{}]}", "warnings"},
                                           {"{\"x\": [[[[[[[[]]]]]]]]}", "deep"}};
    struct jm_store *store = open_store();
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        assert_int_equal(add(store, "", 1, cases[i][0], NULL), JM_INVALID);
        expect_text_has(jm_last_error(), cases[i][1]);
    }
    expect_answer(store, "SELECT count(*) FROM projects", "0");
    jm_store_close(store);
}

static void a_full_store_keeps_no_half_of_a_run(void **state) {
    (void)state;
    struct jm_store *store = open_store();
    jm_sql_script(store, "PRAGMA max_page_count = 1");
    int count = 0;
    while (count < 1000 && add(store, "", count, "{}", NULL) == JM_OK) {
        count++;
    }
    expect_text_has(jm_last_error(), "free some space");
    jm_sql_script(store, "PRAGMA max_page_count = 1000");
    assert_int_equal(add(store, "", count, "{}", NULL), JM_OK);
    char expected[32];
    jm_format_text(expected, sizeof expected, "%d %d", count + 1, count + 1);
    expect_answer(store, "SELECT runs, (SELECT count(*) FROM documents) FROM projects", expected);
    jm_store_close(store);
}

static bool gather(void *runs, json_t *run) {
    return json_array_append(runs, run) == 0;
}

static json_t *runs_of(struct jm_store *store, struct jm_store_query query) {
    json_t *runs = json_array();
    assert_int_equal(jm_store_visit(store, &query, gather, runs), JM_OK);
    return runs;
}

static void a_walk_meets_each_run_once_though_times_are_equal(void **state) {
    (void)state;
    struct jm_store *store = open_store();
    jm_sql_script(store, "BEGIN");
    for (int i = 0; i < 1000; i++) {
        assert_int_equal(add(store, i % 2 == 0 ? "" : "ada", i, "{}", NULL), JM_OK);
    }
    assert_int_equal(jm_sql_finish(store, JM_OK), JM_OK);
    json_t *runs = runs_of(store, (struct jm_store_query){.owner = "ada", .project = "p", .latest = 450});
    assert_int_equal(json_array_size(runs), 450);
    for (size_t i = 0; i < 450; i++) {
        assert_int_equal(strtol(report_text(json_array_get(runs, i), "id"), NULL, 10), 101 + 2 * i);
    }
    json_decref(runs);
    jm_store_close(store);
}

static void a_migration_takes_all_its_steps_or_none(void **state) {
    (void)state;
    const char *steps[] = {jm_store_schema.steps[0], "ALTER TABLE runs ADD energy_wh",
                           "UPDATE nothing SET x = 1"};
    const struct jm_schema later = {steps, 3};
    struct jm_store *store = open_store();
    add(store, "", 1, "{\"energy_j\": 7200}", NULL);
    assert_int_equal(jm_schema_migrate(store, &later, JM_STORE_WRITE), JM_IO);
    expect_answer(store, "PRAGMA user_version", "1");
    steps[2] = "UPDATE runs SET energy_wh = energy_j / 3600";
    assert_int_equal(jm_schema_migrate(store, &later, JM_STORE_READ), JM_OK);
    assert_int_equal(jm_schema_migrate(store, &later, JM_STORE_WRITE), JM_OK);
    expect_answer(store, "SELECT user_version, energy_wh FROM runs, pragma_user_version", "3 2.0");
    jm_store_close(store);
    assert_int_equal(jm_store_open(NULL, JM_STORE_READ, &store), JM_IO);
    expect_text_has(jm_last_error(), "version 3, from a newer joulemark");
}

static void many_steps_are_merged_and_none_is_lost(void **state) {
    (void)state;
    static struct cli_track_steps kept;
    static struct wrap_figures figures = {.duration_s = 2, .source = "measured"};
    assert_null(cli_track_steps_json(&kept));
    for (int64_t step = 1; step <= 5001; step++) {
        figures.energy_j = 2.0 * (double)step;
        figures.source = step == 7 ? "estimated" : "measured";
        cli_track_steps_add(&kept,
                            &(struct wrap_row){.step = step, .steps = 1, .figures = &figures, .share = 0.5});
    }
    json_t *fields = cli_track_steps_json(&kept);
    const json_t *steps = json_object_get(fields, "steps"), *rows = json_object_get(steps, "rows");
    assert_int_equal(json_array_size(rows), 626);
    assert_true(report_number(steps, "count") == 5001 && report_number(steps, "energy_per_step_j") == 2501);
    assert_string_equal(report_text(steps, "source"), "mixed");
    const json_t *second = json_array_get(rows, 1);
    assert_true(report_number(second, "step") == 16 && report_number(second, "avg_w") == 12.5);
    assert_true(report_number(json_array_get(rows, 625), "energy_j") == 5001);
    json_decref(fields);
}

static jm_session *open_tracked(const char *name) {
    const char *const pairs[][2] = {{"gpus", ""}, {"estimate", "cpu"}, {"track", "p"}, {"name", name}};
    jm_options *options = jm_options_new();
    jm_session *session = NULL;
    for (size_t i = 0; i < JM_COUNT_OF(pairs); i++) {
        jm_options_set(options, pairs[i][0], pairs[i][1]);
    }
    jm_session_open(options, &session);
    jm_options_free(options);
    return session;
}

static void a_session_is_saved_once_at_its_close_or_at_exit(void **state) {
    (void)state;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        exit(open_tracked("never closed") == NULL);
    }
    int status = -1;
    assert_true(waitpid(child, &status, 0) == child && status == 0);

    jm_session *session = open_tracked("closed");
    char *report = NULL;
    assert_int_equal(jm_session_tracking_json(session, &report), JM_NOT_FOUND);
    jm_session_close(session);
    assert_int_equal(jm_session_tracking_json(session, &report), JM_OK);
    expect_text_has(report, "\"stored\":true,\"sent\":false,\"link\":\"http://127.0.0.1:9878/runs/");
    jm_text_free(report);
    jm_session_free(session);
    struct jm_store *store = open_store();
    expect_answer(store, "SELECT group_concat(name) FROM (SELECT name FROM runs ORDER BY id)",
                  "never closed,closed");
    jm_store_close(store);
}

int main(void) {
    unsetenv("JOULEMARK_URL");
    unsetenv("JOULEMARK_API_KEY");
    const struct CMUnitTest tests[] = {
        scratch_test(a_session_is_saved_once_at_its_close_or_at_exit),
        scratch_test(an_id_is_kept_once_for_each_owner),
        scratch_test(totals_count_what_weakens_them),
        scratch_test(a_bad_run_is_refused_by_its_field),
        scratch_test(a_full_store_keeps_no_half_of_a_run),
        scratch_test(a_walk_meets_each_run_once_though_times_are_equal),
        cmocka_unit_test(many_steps_are_merged_and_none_is_lost),
        scratch_test(a_migration_takes_all_its_steps_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
