/* Which cards are measured, for every form of CUDA_VISIBLE_DEVICES and of a list of GPUs. */
#include "base/text.h"
#include "meters/nvidia.h"
#include "support/gpus.h"

#define FOUR_CARDS                                                                                           \
    "gpus=4 gpu0.uuid=GPU-aa000000-0 gpu1.uuid=GPU-aa111111-1 gpu2.uuid=GPU-bb222222-2 "                     \
    "gpu3.uuid=GPU-cc333333-3 "
#define INVALID "warning:gpu_list_invalid"
#define HIDDEN "absent:no_gpu_visible"
#define SHARED "warning:gpu_mig_shared"
#define UNREACHABLE "unmeasured:gpu_unreachable"

/* indices has a digit for each card that must be measured. */
static void expect_choice(const char *variable, enum jm_gpu_numbering numbering, const char *list,
                          const char *indices, const char *notices) {
    assert_int_equal(
        variable != NULL ? setenv("CUDA_VISIBLE_DEVICES", variable, 1) : unsetenv("CUDA_VISIBLE_DEVICES"), 0);
    assert_int_equal(gpus_find(numbering, list), JM_OK);
    char chosen[16] = "";
    for (size_t i = 0; i < gpus_found.meters.count; i++) {
        chosen[i] = (char)('0' + gpus_found.meters.at[i]->info.index);
    }
    if (strcmp(chosen, indices) != 0) {
        fail_msg("'%s' with list '%s' chose '%s', not '%s'", variable != NULL ? variable : "unset", list,
                 chosen, indices);
    }
    expect_notices(&gpus_found, notices);
}

static void expect_visible(const char *variable, const char *indices, const char *notices) {
    expect_choice(variable, JM_GPUS_VISIBLE, "", indices, notices);
}

static void the_variable_is_read_as_cuda_reads_it(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {NULL, "0123", ""},         {"3", "3", ""},
        {"2,0", "20", ""},          {" 1 , 3 ,", "13", ""},
        {"1gpu,2x", "12", ""},      {"GPU-aa111111-1", "1", ""},
        {"GPU-b,GPU-CC", "23", ""}, {"0,2,-1,1", "02", ""},
        {"", "", HIDDEN},           {"-1", "", HIDDEN},
        {"NoDevFiles", "", HIDDEN}, {"0,9,1", "0", INVALID},
        {"0,,1", "0", INVALID},     {"1,x,2", "1", INVALID},
        {"7", "", INVALID},         {"GPU-aa", "", INVALID},
        {"GPU-", "", INVALID},      {"GPU-ff", "", INVALID},
        {"all", "", INVALID},       {"1,2,1", "", INVALID},
        {"0,1,2,2", "", INVALID},   {"99999999999999999999999", "", INVALID},
    };
    gpus_create(FOUR_CARDS);
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        expect_visible(cases[i][0], cases[i][1], cases[i][2]);
    }
}

static void a_job_without_cards_never_starts_the_driver(void **state) {
    (void)state;
    gpus_create("gpus=1");
    expect_visible("", "", HIDDEN);
    expect_choice(NULL, JM_GPUS_SMI, "", "", "absent:no_gpu_chosen");
    assert_int_equal(sim_calls(gpus_machine, 0, "init"), 0);
}

static void a_cgroup_that_renumbers_the_jobs_cards_still_measures_them(void **state) {
    (void)state;
    gpus_create("gpus=1");
    expect_visible("3", "0", "warning:gpus_renumbered");
    expect_visible("-1", "", HIDDEN);
    gpus_create("gpus=2");
    expect_visible("4,5", "01", "warning:gpus_renumbered");
    expect_visible("4", "", INVALID);
}

static void cuda_does_not_number_cards_that_the_job_may_not_open(void **state) {
    (void)state;
    gpus_create("gpus=4 no_permission=1 gpu2.no_permission=0");
    expect_visible("0", "2", "");
    expect_visible("2", "2", "");
    expect_visible(NULL, "2", UNREACHABLE ", " UNREACHABLE ", " UNREACHABLE);
}

static void a_lost_card_is_named_and_the_others_are_kept(void **state) {
    (void)state;
    gpus_create(FOUR_CARDS "gpu1.lost=1");
    expect_visible(NULL, "023", UNREACHABLE);
    assert_string_equal(gpus_found.notices.at[0].subject, "GPU 1");
    expect_text_has(gpus_found.notices.at[0].reason, "lost");
    expect_visible("2", "2", "");
    expect_visible("GPU-aa111111-1,GPU-b", "2", UNREACHABLE);
    expect_choice(NULL, JM_GPUS_SMI, "GPU-aa111111-1,3", "3", UNREACHABLE);
}

static void read_slice_uuid(unsigned card, unsigned index, char *uuid, unsigned size) {
    struct jm_nvml *nvml = NULL;
    jm_nvml_device device = NULL, slice = NULL;
    assert_int_equal(jm_nvml_open(JM_NOTICE_ABSENT, &gpus_found, &nvml), JM_OK);
    assert_int_equal(nvml->api.by_index(card, &device), JM_NVML_SUCCESS);
    assert_int_equal(nvml->api.slice(device, index, &slice), JM_NVML_SUCCESS);
    assert_int_equal(nvml->api.uuid(slice, uuid, size), JM_NVML_SUCCESS);
    jm_nvml_release(nvml);
}

