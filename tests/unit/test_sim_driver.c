/* The stand-in as a driver: identity, faults, and use by many threads and processes. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/rig.h"

static int energy_status(struct gpu *card) {
    unsigned long long energy_mj = 0;
    return nvmlDeviceGetTotalEnergyConsumption(card, &energy_mj);
}

static void without_a_machine_there_is_no_driver(void **state) {
    (void)state;
    unsigned count = 0;
    unsetenv("JM_SIM");
    assert_int_equal(nvmlInit_v2(), NVML_DRIVER_NOT_LOADED);
    assert_int_equal(nvmlDeviceGetCount_v2(&count), NVML_UNINITIALIZED);
    assert_null(sim_attach(SOURCE_DIR "/no-such-machine"));
    start("gpus=3");
    set("init=version_mismatch");
    assert_int_equal(nvmlInit_v2(), NVML_LIB_RM_VERSION_MISMATCH);
    assert_ok(nvmlShutdown());
    assert_int_equal(nvmlShutdown(), NVML_UNINITIALIZED);
}

static void bad_settings_are_named_and_change_nothing(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"idle=3", "'idle'"},
                                           {"idle_w=3W", "'3W'"},
                                           {"idle_w=-1", "'-1'"},
                                           {"idle_w=nan", "'nan'"},
                                           {"gpu2.lost=1", "gpu2"},
                                           {"hang=energy,x", "'x'"},
                                           {"lost", "key=value"},
                                           {"name='x", "key=value"},
                                           {"preset=a100", "preset"},
                                           {"cores=1.5", "whole"},
                                           {"gpu1.counter_jitter_ms=50", "counter_jitter_ms"}};
    start("gpus=2");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[100];
        snprintf(text, sizeof text, "lost=1 %s", cases[i][0]);
        assert_false(sim_set(sim, text));
        assert_non_null(strstr(sim_error(), cases[i][1]));
        assert_ok(energy_status(gpu));
    }
    assert_null(sim_create(NULL, "preset=h1000"));
    assert_null(sim_create(NULL, "gpus=17"));
}

static void cards_and_slices_are_found_by_uuid(void **state) {
    (void)state;
    start("gpus=2 gpu1.name='Some card' gpu1.preset=a100 gpu1.mig_slices=2 gpu1.uuid=GPU-1 gpu1.pci_bus=59");
    struct gpu *card = NULL;
    struct gpu *slice = NULL;
    struct gpu *found = NULL;
    struct gpu_pci pci;
    char text[96];
    unsigned architecture = 0;
    assert_int_equal(nvmlDeviceGetHandleByUUID("GPU-2", &card), NVML_NOT_FOUND);
    assert_int_equal(nvmlDeviceGetHandleByIndex_v2(2, &card), NVML_INVALID_ARGUMENT);
    assert_ok(nvmlDeviceGetHandleByUUID("GPU-1", &card));
    assert_int_equal(nvmlDeviceGetName(card, text, 9), NVML_INSUFFICIENT_SIZE);
    assert_ok(nvmlDeviceGetName(card, text, 10));
    assert_string_equal(text, "Some card");
    assert_ok(nvmlDeviceGetArchitecture(card, &architecture));
    assert_int_equal(architecture, 7);
    assert_ok(nvmlDeviceGetPciInfo_v3(card, &pci));
    assert_string_equal(pci.id, "00000000:3B:00.0");

    assert_int_equal(nvmlDeviceGetMigDeviceHandleByIndex(card, 2, &slice), NVML_NOT_FOUND);
    assert_ok(nvmlDeviceGetMigDeviceHandleByIndex(card, 1, &slice));
    assert_ok(nvmlDeviceGetUUID(slice, text, sizeof text));
    assert_memory_equal(text, "MIG-", 4);
    assert_ok(nvmlDeviceGetHandleByUUID(text, &found));
    assert_ptr_equal(found, slice);
    assert_ok(nvmlDeviceGetDeviceHandleFromMigDeviceHandle(slice, &found));
    assert_ptr_equal(found, card);
    assert_int_equal(energy_status(slice), NVML_INVALID_ARGUMENT);
}

static void counter_faults_come_and_go(void **state) {
    (void)state;
    start(EXACT);
    set("glitch=low");
    assert_near(counter_at(1), 200, 0);
    assert_near(counter_at(1), 1100, 0);
    set("glitch=high");
    assert_true(counter_at(1) > 1e9);
    set("stuck=1");
    assert_near(counter_at(2), 1100, 0);
    assert_near(power_at(2), 100, 0);
    set("stuck=0");
    assert_near(counter_at(3), 1200, 0);
    set("reset=1");
    assert_near(counter_at(3), 0, 0);
    assert_near(counter_at(4), 100, 0);
    set("lost=1");
    assert_int_equal(energy_status(gpu), NVML_GPU_IS_LOST);
    wait_until(5);
    set("lost=0 zero_power=1");
    assert_near(counter_at(5), 200, 0);
    assert_near(power_at(5), 0, 0);
    assert_near(power_at(5), 100, 0);
}

static void errors_reach_only_their_card_and_calls(void **state) {
    (void)state;
    start(EXACT "gpus=2 gpu1.no_permission=1");
    struct gpu *other = NULL;
    assert_int_equal(nvmlDeviceGetHandleByIndex_v2(1, &other), NVML_NO_PERMISSION);
    set("gpu0.error=unknown error_calls=energy error_count=2");
    assert_int_equal(energy_status(gpu), NVML_UNKNOWN);
    assert_near(power_at(0), 100, 0);
    assert_int_equal(energy_status(gpu), NVML_UNKNOWN);
    assert_ok(energy_status(gpu));
    set("counter=not_ready field_scope=1");
    assert_int_equal(energy_status(gpu), NVML_NOT_READY);
    assert_int_equal(field_at(0, FIELD_ENERGY).status, NVML_NOT_READY);
    assert_int_equal(field_at(0, FIELD_POWER_INSTANT).status, NVML_NOT_SUPPORTED);
    set("unsupported=energy");
    assert_int_equal(energy_status(gpu), NVML_NOT_SUPPORTED);
    set("hang=power hang_s=3");
    power_at(1);
    assert_int_equal(sim_now_ns(), instant_of(4));
}

static void *read_energy(void *status) {
    *(int *)status = energy_status(gpu);
    return NULL;
}

static void *initialise(void *status) {
    *(int *)status = nvmlInit_v2();
    nvmlShutdown();
    return NULL;
}

static void wait_for_calls(const char *kinds, int64_t count) {
    const int64_t deadline_ns = sim_now_ns() + 60 * JM_S;
    while (sim_calls(sim, 0, kinds) < count) {
        assert_true(sim_now_ns() < deadline_ns);
        usleep(200);
    }
}

static void hung_calls_block_nothing_else_and_end_with_the_fault_or_the_machine(void **state) {
    (void)state;
    open_machine(EXACT);
    set("hang=energy,init");
    pthread_t threads[2];
    int statuses[2] = {-1, -1};
    pthread_create(&threads[0], NULL, initialise, &statuses[0]);
    pthread_create(&threads[1], NULL, read_energy, &statuses[1]);
    wait_for_calls("hanging", 2);
    assert_near(power_at(0), 100, 0);
    set("hang=energy");
    pthread_join(threads[0], NULL);
    assert_int_equal(sim_calls(sim, 0, "hanging"), 1);
    stop(NULL);
    pthread_join(threads[1], NULL);
    assert_ok(statuses[0] | statuses[1]);
}

enum { THREADS = 4, ROUNDS = 2000 };

static void *load_and_read(void *failures) {
    for (int i = 0; i < ROUNDS; i++) {
        *(int *)failures += !sim_load(sim, 0, 200 + i % 2) + (energy_status(gpu) != NVML_SUCCESS);
    }
    return NULL;
}

static void threads_lose_no_calls(void **state) {
    (void)state;
    open_machine(EXACT "preset=fragile");
    pthread_t threads[THREADS];
    int failures[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, load_and_read, &failures[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 0);
    }
    assert_int_equal(sim_calls(sim, 0, "energy"), THREADS * ROUNDS);
}

/* The children spend most of their time holding the card's lock. */
static void processes_killed_mid_call_leave_the_card_sound(void **state) {
    (void)state;
    open_machine(EXACT "counter_period_ms=0");
    for (int kills = 0; kills < 60; kills++) {
        const pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0) {
            alarm(60);
            for (int failures = 0;;) {
                load_and_read(&failures);
            }
        }
        wait_for_calls("energy", sim_calls(sim, 0, "energy") + 10);
        usleep(100);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        const int64_t before_ns = sim_now_ns();
        const double counted_j = counter_at(0) - 1000;
        const int64_t after_ns = sim_now_ns();
        assert_true(counted_j >= sim_true_joules(sim, 0, instant_of(0), before_ns) - 0.001);
        assert_true(counted_j <= sim_true_joules(sim, 0, instant_of(0), after_ns) + 0.001);
        assert_near(sim_true_joules(sim, 0, before_ns, after_ns) / jm_seconds(after_ns - before_ns), 200.5,
                    0.51);
    }
}

