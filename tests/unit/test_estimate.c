#include "base/text.h"
#include "base/units.h"
#include "meters/cpu_model.h"
#include "meters/descendants.h"
#include "platform/clock.h"
#include "support/scratch.h"

#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BURN_S 0.06

static struct jm_found found;
static uint64_t base_uj, latest_uj;

/* Children say on the first when they have burnt their time, and end when the second is closed. */
static int burnt[2], release[2];

static void start_meter(bool with_self) {
    jm_found_free(&found);
    assert_int_equal(jm_add_cpu_estimate(with_self, &found), JM_OK);
    base_uj = latest_uj = read_counter_uj(found.meters.at[0]);
}

static double counted_s(void) {
    const uint64_t now_uj = read_counter_uj(found.meters.at[0]);
    assert_true(now_uj >= latest_uj);
    latest_uj = now_uj;
    const struct jm_cpu_model *model = jm_cpu_model_of(jm_cpu_identify());
    return (double)(now_uj - base_uj) / 1e6 / (model->full_w - model->idle_w);
}

static void await_count(double seconds) {
    for (const int64_t deadline_ns = jm_now_ns() + 20 * JM_S; counted_s() < seconds;) {
        assert_true(jm_now_ns() < deadline_ns);
        jm_sleep_until(jm_now_ns() + JM_MS);
    }
}

static void burn(void) {
    for (const clock_t start = clock(); (double)(clock() - start) < BURN_S * CLOCKS_PER_SEC;) {
    }
}

static void open_pipes(void) {
    assert_int_equal(pipe(burnt) | pipe(release), 0);
}

static void burn_and_stay(void) {
    char byte = 0;
    close(release[1]);
    burn();
    _exit(write(burnt[1], &byte, 1) == 1 && read(release[0], &byte, 1) == 0 ? 0 : 1);
}

static void await_burnt(void) {
    char byte = 0;
    assert_int_equal(read(burnt[0], &byte, 1), 1);
}

static double reap_s(pid_t child) {
    struct rusage usage = {0};
    assert_true(wait4(child, NULL, 0, &usage) > 0);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void own_time_counts_only_when_asked(void **state) {
    (void)state;
    start_meter(false);
    burn();
    assert_true(counted_s() == 0);
    start_meter(true);
    burn();
    assert_float_equal(counted_s(), BURN_S + 0.01, 0.011);
    expect_meters(&found, "CPU (estimated)");
    expect_text_has(found.meters.at[0]->info.note, "SPECpower_ssj2008 results.");
}

static void a_living_grandchild_counts_and_not_again_when_reaped(void **state) {
    (void)state;
    start_meter(false);
    open_pipes();
    const pid_t child = fork();
    if (child == 0) {
        close(release[1]);
        if (fork() == 0) {
            prctl(PR_SET_NAME, "a) S 1 (b\n");
            burn_and_stay();
        }
        _exit(wait(NULL) < 0);
    }
    await_burnt();
    await_count(BURN_S);
    close(release[1]);
    const double true_s = reap_s(child);
    assert_float_equal(counted_s(), true_s, 1e-3);
}

static void the_read_after_a_reap_includes_living_orphans(void **state) {
    (void)state;
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    start_meter(false);
    open_pipes();
    const pid_t child = fork();
    if (child == 0) {
        if (fork() == 0) {
            burn_and_stay();
        }
        _exit(0);
    }
    await_burnt();
    double true_s = reap_s(child);
    assert_true(counted_s() >= true_s + BURN_S - 1e-4);
    close(release[1]);
    true_s += reap_s(-1);
    assert_float_equal(counted_s(), true_s, 1e-3);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void a_child_that_nobody_waits_for_does_not_hide_later_work(void **state) {
    (void)state;
    start_meter(false);
    signal(SIGCHLD, SIG_IGN);
    for (int round = 1; round <= 2; round++) {
        open_pipes();
        if (fork() == 0) {
            burn_and_stay();
        }
        await_burnt();
        await_count(round * BURN_S - 1e-4);
        close(release[1]);
        assert_int_equal(wait(NULL), -1);
        for (int i = 0; i < 300; i++) {
            assert_true(counted_s() < (round + 0.9) * BURN_S);
            jm_sleep_until(jm_now_ns() + JM_MS);
        }
    }
    signal(SIGCHLD, SIG_DFL);
}

static void many_short_children_add_up_exactly(void **state) {
    (void)state;
    start_meter(false);
    const pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 200; i++) {
            if (fork() == 0) {
                _exit(0);
            }
            wait(NULL);
        }
        _exit(0);
    }
    for (siginfo_t ended = {0}; ended.si_pid == 0; jm_sleep_until(jm_now_ns() + JM_MS)) {
        counted_s();
        assert_int_equal(waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT), 0);
    }
    const double true_s = reap_s(child);
    assert_float_equal(counted_s(), true_s, 1e-3);
}

