#include "meters/emi.h"
#include "support/expect.h"

static struct jm_emi_channel channels[JM_EMI_MOST_CHANNELS];

/* Only an exact copy shows a read beyond the end. */
static size_t channels_of(unsigned version, const unsigned char *metadata, size_t size) {
    unsigned char *copy = malloc(size);
    memcpy(copy, metadata, size);
    const size_t count = jm_emi_channels(version, copy, size, channels);
    free(copy);
    return count;
}

static void both_versions_are_read_and_no_part_of_one(void **state) {
    (void)state;
    static const unsigned char first[] = {[70] = 6, 0, 'S', 0, 0xE9, 0, 0, 0};
    static const unsigned char second[] = {[66] = 2, 0, 0, 0, 0, 0, 4, 0,   'A', 0,   0,
                                           0,        1, 0, 0, 0, 4, 0, 'B', 0,   'C', 0};
    assert_int_equal(channels_of(1, first, sizeof first), 1);
    assert_string_equal(channels[0].name, "S?");
    assert_int_equal(channels_of(2, second, sizeof second), 2);
    assert_string_equal(channels[0].name, "A");
    assert_string_equal(channels[1].name, "BC");
    assert_true(channels[0].is_picowatt_hours && !channels[1].is_picowatt_hours);
    assert_int_equal(channels_of(3, second, sizeof second), 0);
    for (size_t size = 1; size < sizeof second; size++) {
        assert_int_equal(channels_of(2, second, size), 0);
        assert_true(size >= sizeof first || channels_of(1, first, size) == 0);
    }
}

static void picowatt_hours_become_microjoules_without_overflow(void **state) {
    (void)state;
    /* A watt-hour, then the highest value. */
    static const unsigned char measurements[32] = {0x00, 0x10, 0xA5, 0xD4, 0xE8, [8] = 7, [16] = 255,
                                                   255,  255,  255,  255,  255,  255,     255};
    assert_int_equal(jm_emi_energy_uj(measurements, 0), UINT64_C(3600000000));
    assert_int_equal(jm_emi_energy_uj(measurements, 1), UINT64_C(66408278665354385));
}

static void only_packages_and_their_memory_count(void **state) {
    (void)state;
    static const char *const others[] = {"RAPL_Package0_PP0", "RAPL_Package0_PP1", "RAPL_Package0_PKG2",
                                         "CPU_CLUSTER_0", ""};
    struct jm_rapl_domain domain;
    assert_true(jm_emi_domain("RAPL_Package12_PKG", &domain) && domain.role == JM_RAPL_PACKAGE &&
                domain.package == 12);
    assert_true(jm_emi_domain("RAPL_Package0_DRAM", &domain) && domain.role == JM_RAPL_DRAM);
    assert_false(jm_emi_domain("RAPL_Package0_Core3_CORE", &domain));
    for (size_t i = 0; i < JM_COUNT_OF(others); i++) {
        assert_true(jm_emi_domain(others[i], &domain) && !jm_rapl_is_counted(domain.role));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_are_read_and_no_part_of_one),
        cmocka_unit_test(picowatt_hours_become_microjoules_without_overflow),
        cmocka_unit_test(only_packages_and_their_memory_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
