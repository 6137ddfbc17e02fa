#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU "bus/event_source/devices/power/"

static struct jm_found found;

static void find(const char *meters, const char *notices) {
    jm_found_free(&found);
    assert_int_equal(jm_find_cpus(&found), JM_OK);
    expect_meters(&found, meters);
    expect_notices(&found, notices);
}

static void set_energy(const char *folder, const char *energy_uj) {
    scratch_write(energy_uj, "class/powercap/%s/energy_uj", folder);
}

static void add_zone(const char *folder, const char *name, const char *energy_uj) {
    scratch_write(name, "class/powercap/%s/name", folder);
    scratch_write("65532610987\n", "class/powercap/%s/max_energy_range_uj", folder);
    set_energy(folder, energy_uj);
}

static void forbid(const char *folder) {
    assert_int_equal(chmod(scratch_path("class/powercap/%s/energy_uj", folder), 0), 0);
}

static void a_recorded_intel_tree_gives_its_package(void **state) {
    (void)state;
    FILE *listing = open_shared_data("hardware/sysfs/powercap_intel_client.tsv");
    for (char line[256]; fgets(line, sizeof line, listing) != NULL;) {
        char *content = line;
        const char *path = strsep(&content, "\t");
        scratch_write(content, "%s", path + strlen("/sys/"));
    }
    fclose(listing);
    find("CPU package 0, [CPU core 0]", "");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 240422366267);
    assert_int_equal(found.meters.at[0]->info.facts.wrap_uj, 262143328850);
    assert_int_equal(found.meters.at[0]->info.facts.fast_period_ns, JM_MS);
}

static void only_packages_and_dram_are_counted(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0\n", "1");
    add_zone("intel-rapl:0:0", "core\n", "1");
    add_zone("intel-rapl:0:1", "uncore\n", "1");
    add_zone("intel-rapl:0:2", "dram\n", "1");
    add_zone("intel-rapl:1", "psys\n", "1");
    add_zone("intel-rapl:2", "npu\n", "1");
    scratch_write("cpu0\n", "class/powercap/dtpm:0/name");
    find("CPU package 0, DRAM 0, [CPU core 0], [CPU uncore 0], [Platform psys 0], [Zone npu (intel-rapl:2)]",
         "");
    assert_int_equal(found.meters.at[1]->info.kind, JM_METER_DRAM);
}

static void a_package_is_numbered_by_its_name_and_not_its_folder(void **state) {
    (void)state;
    add_zone("intel-rapl:1", "package-1", "10");
    add_zone("intel-rapl:1:0", "dram", "11");
    add_zone("intel-rapl:1a", "package-0", "20");
    add_zone("intel-rapl:1a:0", "dram", "21");
    find("CPU package 0, CPU package 1, DRAM 0, DRAM 1", "");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 20);
    assert_int_equal(read_counter_uj(found.meters.at[2]), 21);
}

static void an_empty_garbled_or_missing_file_is_a_failed_read(void **state) {
    (void)state;
    static const char *const garbled[] = {"", "\n", "12x", "-5", "1 2", "99999999999999999999"};
    add_zone("intel-rapl:0", "package-0", "");
    find("CPU package 0", "");
    struct jm_meter *meter = found.meters.at[0];
    uint64_t energy_uj = 7;
    for (size_t i = 0; i < JM_COUNT_OF(garbled); i++) {
        set_energy("intel-rapl:0", garbled[i]);
        assert_int_equal(meter->ops->read_counter(meter, &energy_uj), JM_READ_FAILED);
    }
    assert_int_equal(unlink(scratch_path("class/powercap/intel-rapl:0/energy_uj")), 0);
    assert_int_equal(meter->ops->read_counter(meter, &energy_uj), JM_READ_FAILED);
    assert_int_equal(energy_uj, 7);
    set_energy("intel-rapl:0", "42\n");
    assert_int_equal(read_counter_uj(meter), 42);
}

static void of_two_zones_for_a_package_the_readable_one_counts(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0", "1");
    add_zone("intel-rapl:0:0", "dram", "2");
    add_zone("intel-rapl-mmio:0", "package-0", "3");
    add_zone("intel-rapl-mmio:0:0", "dram", "4");
    find("CPU package 0, [Zone package-0 (intel-rapl-mmio:0)], DRAM 0, [Zone dram (intel-rapl-mmio:0:0)]",
         "");
    forbid("intel-rapl:0");
    forbid("intel-rapl-mmio:0:0");
    scratch_drop_root();
    find("CPU package 0, DRAM 0", "");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 3);
    assert_int_equal(read_counter_uj(found.meters.at[1]), 2);
}