/* A file size limit ends the child at the worst moment: a block of history is counted but not yet stored. */
static void a_half_made_change_is_taken_back(void **state) {
    (void)state;
    start(EXACT);
    for (int second = 0; second < 1000; second++) {
        load_at(second, 200 + second % 2);
    }
    wait_until(1000);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        signal(SIGXFSZ, _exit);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0});
        _exit(energy_status(gpu));
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_int_equal(WEXITSTATUS(status), SIGXFSZ);
    for (int second = 0; second < 1000; second++) {
        assert_near(truth_j(second, second + 1), 200 + second % 2, 1e-6);
    }
}

static long resident_kb_of_machine(void) {
    FILE *maps = fopen("/proc/self/smaps", "r");
    assert_non_null(maps);
    long total_kb = 0;
    bool inside = false;
    for (char line[1000]; fgets(line, sizeof line, maps);) {
        inside = inside || strstr(line, "memfd:jm-sim");
        if (inside && strncmp(line, "Rss:", 4) == 0) {
            total_kb += strtol(line + 4, NULL, 10);
            inside = false;
        }
    }
    fclose(maps);
    return total_kb;
}

static void history_does_not_become_resident(void **state) {
    (void)state;
    start("gpus=8");
    for (int i = 0; i < 20000; i++) {
        assert_true(sim_load_at(sim, SIM_ALL_GPUS, 300 + i % 2, instant_of(i * 30.0)));
    }
    wait_until(604800);
    assert_true(sim_true_joules(sim, SIM_ALL_GPUS, instant_of(1), instant_of(604800)) > 8 * 300 * 604800.0);
    print_message("8 cards: %ld KB resident\n", resident_kb_of_machine());
    assert_in_range(resident_kb_of_machine(), 1, 400);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(without_a_machine_there_is_no_driver),
        rig_test(bad_settings_are_named_and_change_nothing),
        rig_test(cards_and_slices_are_found_by_uuid),
        rig_test(counter_faults_come_and_go),
        rig_test(errors_reach_only_their_card_and_calls),
        rig_test(hung_calls_block_nothing_else_and_end_with_the_fault_or_the_machine),
        rig_test(threads_lose_no_calls),
        rig_test(processes_killed_mid_call_leave_the_card_sound),
        rig_test(a_half_made_change_is_taken_back),
        rig_test(history_does_not_become_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
