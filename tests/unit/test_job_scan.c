/* Scans of a /proc of plain files, a second apart on a clock of the test's own. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/claims.h"
#include "jobs/drm.h"
#include "support/scratch.h"

#define PCI "0000:03:00.0"
#define OTHER_PCI "0000:04:00.0"
#define expect_near(value, expected) assert_float_equal(value, expected, 1e-4)

static struct jm_membership node;
static struct jm_drm drm;
static jm_job_cards cards;
static struct jm_interval interval;

struct process {
    int pid, parent, session, started, own, reaped;
    const char *name, *state;
};

#define put(...) put_process((struct process){.pid = __VA_ARGS__})

static void put_process(struct process process) {
    char text[256];
    jm_format_text(text, sizeof text, "%d (%s) %s %d 1 %d 0 -1 0 0 0 0 0 %d 0 %d 0 20 0 1 0 %d 0 0\n",
                   process.pid, process.name != NULL ? process.name : "work",
                   process.state != NULL ? process.state : "S", process.parent,
                   process.session != 0 ? process.session : process.pid, process.own, process.reaped,
                   process.started);
    scratch_write(text, "proc/%d/stat", process.pid);
}

static void put_in_job(int pid, const char *job) {
    char text[128];
    jm_format_text(text, sizeof text, "0::/slurmstepd.scope/%s/step_0\n", job);
    scratch_write(text, "proc/%d/cgroup", pid);
}

static void end(int pid) {
    char from[512];
    jm_copy_text(from, sizeof from, scratch_path("proc/%d", pid));
    assert_int_equal(rename(from, scratch_path("proc/gone-%d", pid)), 0);
}

static void scan(void) {
    node.tick++;
    node.now_ns += JM_S;
    assert_true(jm_processes_scan(&node.processes, node.now_ns));
    jm_membership_update(&node);
    jm_drm_survey(&drm, &node.processes, &cards, node.now_ns);
    for (size_t i = 0; i < cards.count; i++) {
        jm_enrol_users(&node, &cards.at[i]);
    }
    const double cpu_s = jm_membership_tally(&node);
    interval.claims.count = 0;
    for (size_t i = 0; i < cards.count; i++) {
        jm_claim_card(&interval, &node, &cards.at[i], cpu_s);
    }
}

static const struct jm_job_record *job(const char *id) {
    for (size_t i = 0; i < node.jobs->running.count; i++) {
        if (strcmp(node.jobs->running.at[i]->id, id) == 0) {
            return node.jobs->running.at[i];
        }
    }
    fail_msg("there is no job %s", id);
    return node.jobs->system;
}

static double share(const char *id, size_t card, enum jm_attribution by) {
    for (size_t i = 0; i < interval.claims.count; i++) {
        const struct jm_claim *claim = &interval.claims.at[i];
        if (claim->job == job(id) && claim->meter == card && claim->by == by) {
            return claim->share;
        }
    }
    return 0;
}

static int open_node(void **state) {
    scratch_open(state);
    setenv("JOULEMARK_PROCFS", scratch_path("proc"), 1);
    node = (struct jm_membership){.jobs = jm_register_new(), .now_ns = 1000 * JM_S, .elapsed_s = 1};
    return 0;
}

static int close_node(void **state) {
    for (size_t i = 0; i < cards.count; i++) {
        jm_array_free(&cards.at[i].users.list);
    }
    jm_array_free(&cards);
    jm_array_free(&interval.claims);
    jm_drm_free(&drm);
    jm_processes_free(&node.processes);
    jm_register_free(node.jobs);
    return scratch_close(state);
}

static void test_housekeeping_and_the_kernel_are_systems(void **state) {
    (void)state;
    scratch_write("cpu  1000 0 0 5000 70 0 0 9 9 9\n", "proc/stat");
    put(10, .own = 9000);
    put(11, .own = 9000, .name = "a) R (b\n");
    scan();
    scratch_write("cpu  1100 0 50 9000 99 0 0 99 99 99\n", "proc/stat");
    put(10, .own = 9002);
    put(11, .own = 9100, .name = "a) R (b\n");
    scan();
    expect_near(job("11")->cpu_s, 1);
    expect_near(job("system")->cpu_s, 0.5);
    assert_string_equal(job("11")->name, "a) R (b\n");
    assert_int_equal(node.jobs->running.count, 2);
}

static void test_each_childs_time_counts_once_and_for_its_job(void **state) {
    (void)state;
    put(10);
    put_in_job(10, "job_1");
    scan();
    put(10, .reaped = 30);
    put(20, 10, .own = 50);
    put(21, 20, .own = 10);
    put_in_job(20, "job_2");
    put_in_job(21, "job_2");
    scan();
    expect_near(job("1")->cpu_s, 0.3);
    expect_near(job("2")->cpu_s, 0.6);
    end(20);
    end(21);
    put(10, .reaped = 30 + 60 + 25);
    scan();
    expect_near(job("1")->cpu_s, 0);
    expect_near(job("2")->cpu_s, 0.25);
    assert_true(job("2")->alive_tick < node.tick);
}

static void test_a_child_that_is_never_waited_for_hides_no_later_work(void **state) {
    (void)state;
    put(10);
    put_in_job(10, "job_1");
    put(20, 10, 10, .own = 5000);
    scan();
    end(20);
    scan();
    scan();
    put(10, .reaped = 40);
    scan();
    expect_near(job("1")->cpu_s, 0.4);
}

static void test_a_reused_number_is_another_process_and_session(void **state) {
    (void)state;
    put(10, .started = 1);
    put(11, .started = 1, .own = 700);
    put_in_job(11, "job_1");
    scan();
    put(10, .started = 1, .own = 90);
    scan();
    put(10, .started = 2, .own = 20);
    put(11, .started = 2, .own = 30);
    put_in_job(11, "job_2");
    scan();
    expect_near(job("10-2")->cpu_s, 0.2);
    expect_near(job("2")->cpu_s, 0.3);
    assert_true(job("10")->alive_tick < node.tick && job("1")->alive_tick < node.tick);
}

static void test_a_job_ends_with_a_move_or_a_zombie_but_not_a_torn_file(void **state) {
    (void)state;
    for (int pid = 1; pid <= 3; pid++) {
        put(pid);
        put_in_job(pid, (const char *[]){"job_1", "job_2", "job_3"}[pid - 1]);
    }
    scan();
    put_in_job(1, "job_4");
    put(2, .state = "Z");
    scratch_write("3 (work) S 0 1", "proc/3/stat");
    scan();
    assert_true(job("1")->alive_tick < node.tick && job("2")->alive_tick < node.tick);
    assert_true(job("3")->alive_tick == node.tick && job("4")->alive_tick == node.tick);
}

static void test_few_of_many_idle_processes_are_read_and_none_is_missed(void **state) {
    (void)state;
    for (int pid = 1000; pid < 2000; pid++) {
        put(pid);
    }
    scan();
    scan();
    put(5, .own = 50);
    scan();
    expect_near(job("5")->cpu_s, 0.5);
    for (int second = 1; second <= 10; second++) {
        put(1777, .own = 100 * second);
        scan();
        assert_true(node.processes.read_count < 200);
        assert_true(node.jobs->running.count == 2 || job("1777")->cpu_s < 1.001);
    }
    expect_near(job("1777")->cpu_s, 1);
}

/* Most of these scans ask after processes, and list nothing. */
static void test_the_kernels_processes_are_found_and_missed_at_once(void **state) {
    (void)state;
    unsetenv("JOULEMARK_PROCFS");
    struct jm_processes *processes = &node.processes;
    for (pid_t round = 0, earlier = 0; round <= 12; round++) {
        const pid_t child = round < 12 ? fork() : -1;
        if (child == 0) {
            sleep(60);
            _exit(0);
        }
        if (earlier > 0) {
            kill(earlier, SIGKILL);
            waitpid(earlier, NULL, 0);
        }
        assert_true(jm_processes_scan(processes, node.now_ns += JM_S));
        const struct jm_process *born = jm_process_find(processes, child);
        const struct jm_process *dead = jm_process_find(processes, earlier);
        assert_true(round == 12 || (born != NULL && born->is_new && born->parent == getpid()));
        assert_true(round == 0 || (dead != NULL && dead->is_gone));
        earlier = child;
    }
}

