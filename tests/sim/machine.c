#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file from a build with another layout is refused. */
static const uint64_t magic = UINT64_C(0x4a4d53494d000000) + sizeof(struct shared_card);
static const off_t log_bytes = (off_t)LOG_STORED * (off_t)sizeof(struct entry);

static pthread_mutex_t selection_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sim *selected;
static struct sim *from_environment;
static atomic_int entries;

static void lock_selection(void) {
    pthread_mutex_lock(&selection_lock);
}

static void unlock_selection(void) {
    pthread_mutex_unlock(&selection_lock);
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(lock_selection, unlock_selection, unlock_selection);
}

/* Takes over the descriptor. */
static struct sim *map(int fd, int gpus, int cpus) {
    const int card_count = (gpus > 0 ? gpus : 1) + 2 * cpus;
    const size_t bytes = sizeof(struct shared_machine) + (size_t)card_count * sizeof(struct shared_card);
    struct sim *sim = calloc(1, sizeof *sim);
    void *mapped = sim ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        fail_with("cannot map the machine: %s", strerror(errno));
        free(sim);
        close(fd);
        return NULL;
    }
    /* Reading ahead would fill the file's holes, at every creation. */
    madvise(mapped, bytes, MADV_RANDOM);
    sim->shared = mapped;
    sim->mapped_bytes = bytes;
    sim->fd = fd;
    sim->card_count = card_count;
    sim->references = 1;
    for (int i = 0; i < card_count; i++) {
        struct shared_card *shared = &sim->shared->cards[i];
        const off_t offset = (off_t)bytes + 2 * log_bytes * i;
        sim->cards[i] =
            (struct card){.shared = shared,
                          .state = &shared->state,
                          .config = &shared->state.config,
                          .history = {&shared->history, &shared->state.history_count, fd, offset},
                          .queue = {&shared->queue, &shared->state.queue_count, fd, offset + log_bytes}};
    }
    return sim;
}

static int create_file(const char *path) {
    if (!path) {
        return memfd_create("jm-sim", MFD_CLOEXEC);
    }
    /* A new file, since processes may still have an older one mapped; and one that other users can drive. */
    unlink(path);
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        fchmod(fd, 0666);
    }
    return fd;
}

struct sim *machine_create(const char *path, int gpus, int cpus) {
    const int fd = create_file(path);
    struct sim *sim = fd < 0 ? NULL : map(fd, gpus, cpus);
    if (!sim || ftruncate(fd, (off_t)sim->mapped_bytes) != 0) {
        fail_with("cannot create %s: %s", path ? path : "a machine", strerror(errno));
        machine_release(sim);
        return NULL;
    }
    sim->shared->magic = magic;
    sim->shared->gpus = gpus;
    sim->shared->cpus = cpus;
    return sim;
}

struct sim *machine_open(const char *path) {
    path = path ? path : getenv("JM_SIM");
    if (!path) {
        fail_with("JM_SIM is not set: point it at a machine's file");
        return NULL;
    }
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        fail_with("cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct shared_machine header;
    struct stat file;
    const bool ours = pread(fd, &header, sizeof header, 0) == (ssize_t)sizeof header &&
                      header.magic == magic && (unsigned)header.gpus <= MAX_GPUS &&
                      (unsigned)header.cpus <= MAX_CPUS && fstat(fd, &file) == 0;
    if (!ours) {
        close(fd);
    }
    struct sim *sim = ours ? map(fd, header.gpus, header.cpus) : NULL;
    if (!sim || file.st_size < (off_t)sim->mapped_bytes) {
        fail_with("%s is not a whole machine made by this build", path);
        machine_release(sim);
        return NULL;
    }
    return sim;
}

void machine_release(struct sim *sim) {
    if (sim && atomic_fetch_sub(&sim->references, 1) == 1) {
        munmap(sim->shared, sim->mapped_bytes);
        close(sim->fd);
        free(sim);
    }
}

struct sim *machine_acquire(void) {
    lock_selection();
    struct sim *sim = selected ? selected : from_environment;
    if (sim) {
        sim->references++;
    }
    unlock_selection();
    return sim;
}

void sim_select(struct sim *sim) {
    lock_selection();
    selected = sim;
    unlock_selection();
}

struct sim *sim_attach(const char *path) {
    struct sim *sim = machine_open(path);
    if (sim) {
        sim_select(sim);
    }
    return sim;
}

void sim_close(struct sim *sim) {
    if (!sim) {
        return;
    }
    lock_selection();
    if (selected == sim) {
        selected = NULL;
    }
    unlock_selection();
    sim->closed = true;
    machine_release(sim);
}

bool machine_enter(void) {
    lock_selection();
    if (!selected && !from_environment) {
        from_environment = machine_open(NULL);
    }
    const bool found = selected || from_environment;
    entries += found;
    unlock_selection();
    return found;
}

bool machine_leave(void) {
    lock_selection();
    const bool entered = entries > 0;
    if (entered && --entries == 0) {
        machine_release(from_environment);
        from_environment = NULL;
    }
    unlock_selection();
    return entered;
}

bool machine_entered(void) {
    return entries > 0;
}
