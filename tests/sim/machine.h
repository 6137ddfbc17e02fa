/* A machine's file, and which machine this process's NVML calls go to. */
#ifndef JM_SIM_MACHINE_H
#define JM_SIM_MACHINE_H

#include <stdatomic.h>

#include "card.h"
#include "sim.h"

enum { MAX_GPUS = 16, MAX_CPUS = 8, MAX_CARDS = MAX_GPUS + 2 * MAX_CPUS };

/* The cards are the GPUs, the packages, then each package's DRAM. The first card also holds the settings of
 * the driver as a whole, so it is there even with no GPU. */
struct shared_machine {
    uint64_t magic;
    int gpus, cpus;
    int64_t created_ns;
    _Atomic int64_t unix_offset_ns;
    struct shared_card cards[];
};

struct sim {
    struct shared_machine *shared;
    size_t mapped_bytes;
    int fd, card_count;
    /* A call in progress keeps a closed machine mapped. */
    atomic_int references;
    atomic_bool closed;
    struct card cards[MAX_CARDS];
};

static inline int machine_gpu_cards(const struct sim *sim) {
    return sim->card_count - 2 * sim->shared->cpus;
}

/* The cards are left for the caller to start. */
struct sim *machine_create(const char *path, int gpus, int cpus);
struct sim *machine_open(const char *path);

/* Returns the selected machine, to be released, or NULL. */
struct sim *machine_acquire(void);
void machine_release(struct sim *sim);

/* nvmlInit and nvmlShutdown are counted. The first opens JM_SIM if no machine is selected, and the last then
 * closes it. */
bool machine_enter(void);
bool machine_leave(void);
bool machine_entered(void);

#endif