static void dies_with_different_counters_are_summed(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0-die-0", "5000000000");
    add_zone("intel-rapl:1", "package-0-die-1", "9000000000");
    add_zone("intel-rapl-mmio:0", "package-0", "1");
    find("CPU package 0 die 0, CPU package 0 die 1, [Zone package-0 (intel-rapl-mmio:0)]", "");
    expect_text_has(found.meters.at[0]->info.note, "independent");
    set_energy("intel-rapl:0", "1000000");
    set_energy("intel-rapl:1", "2000000");
    find("CPU package 0 die 0, CPU package 0 die 1, [Zone package-0 (intel-rapl-mmio:0)]", "");
}

static void a_mirror_that_is_one_update_behind_counts_once(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0-die-0", "5001000000");
    add_zone("intel-rapl:1", "package-0-die-1", "5000000000");
    find("CPU package 0, [CPU package 0 die 1]", "");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 5001000000);
    set_energy("intel-rapl:1", "5001000000");
    set_energy("intel-rapl:0", "5001000000");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 5001000000);
    set_energy("intel-rapl:0", "5069000000");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 5069000000);
    set_energy("intel-rapl:1", "5069000000");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 5069000000);
}

static void dies_that_start_alike_are_summed_once_they_part(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0-die-0", "0");
    add_zone("intel-rapl:1", "package-0-die-1", "0");
    add_zone("intel-rapl:2", "package-0-die-2", "0");
    find("CPU package 0, [CPU package 0 die 1], [CPU package 0 die 2]", "");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 0);
    set_energy("intel-rapl:0", "30000000");
    set_energy("intel-rapl:1", "50000000");
    set_energy("intel-rapl:2", "50000000");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 80000000);
    set_energy("intel-rapl:0", "65532610980");
    assert_int_equal(read_counter_uj(found.meters.at[0]), 50000000 - 7);
}

static atomic_bool counting;

static void *count_up(void *unused) {
    for (int energy_uj = 1; atomic_load(&counting); energy_uj += 6800) {
        char text[32];
        jm_format_text(text, sizeof text, "%d", energy_uj);
        set_energy("intel-rapl:0", text);
        jm_sleep_until(jm_now_ns() + 100 * JM_US);
    }
    return unused;
}

static void dies_that_mirror_one_counter_count_once(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0-die-0", "1");
    scratch_write("package-0-die-1", "class/powercap/intel-rapl:1/name");
    scratch_link("../intel-rapl:0/energy_uj", "class/powercap/intel-rapl:1/energy_uj");
    find("CPU package 0, [CPU package 0 die 1]", "");
    pthread_t counter;
    atomic_store(&counting, true);
    assert_int_equal(pthread_create(&counter, NULL, count_up, NULL), 0);
    for (int i = 0; i < 10; i++) {
        find("CPU package 0, [CPU package 0 die 1]", "");
    }
    atomic_store(&counting, false);
    pthread_join(counter, NULL);
    expect_text_has(found.meters.at[0]->info.note, "mirror");
}

static void forbidden_zones_name_the_permission_that_cures_them(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "package-0", "1");
    add_zone("intel-rapl:0:0", "dram", "1");
    add_zone("intel-rapl:0:1", "core", "1");
    forbid("intel-rapl:0:0");
    forbid("intel-rapl:0:1");
    scratch_drop_root();
    find("CPU package 0", "unmeasured:rapl_forbidden");
    assert_string_equal(found.notices.at[0].subject, "DRAM 0");
    forbid("intel-rapl:0");
    find("", "unmeasured:rapl_forbidden");
    assert_string_equal(found.notices.at[0].subject, "CPU");
    expect_text_has(found.notices.at[0].cure, "chmod");
}

static void dangling_links_name_the_mount_that_cures_them(void **state) {
    (void)state;
    scratch_link("../../devices/virtual/powercap/intel-rapl/intel-rapl:0", "class/powercap/intel-rapl:0");
    scratch_link("../../devices/virtual/powercap/intel-rapl/intel-rapl:1", "class/powercap/intel-rapl:1");
    find("", "unmeasured:rapl_masked");
    expect_text_has(found.notices.at[0].cure, "/sys/devices/virtual/powercap");
}

static void a_zone_without_a_name_is_not_dropped_in_silence(void **state) {
    (void)state;
    add_zone("intel-rapl:0", "", "1");
    add_zone("intel-rapl:1", "package-1", "1");
    find("CPU package 1, [Zone  (intel-rapl:0)]", "unmeasured:rapl_unnamed");
}

static void a_machine_without_packages_has_no_rapl(void **state) {
    (void)state;
    find("", "absent:no_rapl");
    scratch_write("1", "class/powercap/intel-rapl/enabled");
    find("", "absent:no_rapl");
    add_zone("intel-rapl:0", "psys", "1");
    find("[Platform psys 0]", "absent:no_rapl");
}

/* The kernel's own cpu-clock event stands in for RAPL: at 5e-8 J a nanosecond it is a steady 50 W. */
static void add_pmu(const char *cpumask) {
    static const char *const events[] = {"pkg", "ram", "psys"};
    scratch_write("1\n", PMU "type");
    scratch_write(cpumask, PMU "cpumask");
    for (size_t i = 0; i < JM_COUNT_OF(events); i++) {
        scratch_write("event=0x00\n", PMU "events/energy-%s", events[i]);
        scratch_write("5e-8\n", PMU "events/energy-%s.scale", events[i]);
    }
}

