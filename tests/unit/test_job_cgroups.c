#include "base/text.h"
#include "jobs/cgroup.h"
#include "support/scratch.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "9f3a2b1c-1111-2222-3333-444455556666"
#define UID_ "9f3a2b1c_1111_2222_3333_444455556666"

static const struct {
    const char *text;
    enum jm_job_kind kind;
    const char *key;
} cases[] = {
    {"9:name=systemd:/\n8:pids:/\n6:freezer:/slurm/uid_1000/job_211/step_0/task_0\n0::/\n", JM_JOB_SLURM,
     "211"},
    {"6:cpu,cpuacct:/slurm_n1/uid_0/job_2", JM_JOB_SLURM, "2"},
    {"0::/system.slice/slurmstepd.scope/job_211/step_batch/user/task_0\r\n", JM_JOB_SLURM, "211"},
    {"0::/system.slice/n1_slurmstepd.scope/job_7 (deleted)\n", JM_JOB_SLURM, "7"},
    {"0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/slurm\n", JM_JOB_SLURM, "sEKNKTV3WPV500"},
    {"0::/system.slice/slurmstepd.scope/job_5/step_0/user/libpod-" ID ".scope\n", JM_JOB_SLURM, "5"},
    {"0::/kubepods/pod" UID "/" ID "/system.slice/slurmstepd.scope/job_5\n", JM_JOB_SLURM, "5"},
    {"0::/system.slice/slurmstepd.scope/system\n", JM_JOB_PROCESS, ""},
    {"0::/system.slice/slurmd.service\n", JM_JOB_PROCESS, ""},
    {"0::/batch/job_3\n", JM_JOB_PROCESS, ""},
    {"3:cpuset:/kubepods/burstable/pod" UID "/" ID "\n", JM_JOB_KUBERNETES, UID},
    {"0::/kubepods/pod0123456789abcdef0123456789abcdef/" ID, JM_JOB_KUBERNETES,
     "0123456789abcdef0123456789abcdef"},
    {"0::/kubepods.slice/kubepods-pod" UID_ ".slice/crio-conmon-" ID ".scope\n", JM_JOB_KUBERNETES, UID},
    {"0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_ ".slice/cri-containerd-" ID
     ".scope\n",
     JM_JOB_KUBERNETES, UID},
    {"0::/system.slice/containerd.service/kubepods-besteffort-pod" UID_ ".slice:cri-containerd:" ID,
     JM_JOB_KUBERNETES, UID},
    {"0::/system.slice/docker-" OTHER_ID
     ".scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" UID_ ".slice/cri-containerd-" ID
     ".scope",
     JM_JOB_KUBERNETES, UID},
    {"0::/../../pod" UID "/" ID "\n", JM_JOB_KUBERNETES, UID},
    {"0::/kubepods.slice/kubepods-burstable.slice\n", JM_JOB_PROCESS, ""},
    {"0::/../podcasts.service\n", JM_JOB_PROCESS, ""},
    {"4:memory:/docker/" ID "\n", JM_JOB_CONTAINER, ID},
    {"0::/docker/" OTHER_ID "/docker/" ID "\n", JM_JOB_CONTAINER, ID},
    {"0::/../docker-" ID ".scope\n", JM_JOB_CONTAINER, ID},
    {"0::/machine.slice/libpod-" ID ".scope/container\n", JM_JOB_CONTAINER, ID},
    {"0::/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-payload-" ID, JM_JOB_CONTAINER, ID},
    {"0::/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope", JM_JOB_CONTAINER, ID},
    {"0::/machine.slice/libpod-conmon-" ID ".scope\n", JM_JOB_PROCESS, ""},
    {"0::/system.slice/docker.service\n", JM_JOB_PROCESS, ""},
    {"0::/docker/" ID "0\n", JM_JOB_PROCESS, ""},
    {"no colons\n:\n::\n", JM_JOB_PROCESS, ""},
};

static void test_every_managers_path(void **state) {
    (void)state;
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        char text[512];
        jm_copy_text(text, sizeof text, cases[i].text);
        const struct jm_job_identity identity = jm_identity_from_cgroups(text);
        if (identity.kind != cases[i].kind || strcmp(identity.key, cases[i].key) != 0) {
            fail_msg("%s gave %s '%s'", cases[i].text, jm_job_kind_word(identity.kind), identity.key);
        }
    }
}

/* A user may name a cgroup, and a key goes into JSON and metrics as it is. */
static void test_any_damage_gives_a_plain_key(void **state) {
    (void)state;
    uint32_t seed = 1;
    for (size_t round = 0; round < 20000; round++) {
        char text[512];
        jm_copy_text(text, sizeof text, cases[round % JM_COUNT_OF(cases)].text);
        seed = seed * 1664525 + 1013904223;
        text[(seed >> 8) % strlen(text)] = (char)(seed >> 24);
        const struct jm_job_identity identity = jm_identity_from_cgroups(text);
        assert_int_equal(identity.kind == JM_JOB_PROCESS, identity.key[0] == '\0');
        for (const char *at = identity.key; *at != '\0'; at++) {
            assert_true(*at == '-' || (*at >= '0' && *at <= 'z'));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_managers_path),
                                       cmocka_unit_test(test_any_damage_gives_a_plain_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