static void a_kernel_without_lists_of_children_is_searched(void **state) {
    (void)state;
    setenv("JOULEMARK_PROCFS", scratch_path("proc"), 1);
    scratch_link("5000000", "proc/self");
    scratch_write("5000000 (us) S 1 0 0 0 -1 0 0 0 0 0 900 900 900 900 20", "proc/5000000/stat");
    scratch_write("9 (a) S 9 (b) S 5000000 0 0 0 -1 0 0 0 0 0 1 2 4 8 20", "proc/9/stat");
    scratch_write("3 (grandchild) R 9 0 0 0 -1 0 0 0 0 0 16 0 0 0 20", "proc/3/stat");
    scratch_write("4 (stranger) R 1 0 0 0 -1 0 0 0 0 0 500 0 0 0 20", "proc/4/stat");
    scratch_write("5 (cut) R 9", "proc/5/stat");
    struct jm_descendants tree;
    jm_descendants_open(&tree);
    assert_true(jm_descendants_walk(&tree));
    assert_int_equal(jm_descendants_cpu_ns(&tree), 31 * tree.tick_ns);
    jm_descendants_close(&tree);
}

static void the_microarchitecture_comes_from_cpuinfo(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: 1\nstepping\t: 4\n",
         "Skylake"},
        {"vendor_id : GenuineIntel\r\ncpu family : 6\r\nmodel : 85\r\nstepping : 7\r\n", "Cascade Lake"},
        {"processor: 0\nvendor_id: AuthenticAMD\ncpu family: 25\nmodel: 17\n\nprocessor: 1\nmodel: 1\n",
         "EPYC 4th Gen"},
        {"vendor_id: AuthenticAMD\ncpu family: 25\nmodel: 97\n", "unknown"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n", "Neoverse N1"},
        {"", "unknown"},
    };
    setenv("JOULEMARK_PROCFS", scratch_path("proc"), 1);
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        scratch_write(cases[i][0], "proc/cpuinfo");
        assert_string_equal(jm_cpu_model_of(jm_cpu_identify())->microarchitecture, cases[i][1]);
    }
    start_meter(true);
    expect_text_has(found.meters.at[0]->info.note, "3.02 J per second");
}

/* A row of either reference table: the model that its second column names, then four numbers. */
static const struct jm_cpu_model *read_row(FILE *table, double numbers[4]) {
    for (char line[160]; fgets(line, sizeof line, table) != NULL;) {
        char *rest = strchr(line, ',') + 1;
        const char *name = strsep(&rest, ",");
        for (int i = 0; i < 4; i++) {
            numbers[i] = strtod(strsep(&rest, ","), NULL);
        }
        for (size_t i = 0; i < jm_cpu_model_count; i++) {
            if (strcmp(name, jm_cpu_models[i].microarchitecture) == 0) {
                return &jm_cpu_models[i];
            }
        }
        assert_string_equal(name, "microarchitecture");
    }
    return NULL;
}

static void the_coefficients_are_those_of_the_reference(void **state) {
    (void)state;
    FILE *table = open_shared_data("reference/cpu-watts-per-vcpu.csv");
    size_t rows = 0;
    double watts[4];
    for (const struct jm_cpu_model *model = NULL; (model = read_row(table, watts)) != NULL; rows++) {
        assert_true(model->idle_w == watts[0] && model->full_w == watts[1]);
    }
    fclose(table);
    assert_int_equal(rows, jm_cpu_model_count);
}

/* Each machine's first row is its idle power, which the estimate leaves out. */
static void the_error_bar_holds_nine_in_ten_measurements_and_half_of_it_does_not(void **state) {
    (void)state;
    enum { VCPUS, TDP, LOAD_PCT, RAPL_W };
    FILE *table = open_shared_data("reference/cpu-measured-check.csv");
    int loads = 0, inside = 0, inside_half = 0;
    double row[4], idle_w = 0, idle_pct = 0;
    for (const struct jm_cpu_model *model = NULL, *machine = NULL; (model = read_row(table, row)) != NULL;) {
        if (model != machine) {
            machine = model;
            idle_w = row[RAPL_W];
            idle_pct = row[LOAD_PCT];
            continue;
        }
        const double estimate_w =
            (model->full_w - model->idle_w) * row[VCPUS] * (row[LOAD_PCT] - idle_pct) / 100;
        const double ratio = (row[RAPL_W] - idle_w) / estimate_w;
        print_message("%-12s at %3.0f%%: measured / estimated = %.2f\n", model->microarchitecture,
                      row[LOAD_PCT], ratio);
        loads++;
        inside += fabs(ratio - 1) <= JM_CPU_MODEL_ERROR;
        inside_half += fabs(ratio - 1) <= JM_CPU_MODEL_ERROR / 2;
    }
    fclose(table);
    assert_int_equal(loads, 30);
    assert_true(inside >= 27 && inside_half < 27);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(own_time_counts_only_when_asked),
        scratch_test(a_living_grandchild_counts_and_not_again_when_reaped),
        scratch_test(the_read_after_a_reap_includes_living_orphans),
        scratch_test(a_child_that_nobody_waits_for_does_not_hide_later_work),
        scratch_test(many_short_children_add_up_exactly),
        scratch_test(a_kernel_without_lists_of_children_is_searched),
        scratch_test(the_microarchitecture_comes_from_cpuinfo),
        scratch_test(the_coefficients_are_those_of_the_reference),
        scratch_test(the_error_bar_holds_nine_in_ten_measurements_and_half_of_it_does_not),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    jm_found_free(&found);
    return failures;
}