static void test_a_sluid_gets_its_jobs_number(void **state) {
    (void)state;
    put(10, .name = "slurmstepd");
    scratch_write("slurmstepd: [211.batch]", "proc/10/cmdline");
    put(11, 10);
    put_in_job(11, "sEKNKTV3WPV500");
    put(12);
    put_in_job(12, "sEKNKTV3WPV600");
    scan();
    assert_int_equal(job("211")->identity.kind, JM_JOB_SLURM);
    const struct jm_job_record *unnumbered = job("sEKNKTV3WPV600");
    scratch_write("SLURM_JOB_ID=212", "proc/12/environ");
    scan();
    assert_ptr_equal(job("212"), unnumbered);
}

static void put_client(int pid, int descriptor, const char *pci, int id, const char *usage) {
    char text[512];
    jm_format_text(text, sizeof text, "pos:\t0\ndrm-driver:\tany\ndrm-client-id:\t%d\ndrm-pdev:\t%s\n%s", id,
                   pci, usage);
    scratch_write(text, "proc/%d/fdinfo/%d", pid, descriptor);
}

static void add_cards_and_users(void) {
    assert_true(jm_array_push(&cards, (struct jm_job_card){.info.pci = PCI}));
    assert_true(jm_array_push(&cards, (struct jm_job_card){.info.pci = OTHER_PCI, .meter = 1}));
    put(10);
    put(20);
}

