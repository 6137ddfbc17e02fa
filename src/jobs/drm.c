#include "jobs/drm.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/procfs.h"

/* What a search of a process's descriptors waits, for each of them; and if it is idle, for each process. */
static const int64_t GAP_PER_DESCRIPTOR_NS = 20 * JM_MS, IDLE_GAP_PER_PROCESS_NS = 30 * JM_MS;
static const int64_t LONGEST_GAP_NS = 10 * JM_S;
static const int64_t REST_NS =
    2 * JM_S; /* a client with little memory is a user for this long after it worked */

struct jm_job_card *jm_drm_card(const jm_job_cards *cards, const char *pci) {
    for (size_t i = 0; pci[0] != '\0' && i < cards->count; i++) {
        struct jm_job_card *card = &cards->at[i];
        if (card->watch == NULL && (jm_equal_ignoring_case(card->info.pci, pci) ||
                                    jm_equal_ignoring_case(card->info.twin_pci, pci))) {
            return card;
        }
    }
    return NULL;
}

static bool is_device_memory(const char *key) {
    static const char *const starts[] = {"drm-memory-vram", "drm-resident-vram", "drm-total-vram",
                                         "drm-resident-local", "drm-total-local"};
    for (size_t i = 0; i < JM_COUNT_OF(starts); i++) {
        if (jm_starts_with(key, starts[i])) {
            return true;
        }
    }
    return false;
}

static void take_line(struct jm_drm_client *client, const char *key, char *value) {
    if (strcmp(key, "drm-pdev") == 0) {
        jm_copy_text(client->pci, sizeof client->pci, value);
        return;
    }
    const double unit = strstr(value, "KiB") != NULL ? 0x1p10 : strstr(value, "MiB") != NULL ? 0x1p20 : 1;
    value[strspn(value, "0123456789")] = '\0';
    uint64_t number = 0;
    if (!jm_parse_unsigned(value, &number) || jm_starts_with(key, "drm-engine-capacity-")) {
        return;
    }
    if (strcmp(key, "drm-client-id") == 0) {
        client->id = number;
    } else if (jm_starts_with(key, "drm-engine-")) {
        client->busy_ns += (double)number;
    } else if (jm_starts_with(key, "drm-cycles-")) {
        client->cycles += (double)number;
    } else if (jm_starts_with(key, "drm-total-cycles-")) {
        client->total_cycles = fmax(client->total_cycles, (double)number);
    } else if (is_device_memory(key)) {
        client->memory_bytes = fmax(client->memory_bytes, unit * (double)number);
    }
}

/* False if the descriptor is closed, or is no DRM client's. An empty file says neither. */
static bool read_client(const struct jm_processes *processes, struct jm_drm_descriptor descriptor,
                        struct jm_drm_client *client) {
    char name[32], text[8192];
    jm_format_text(name, sizeof name, "fdinfo/%d", descriptor.number);
    const ssize_t length = jm_process_read(processes, descriptor.pid, name, text, sizeof text);
    /* Old kernels give no id, and a process then counts as one client. */
    *client = (struct jm_drm_client){.id = UINT64_MAX - (uint64_t)descriptor.pid, .memory_bytes = -1};
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        char *colon = strchr(line, ':');
        if (colon != NULL && jm_starts_with(line, "drm-")) {
            *colon = '\0';
            take_line(client, line, jm_trim(colon + 1));
        }
    }
    return length == 0 || client->pci[0] != '\0';
}

static bool is_known(const struct jm_drm *drm, struct jm_drm_descriptor descriptor) {
    for (size_t i = 0; i < drm->descriptors.count; i++) {
        if (drm->descriptors.at[i].pid == descriptor.pid &&
            drm->descriptors.at[i].number == descriptor.number) {
            return true;
        }
    }
    return false;
}