/* The descriptor that the next open gets, or -1 where this user may not watch a whole CPU. */
static int try_perf(void) {
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE, .size = sizeof clock};
    const int descriptor = (int)syscall(SYS_perf_event_open, &clock, -1, 0, -1, 0);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return descriptor;
}

static int need_perf(void) {
    jm_found_free(&found);
    const int descriptor = try_perf();
    if (descriptor < 0) {
        print_message("skipped: perf events are not permitted here\n");
        skip();
    }
    return descriptor;
}

static void perf_events_serve_where_powercap_does_not(void **state) {
    (void)state;
    const int first_descriptor = need_perf();
    add_pmu("0\n");
    scratch_link("nowhere", "class/powercap/intel-rapl:0");
    scratch_write("3\n", "devices/system/cpu/cpu0/topology/physical_package_id");
    find("CPU package 3, DRAM 3, [Platform psys 3]", "");
    assert_string_equal(found.meters.at[0]->info.backend, "perf");
    assert_int_equal(fcntl(first_descriptor, F_GETFD), FD_CLOEXEC);
    const int64_t outer_ns = jm_now_ns();
    const uint64_t first_uj = read_counter_uj(found.meters.at[0]);
    jm_sleep_until(jm_now_ns() + 50 * JM_MS);
    const uint64_t used_uj = read_counter_uj(found.meters.at[0]) - first_uj;
    assert_in_range(used_uj, 2450000, (jm_now_ns() - outer_ns) / JM_US * 51);
}

static void powercap_is_preferred_and_never_added_to_perf(void **state) {
    (void)state;
    add_pmu("0\n");
    add_zone("intel-rapl:0", "package-0", "1");
    find("CPU package 0", "");
    assert_string_equal(found.meters.at[0]->info.backend, "powercap");
}

static void perf_dies_mirror_on_amd_only(void **state) {
    (void)state;
    need_perf();
    add_pmu("0,0\n");
    assert_int_equal(unlink(scratch_path(PMU "events/energy-ram")), 0);
    scratch_write("0\n", "devices/system/cpu/cpu0/topology/physical_package_id");
    setenv("JOULEMARK_PROCFS", scratch_path("proc"), 1);
    scratch_write("vendor_id\t: AuthenticAMD\n", "proc/cpuinfo");
    find("CPU package 0, [CPU package 0 die 1], [Platform psys 0 die 0]", "");
    scratch_write("vendor_id\t: GenuineIntel\n", "proc/cpuinfo");
    find("CPU package 0 die 0, CPU package 0 die 1, [Platform psys 0 die 0]", "");
}

static void forbidden_perf_events_name_their_setting(void **state) {
    (void)state;
    add_pmu("0\n");
    scratch_drop_root();
    uint64_t paranoia = 0;
    if (try_perf() >= 0 || !jm_read_unsigned("/proc/sys/kernel/perf_event_paranoid", &paranoia)) {
        print_message("skipped: perf events are open to everyone here, or absent\n");
        skip();
    }
    find("", "unmeasured:rapl_forbidden");
    expect_text_has(found.notices.at[0].cure, "perf_event_paranoid");
}

static void a_garbled_pmu_is_no_meter(void **state) {
    (void)state;
    static const char *const masks[] = {"", "x", "3-1", "0-99999", "0,x", "99999999999999999999"};
    for (size_t i = 0; i < JM_COUNT_OF(masks); i++) {
        add_pmu(masks[i]);
        find("", "absent:no_rapl");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_recorded_intel_tree_gives_its_package),
        scratch_test(only_packages_and_dram_are_counted),
        scratch_test(a_package_is_numbered_by_its_name_and_not_its_folder),
        scratch_test(an_empty_garbled_or_missing_file_is_a_failed_read),
        scratch_test(of_two_zones_for_a_package_the_readable_one_counts),
        scratch_test(dies_with_different_counters_are_summed),
        scratch_test(a_mirror_that_is_one_update_behind_counts_once),
        scratch_test(dies_that_start_alike_are_summed_once_they_part),
        scratch_test(dies_that_mirror_one_counter_count_once),
        scratch_test(forbidden_zones_name_the_permission_that_cures_them),
        scratch_test(dangling_links_name_the_mount_that_cures_them),
        scratch_test(a_zone_without_a_name_is_not_dropped_in_silence),
        scratch_test(a_machine_without_packages_has_no_rapl),
        scratch_test(perf_events_serve_where_powercap_does_not),
        scratch_test(powercap_is_preferred_and_never_added_to_perf),
        scratch_test(perf_dies_mirror_on_amd_only),
        scratch_test(forbidden_perf_events_name_their_setting),
        scratch_test(a_garbled_pmu_is_no_meter),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    jm_found_free(&found);
    return failures;
}