static void test_a_drm_client_counts_once_for_each_card(void **state) {
    (void)state;
    add_cards_and_users();
    static const char *const first[] = {"drm-engine-gfx:\t1 ns\n",
                                        "drm-engine-gfx:\t200000001 ns\ndrm-engine-compute: 100000000 ns\n",
                                        "drm-engine-gfx:\t5 ns\n", "drm-engine-gfx:\t400000001 ns\n"};
    static const double shares[] = {NAN, 0.75, 0, 0.5};
    for (int second = 0; second < 4; second++) {
        char usage[128];
        jm_format_text(usage, sizeof usage, "drm-engine-gfx:\t%d ns\ndrm-engine-capacity-gfx:\t%d\n",
                       1 + second * 100000000, second * 100000000);
        put_client(10, 3, PCI, 7, first[second]);
        put_client(10, 4, PCI, 7, first[second]);
        put_client(20, 3, PCI, 8, usage);
        put_client(20, 4, OTHER_PCI, 7, usage);
        scan();
        if (second > 0) {
            expect_near(share("10", 0, JM_BY_BUSY_TIME), shares[second]);
            expect_near(share("20", 1, JM_BY_WHOLE_GPU), 1);
        }
    }
}

static void test_xe_counts_cycles(void **state) {
    (void)state;
    add_cards_and_users();
    put_client(10, 3, PCI, 1, "drm-cycles-rcs:\t10\ndrm-total-cycles-rcs:\t1000\n");
    put_client(20, 3, PCI, 2, "drm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t1000\n");
    scan();
    put_client(10, 3, PCI, 1, "drm-cycles-rcs:\t210\ndrm-total-cycles-rcs:\t2000\n");
    put_client(20, 3, PCI, 2, "drm-cycles-ccs:\t610\ndrm-total-cycles-ccs:\t2000\n");
    scan();
    expect_near(share("10", 0, JM_BY_BUSY_TIME), 0.25);
}

static void test_rocm_beside_a_desktop_shares_by_memory(void **state) {
    (void)state;
    add_cards_and_users();
    scratch_write("4711\n", "class/kfd/kfd/topology/nodes/2/gpu_id");
    scratch_write("cpu_cores_count 0\nlocation_id 768\ndomain 0\n",
                  "class/kfd/kfd/topology/nodes/2/properties");
    scratch_write("943718400\n", "class/kfd/kfd/proc/20/vram_4711");
    put_client(20, 3, OTHER_PCI, 2, "drm-engine-gfx:\t0 ns\ndrm-memory-vram:\t12 KiB\n");
    put_client(10, 3, PCI, 1, "drm-engine-gfx:\t1 ns\ndrm-memory-vram:\t102400 KiB\n");
    scan();
    put_client(10, 3, PCI, 1, "drm-engine-gfx:\t1000 ns\ndrm-memory-vram:\t102400 KiB\n");
    scan();
    expect_near(share("20", 0, JM_BY_MEMORY_SHARE), 0.9);
    expect_near(share("20", 1, JM_BY_WHOLE_GPU), 0);
}

static void test_forgotten_jobs_keep_their_energy_and_push_out_no_other_kind(void **state) {
    (void)state;
    const int device = jm_register_device(node.jobs, "CPU package 0", false);
    for (int i = 0; i <= JM_KEPT_JOBS + 50; i++) {
        struct jm_job_identity identity = {.kind = i == 0 ? JM_JOB_SLURM : JM_JOB_PROCESS};
        jm_format_text(identity.key, sizeof identity.key, "%d", i);
        struct jm_job_record *added = jm_register_add(node.jobs, &identity, 1);
        jm_job_part(added, (size_t)device)->energy_j = 2;
        jm_register_finish(node.jobs, added);
    }
    assert_int_equal(node.jobs->finished.count, JM_KEPT_JOBS + 1);
    assert_true(jm_register_has_id(node.jobs, JM_JOB_SLURM, "0") &&
                !jm_register_has_id(node.jobs, JM_JOB_PROCESS, "50"));
    expect_near(node.jobs->forgotten.parts.at[0].energy_j, 100);
}

#define node_test(test) cmocka_unit_test_setup_teardown(test, open_node, close_node)

int main(void) {
    const struct CMUnitTest tests[] = {
        node_test(test_housekeeping_and_the_kernel_are_systems),
        node_test(test_each_childs_time_counts_once_and_for_its_job),
        node_test(test_a_child_that_is_never_waited_for_hides_no_later_work),
        node_test(test_a_reused_number_is_another_process_and_session),
        node_test(test_a_job_ends_with_a_move_or_a_zombie_but_not_a_torn_file),
        node_test(test_few_of_many_idle_processes_are_read_and_none_is_missed),
        node_test(test_the_kernels_processes_are_found_and_missed_at_once),
        node_test(test_a_sluid_gets_its_jobs_number),
        node_test(test_a_drm_client_counts_once_for_each_card),
        node_test(test_xe_counts_cycles),
        node_test(test_rocm_beside_a_desktop_shares_by_memory),
        node_test(test_forgotten_jobs_keep_their_energy_and_push_out_no_other_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