/* A link is cheaper to read than the details, and rules most descriptors out. Returns how many there are. */
static int64_t search_descriptors(struct jm_drm *drm, const struct jm_processes *processes, int32_t pid) {
    const int details = jm_process_open_folder(processes, pid, "fdinfo");
    DIR *folder = details >= 0 ? fdopendir(details) : NULL;
    int64_t count = 0;
    for (const struct dirent *entry = NULL; folder != NULL && (entry = readdir(folder)) != NULL; count++) {
        char name[64], target[256] = "";
        const struct jm_drm_descriptor descriptor = {pid, jm_parse_pid(entry->d_name)};
        jm_format_text(name, sizeof name, "%d/fd/%d", pid, descriptor.number);
        if (entry->d_name[0] != '.' &&
            (readlinkat(dirfd(processes->folder), name, target, sizeof target - 1) < 0 ||
             strstr(target, "/dri/") != NULL) &&
            !is_known(drm, descriptor)) {
            (void)jm_array_push(&drm->descriptors, descriptor);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    } else if (details >= 0) {
        close(details);
    }
    return count;
}

static void search_processes(struct jm_drm *drm, struct jm_processes *processes, int64_t now_ns) {
    const int64_t idle_gap_ns = (int64_t)processes->all.count * IDLE_GAP_PER_PROCESS_NS;
    for (size_t i = 0; i < processes->all.count; i++) {
        struct jm_process *process = &processes->all.at[i];
        const bool is_idle = process->worked_ns != now_ns && !jm_process_is_young(process, now_ns);
        if (process->was_read && !process->is_kernels &&
            (process->descriptors_due_ns == 0 ||
             now_ns >= process->descriptors_due_ns + (is_idle ? idle_gap_ns : 0))) {
            const int64_t count = search_descriptors(drm, processes, process->pid);
            process->descriptors_due_ns = now_ns + jm_min_ns(count * GAP_PER_DESCRIPTOR_NS, LONGEST_GAP_NS);
        }
    }
}

static void follow(struct jm_drm_client *client, const struct jm_drm_client *read, int64_t now_ns) {
    const double total_cycles = read->total_cycles - client->total_cycles;
    client->work = total_cycles > 0
                       ? fmax(read->cycles - client->cycles, 0) / total_cycles
                       : fmax(read->busy_ns - client->busy_ns, 0) / (double)(now_ns - client->seen_ns);
    client->worked_ns = client->work > 0 ? now_ns : client->worked_ns;
    client->busy_ns = fmax(client->busy_ns, read->busy_ns);
    client->cycles = fmax(client->cycles, read->cycles);
    client->total_cycles = fmax(client->total_cycles, read->total_cycles);
    client->memory_bytes = read->memory_bytes;
    client->seen_ns = now_ns;
    client->owner_started = -1;
}

/* A client that several processes hold counts once, for the youngest: the others only opened it for that one.
 */
static void note_client(struct jm_drm *drm, const struct jm_drm_client *read, const struct jm_process *holder,
                        int64_t now_ns) {
    size_t i = 0;
    while (i < drm->clients.count &&
           (drm->clients.at[i].id != read->id || strcmp(drm->clients.at[i].pci, read->pci) != 0)) {
        i++;
    }
    if (i == drm->clients.count && !jm_array_push(&drm->clients, *read)) {
        return;
    }
    struct jm_drm_client *client = &drm->clients.at[i];
    if (client->seen_ns == 0) {
        client->seen_ns = now_ns;
        client->worked_ns = read->busy_ns > 0 || read->cycles > 0 ? now_ns : 0;
    } else if (client->seen_ns != now_ns) {
        follow(client, read, now_ns);
    }
    if (client->owner == 0 || holder->started > client->owner_started) {
        client->owner = holder->pid;
        client->owner_started = holder->started;
    }
}

static void read_clients(struct jm_drm *drm, const struct jm_processes *processes, const jm_job_cards *cards,
                         int64_t now_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < drm->descriptors.count; i++) {
        const struct jm_drm_descriptor descriptor = drm->descriptors.at[i];
        const struct jm_process *holder = jm_process_find(processes, descriptor.pid);
        struct jm_drm_client client;
        if (holder != NULL && read_client(processes, descriptor, &client)) {
            drm->descriptors.at[kept++] = descriptor;
            if (jm_drm_card(cards, client.pci) != NULL) {
                note_client(drm, &client, holder, now_ns);
            }
        }
    }
    drm->descriptors.count = kept;
}

static void list_users(struct jm_drm *drm, const jm_job_cards *cards, int64_t now_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < drm->clients.count; i++) {
        const struct jm_drm_client client = drm->clients.at[i];
        struct jm_job_card *card = jm_drm_card(cards, client.pci);
        const bool is_user = client.memory_bytes >= JM_DRM_LEAST_MEMORY_BYTES ||
                             (client.worked_ns != 0 && now_ns - client.worked_ns < REST_NS);
        struct jm_gpu_user *user = card != NULL && client.seen_ns == now_ns && is_user
                                       ? jm_gpu_user_entry(&card->users.list, client.owner)
                                       : NULL;
        if (user != NULL) {
            user->work += client.work;
            user->memory_bytes += fmax(client.memory_bytes, 0);
        }
        if (now_ns - client.seen_ns < REST_NS) {
            drm->clients.at[kept++] = client;
        }
    }
    drm->clients.count = kept;
}

void jm_drm_survey(struct jm_drm *drm, struct jm_processes *processes, jm_job_cards *cards, int64_t now_ns) {
    bool has_any = false;
    for (size_t i = 0; i < cards->count; i++) {
        struct jm_job_card *card = &cards->at[i];
        if (card->watch == NULL && card->info.pci[0] != '\0') {
            card->users.list.count = 0;
            card->users.is_listed = card->users.has_work = has_any = true;
        }
    }
    if (has_any) {
        search_processes(drm, processes, now_ns);
        read_clients(drm, processes, cards, now_ns);
        list_users(drm, cards, now_ns);
        jm_rocm_survey(drm, cards);
    }
}

void jm_drm_free(struct jm_drm *drm) {
    jm_array_free(&drm->descriptors);
    jm_array_free(&drm->clients);
    jm_array_free(&drm->nodes);
}
