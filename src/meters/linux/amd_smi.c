/* AMD SMI, loaded at run time. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/text.h"
#include "meters/linux/amd.h"

enum { INIT_GPUS = 2, MOST_HANDLES = 128, NO_FIGURE = 0xffff };

/* Its structs change between releases, so each gets far more room than any has needed. */
union answer {
    uint32_t words[1024];
    uint64_t aligned;
    char text[4096];
};

/* The library is not thread-safe, so one lock serves the whole process. It is started once and never shut
 * down: older releases would then end it for the measured program too. */
static struct {
    pthread_mutex_t lock;
    void *library;
    bool is_started;
    uint32_t release; /* 23 for ROCm 6.0, 26 for 7; 0 if not reported */
    int (*init)(uint64_t);
    int (*version)(union answer *);
    int (*sockets)(uint32_t *, void **);
    int (*processors)(void *, uint32_t *, void **);
    int (*bdf)(void *, uint64_t *);
    int (*asic)(void *, union answer *);
    int (*energy)(void *, uint64_t *, float *, uint64_t *);
    int (*power)(void *, union answer *);
} smi = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void free_lock_in_child(void) {
    pthread_mutex_init(&smi.lock, NULL);
}

static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, free_lock_in_child);
}

static void load(const char *symbol, void *function) {
    void *address = dlsym(smi.library, symbol);
    memcpy(function, (const void *)&address, sizeof address);
}

static void *open_library(bool sysfs_has_cards) {
    const char *root = getenv("ROCM_PATH");
    char installed[1024];
    jm_format_text(installed, sizeof installed, "%s/lib/libamd_smi.so",
                   root != NULL && *root == '/' ? root : "/opt/rocm");
    const char *const names[] = {"libamd_smi.so", installed, "libamd_smi.so.26", "libamd_smi.so.25",
                                 "libamd_smi.so.24"};
    /* The measured program's own calls would not take our lock, and /sys has the same figures. */
    void *library = sysfs_has_cards ? dlopen(names[0], RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library != NULL) {
        dlclose(library);
        return NULL;
    }
    for (size_t i = 0; library == NULL && i < (sysfs_has_cards ? JM_COUNT_OF(names) : 2); i++) {
        library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

static bool start(bool sysfs_has_cards) {
    smi.library = smi.library != NULL ? smi.library : open_library(sysfs_has_cards);
    if (smi.library == NULL || smi.is_started) {
        return smi.is_started;
    }
    load("amdsmi_init", (void *)&smi.init);
    load("amdsmi_get_lib_version", (void *)&smi.version);
    load("amdsmi_get_socket_handles", (void *)&smi.sockets);
    load("amdsmi_get_processor_handles", (void *)&smi.processors);
    load("amdsmi_get_gpu_device_bdf", (void *)&smi.bdf);
    load("amdsmi_get_gpu_asic_info", (void *)&smi.asic);
    load("amdsmi_get_energy_count", (void *)&smi.energy);
    load("amdsmi_get_power_info", (void *)&smi.power);
    smi.is_started =
        smi.init != NULL && smi.sockets != NULL && smi.processors != NULL && smi.init(INIT_GPUS) == 0;
    union answer version = {{0}};
    if (smi.is_started && smi.version != NULL && smi.version(&version) == 0) {
        smi.release = version.words[0];
    }
    return smi.is_started;
}

static struct jm_amdsmi_gpu identify(void *handle, size_t socket) {
    struct jm_amdsmi_gpu gpu = {.handle = handle, .socket = socket};
    uint64_t bdf = 0;
    /* The function's bits number a partition, which is no PCI function. */
    if (smi.bdf != NULL && smi.bdf(handle, &bdf) == 0) {
        jm_format_text(gpu.pci, sizeof gpu.pci, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".0",
                       bdf >> 16 & 0xfffff, bdf >> 8 & 0xff, bdf >> 3 & 0x1f);
    }
    union answer asic = {{0}};
    if (smi.asic != NULL && smi.asic(handle, &asic) == 0) {
        asic.text[sizeof gpu.name - 1] = '\0';
        jm_copy_text(gpu.name, sizeof gpu.name, jm_trim(asic.text));
    }
    return gpu;
}

static bool list_started(jm_amdsmi_gpus *gpus) {
    void *sockets[MOST_HANDLES] = {0};
    uint32_t socket_count = MOST_HANDLES;
    socket_count = smi.sockets(&socket_count, sockets) == 0 ? socket_count : 0;
    bool stored = true;
    for (uint32_t socket = 0; socket < socket_count && socket < MOST_HANDLES; socket++) {
        void *handles[MOST_HANDLES] = {0};
        uint32_t count = MOST_HANDLES;
        count = smi.processors(sockets[socket], &count, handles) == 0 ? count : 0;
        for (uint32_t i = 0; stored && i < count && i < MOST_HANDLES; i++) {
            stored = jm_array_push(gpus, identify(handles[i], socket));
        }
    }
    return stored;
}

bool jm_amdsmi_list(bool sysfs_has_cards, jm_amdsmi_gpus *gpus) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    pthread_mutex_lock(&smi.lock);
    const bool stored = !start(sysfs_has_cards) || list_started(gpus);
    pthread_mutex_unlock(&smi.lock);
    return stored;
}

bool jm_amdsmi_energy(void *handle, uint64_t *energy_uj) {
    uint64_t count = 0, stamp_ns = 0;
    float unit_uj = 0;
    pthread_mutex_lock(&smi.lock);
    const bool answered = smi.energy != NULL && smi.energy(handle, &count, &unit_uj, &stamp_ns) == 0;
    pthread_mutex_unlock(&smi.lock);
    /* The library rounds the firmware's unit of 2^-16 J to 15.3 uJ, which is 0.3% high. */
    const double exact_uj = unit_uj > 15.25F && unit_uj < 15.31F ? 1e6 / 65536 : unit_uj;
    const double total_uj = (double)count * exact_uj;
    if (!answered || count == UINT64_MAX || !(exact_uj > 0 && total_uj < 9e18)) {
        return false;
    }
    *energy_uj = (uint64_t)total_uj;
    return true;
}

static bool is_figure(uint32_t watts) {
    return watts > 0 && watts < NO_FIGURE;
}

/* The struct starts: to release 23, average; then current, average; from 26, a 64-bit choice of the two,
 * current, average. Voltages follow. A card has one of the two figures. */
bool jm_amdsmi_power(void *handle, double *watts, bool *is_average) {
    union answer info = {{0}};
    pthread_mutex_lock(&smi.lock);
    const bool answered = smi.power != NULL && smi.power(handle, &info) == 0;
    const uint32_t release = smi.release;
    pthread_mutex_unlock(&smi.lock);
    const uint32_t *words = info.words;
    const bool is_oldest = release > 0 && release <= 23;
    const bool is_newest = release >= 26 || (is_figure(words[0]) && words[1] == 0 &&
                                             (words[2] == words[0] || words[3] == words[0]));
    const uint32_t current = is_oldest ? 0 : words[is_newest ? 2 : 0];
    const uint32_t average = words[is_oldest ? 0 : 1 + 2 * is_newest];
    const uint32_t figure = is_figure(current) ? current : is_figure(average) ? average : words[0];
    if (!answered || !is_figure(figure)) {
        return false;
    }
    *watts = figure;
    *is_average = !is_figure(current);
    return true;
}
