#include "jobs/cgroup.h"

#include <string.h>

#include "base/text.h"

static const char DIGITS[] = "0123456789";
static const char HEX[] = "0123456789abcdef";
enum { CONTAINER_ID_LENGTH = 64, SHORTEST_UID_LENGTH = 32, SLUID_LENGTH = 14 };

static void offer(struct jm_job_identity *best, enum jm_job_kind kind, const char *key, size_t length) {
    if (kind <= best->kind && length > 0 && length < sizeof best->key) {
        best->kind = kind;
        memcpy(best->key, key, length);
        best->key[length] = '\0';
    }
}

static bool is_slurm_root(const char *folder) {
    return strcmp(folder, "slurm") == 0 || jm_starts_with(folder, "slurm_") ||
           strstr(folder, "slurmstepd") != NULL;
}

/* The job's folder is right under Slurm's, or under a user's. Slurm's own "system" is too short for a SLUID.
 */
static void offer_slurm(struct jm_job_identity *best, const char *folder) {
    if (jm_starts_with(folder, "job_") && folder[4 + strspn(folder + 4, DIGITS)] == '\0') {
        offer(best, JM_JOB_SLURM, folder + 4, strlen(folder + 4));
    } else if (folder[0] == 's' && strlen(folder) == SLUID_LENGTH &&
               strspn(folder + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SLUID_LENGTH - 1) {
        offer(best, JM_JOB_SLURM, folder, SLUID_LENGTH);
    }
}

/* systemd writes the uid with underscores. A static pod's has no dashes. */
static void offer_pod(struct jm_job_identity *best, const char *folder, size_t least_length) {
    const char *start = jm_starts_with(folder, "pod") ? folder : strstr(folder, "-pod");
    start = start != NULL ? start + strlen(*start == '-' ? "-pod" : "pod") : "";
    const size_t length = strspn(start, "0123456789abcdefghijklmnopqrstuvwxyz-_");
    char uid[sizeof best->key];
    if (length >= least_length && jm_format_text(uid, sizeof uid, "%.*s", (int)length, start)) {
        for (char *at = uid; (at = strchr(at, '_')) != NULL;) {
            *at = '-';
        }
        offer(best, JM_JOB_KUBERNETES, uid, length);
    }
}

/* "ID", "docker-ID.scope", "libpod-payload-ID", "system.slice:docker:ID". Podman's monitor is outside. */
static void offer_container(struct jm_job_identity *best, const char *folder) {
    for (const char *at = strstr(folder, "conmon") == NULL ? folder : ""; *at != '\0';) {
        const size_t length = strcspn(at, "-:. ");
        if (length == CONTAINER_ID_LENGTH && strspn(at, HEX) == length) {
            offer(best, JM_JOB_CONTAINER, at, length);
        }
        at += length + (at[length] != '\0');
    }
}

static void offer_path(struct jm_job_identity *best, char *path) {
    bool is_under_slurm = false;
    bool is_under_kubelet = false;
    bool is_outside = false;
    char *rest = NULL;
    for (char *folder = strtok_r(path, "/", &rest); folder != NULL; folder = strtok_r(NULL, "/", &rest)) {
        if (is_under_slurm) {
            offer_slurm(best, folder);
        }
        is_under_slurm = is_slurm_root(folder) || (is_under_slurm && jm_starts_with(folder, "uid_"));
        is_under_kubelet |= strstr(folder, "kubepods") != NULL;
        /* From inside a pod's own cgroup namespace, its neighbours are under "..". */
        is_outside |= strcmp(folder, "..") == 0;
        if (is_under_kubelet || is_outside) {
            offer_pod(best, folder, is_under_kubelet ? 1 : SHORTEST_UID_LENGTH);
        }
        offer_container(best, folder);
    }
}

struct jm_job_identity jm_identity_from_cgroups(char *text) {
    struct jm_job_identity best = {.kind = JM_JOB_PROCESS};
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line != NULL; line = strtok_r(NULL, "\r\n", &rest)) {
        char *colon = strchr(line, ':');
        colon = colon != NULL ? strchr(colon + 1, ':') : NULL;
        char *deleted = strstr(line, " (deleted)");
        if (deleted != NULL) {
            *deleted = '\0';
        }
        if (colon != NULL) {
            offer_path(&best, colon + 1);
        }
    }
    return best;
}
