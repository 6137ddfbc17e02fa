/* ROCm's work goes through /dev/kfd, and shows in no DRM engine's time. Its memory shows in /sys. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "jobs/drm.h"
#include "jobs/procfs.h"
#include "platform/files.h"
#include "platform/paths.h"

enum { MOST_NODES = 256 };

/* text has a newline before each "name value". */
static unsigned property(const char *text, const char *line_start) {
    const char *line = strstr(text, line_start);
    return line != NULL ? (unsigned)strtoul(line + strlen(line_start), NULL, 10) : 0;
}

static void find_nodes(struct jm_drm *drm) {
    for (int i = 0; i < MOST_NODES; i++) {
        char path[PATH_MAX], text[4096] = "\n";
        struct jm_rocm_node node = {0};
        jm_format_text(path, sizeof path, "%s/class/kfd/kfd/topology/nodes/%d/gpu_id", jm_sysfs_root(), i);
        if (!jm_read_unsigned(path, &node.id) || node.id == 0) {
            continue;
        }
        jm_format_text(path, sizeof path, "%s/class/kfd/kfd/topology/nodes/%d/properties", jm_sysfs_root(),
                       i);
        if (jm_read_file(path, text + 1, sizeof text - 1, NULL)) {
            /* The function's bits number a card's partitions, which share its meter. */
            const unsigned location = property(text, "\nlocation_id ");
            jm_format_text(node.pci, sizeof node.pci, "%04x:%02x:%02x.0", property(text, "\ndomain "),
                           location >> 8 & 0xff, location >> 3 & 0x1f);
            (void)jm_array_push(&drm->nodes, node);
        }
    }
}

static void add_process(const struct jm_drm *drm, const jm_job_cards *cards, const char *folder,
                        int32_t pid) {
    for (size_t i = 0; i < drm->nodes.count; i++) {
        struct jm_job_card *card = jm_drm_card(cards, drm->nodes.at[i].pci);
        char path[PATH_MAX];
        uint64_t bytes = 0;
        if (card == NULL ||
            !jm_format_text(path, sizeof path, "%s/%d/vram_%" PRIu64, folder, pid, drm->nodes.at[i].id) ||
            !jm_read_unsigned(path, &bytes) || (double)bytes < JM_DRM_LEAST_MEMORY_BYTES) {
            continue;
        }
        struct jm_gpu_user *user = jm_gpu_user_entry(&card->users.list, pid);
        if (user != NULL) {
            user->memory_bytes = fmax(user->memory_bytes, (double)bytes);
            /* Else a desktop that draws a little would get all the energy. */
            card->users.has_work &= user->work > 0;
        }
    }
}

void jm_rocm_survey(struct jm_drm *drm, const jm_job_cards *cards) {
    char path[PATH_MAX];
    DIR *folder = jm_sysfs_path("class/kfd/kfd/proc", path, sizeof path) ? opendir(path) : NULL;
    if (folder == NULL) {
        return;
    }
    if (!drm->has_sought_nodes) {
        find_nodes(drm);
        drm->has_sought_nodes = true;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(folder)) != NULL;) {
        const int32_t pid = jm_parse_pid(entry->d_name);
        if (pid > 0) {
            add_process(drm, cards, path, pid);
        }
    }
    closedir(folder);
}