static void mig_slices_give_one_meter_for_their_card(void **state) {
    (void)state;
    gpus_create(FOUR_CARDS "gpu1.mig_slices=4 gpu2.mig_slices=4");
    char first[96], second[96], list[200];
    read_slice_uuid(2, 0, first, sizeof first);
    read_slice_uuid(2, 3, second, sizeof second);
    jm_format_text(list, sizeof list, "%s,%.12s", first, second);
    expect_visible(list, "2", SHARED);
    assert_string_equal(gpus_found.meters.at[0]->info.id, "GPU-bb222222-2");
    expect_choice(list, JM_GPUS_CUDA, "1", "2", SHARED);
    expect_choice(NULL, JM_GPUS_SMI, second, "2", SHARED);
    expect_visible("MIG-GPU-aa111111-1/1/0,MIG-GPU-aa111111-1/2/0", "1", SHARED);
    expect_visible("MIG-zz", "", INVALID);
}

static void unlike_cards_are_numbered_fastest_first_with_a_warning(void **state) {
    (void)state;
    gpus_create("gpus=2 gpu0.preset=v100 gpu1.preset=h100 gpu0.uuid=GPU-0");
    expect_visible("0", "1", "warning:gpu_order_guessed");
    expect_choice(NULL, JM_GPUS_CUDA, "1", "0", "warning:gpu_order_guessed");
    expect_visible("1,0", "01", "");
    expect_visible("GPU-0", "0", "");
    expect_choice(NULL, JM_GPUS_SMI, "0", "0", "");
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    expect_visible("0", "0", "");
}

static void a_list_counts_as_nvidia_smi_or_as_cuda_does(void **state) {
    (void)state;
    gpus_create(FOUR_CARDS);
    expect_choice(NULL, JM_GPUS_SMI, "2, 0,2,GPU-bb", "20", "");
    expect_choice(NULL, JM_GPUS_SMI, "cc333333-3", "3", "");
    expect_choice("3,1", JM_GPUS_CUDA, "0", "3", "");
    expect_choice("3,1", JM_GPUS_CUDA, "all", "31", "");
    expect_choice("3,1", JM_GPUS_SMI, "0,1", "01", "warning:gpu_not_visible");
    expect_text_has(gpus_found.notices.at[0].subject, "GPU 0");
    expect_choice("0,1,2", JM_GPUS_SMI, "all", "0123", "warning:gpu_not_visible");
    expect_choice("", JM_GPUS_SMI, "1", "1", "warning:gpu_not_visible");
}

static void a_list_that_names_no_card_is_refused(void **state) {
    (void)state;
    gpus_create(FOUR_CARDS);
    assert_int_equal(gpus_find(JM_GPUS_SMI, "0,4"), JM_INVALID);
    expect_text_has(jm_last_error(), "no GPU 4");
    assert_int_equal(gpus_find(JM_GPUS_SMI, "GPU-aa"), JM_INVALID);
    expect_text_has(jm_last_error(), "'GPU-aa'");
    setenv("CUDA_VISIBLE_DEVICES", "2", 1);
    assert_int_equal(gpus_find(JM_GPUS_CUDA, "2"), JM_INVALID);
    expect_text_has(jm_last_error(), "CUDA_VISIBLE_DEVICES");
    expect_meters(&gpus_found, "");
}

static void an_absent_driver_differs_from_a_broken_one(void **state) {
    (void)state;
    gpus_create("init=driver_not_loaded");
    expect_visible(NULL, "", "absent:no_gpu_driver");
    expect_choice(NULL, JM_GPUS_SMI, "0", "", "unmeasured:no_gpu_driver");
    gpus_set("init=no_permission");
    expect_visible(NULL, "", "unmeasured:gpu_driver_failed");
    gpus_set("init=version_mismatch");
    expect_visible(NULL, "", "unmeasured:gpu_driver_failed");
    expect_text_has(gpus_found.notices.at[0].cure, "reboot");
    gpus_create("gpus=0");
    expect_visible(NULL, "", "absent:no_gpu");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gpu_test(the_variable_is_read_as_cuda_reads_it),
        gpu_test(a_job_without_cards_never_starts_the_driver),
        gpu_test(a_cgroup_that_renumbers_the_jobs_cards_still_measures_them),
        gpu_test(cuda_does_not_number_cards_that_the_job_may_not_open),
        gpu_test(a_lost_card_is_named_and_the_others_are_kept),
        gpu_test(mig_slices_give_one_meter_for_their_card),
        gpu_test(unlike_cards_are_numbered_fastest_first_with_a_warning),
        gpu_test(a_list_counts_as_nvidia_smi_or_as_cuda_does),
        gpu_test(a_list_that_names_no_card_is_refused),
        gpu_test(an_absent_driver_differs_from_a_broken_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
