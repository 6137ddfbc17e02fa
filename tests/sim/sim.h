/* Controls the simulated machine behind the stand-in libnvidia-ml.so.1. docs/simulator.md lists the keys.
 *
 *     struct sim *sim = sim_create(NULL, "gpus=2 preset=h100 gpu1.preset=rtx4090 seed=7");
 *     sim_load(sim, 0, 500);
 *     sim_set(sim, "gpu1.lost=1");
 *     double joules = sim_true_joules(sim, 0, start_ns, end_ns);
 *     sim_close(sim);
 *
 * Instants are nanoseconds on CLOCK_MONOTONIC, or on the clock given to sim_use_clock(). Any thread may call
 * anything. A function that fails returns false, NULL, NaN or -1, and sim_error() says why. */
#ifndef JM_SIM_H
#define JM_SIM_H

#include <stdbool.h>
#include <stdint.h>

/* A device is a GPU's index or one of these. Figures for SIM_ALL_GPUS are sums. */
#define SIM_ALL_GPUS (-1)
#define SIM_CPU(package) (100 + (package))
#define SIM_DRAM(package) (200 + (package))

struct sim;

/* Makes a machine from key=value words, and selects it. Other processes reach it through JM_SIM=path; with a
 * NULL path it has no name, and is cheaper to make. */
struct sim *sim_create(const char *path, const char *settings);

/* Opens and selects an existing machine. A NULL path means JM_SIM. */
struct sim *sim_attach(const char *path);

/* Makes this process's NVML calls go to that machine. With none selected, nvmlInit opens JM_SIM, and answers
 * DRIVER_NOT_LOADED without it. */
void sim_select(struct sim *sim);

/* Calls of this process that hang in the machine return. The file stays. */
void sim_close(struct sim *sim);

/* Changes settings and faults, as of now. Bad text changes nothing. */
bool sim_set(struct sim *sim, const char *settings);

/* Why this thread's last call failed. */
const char *sim_error(void);

/* A load is the device's whole draw, not what it adds to idle; 0 means idle. The power limit caps it (700 W
 * on h100, 450 W on rtx4090), so ask sim_true_joules() for the truth. */
bool sim_load(struct sim *sim, int device, double watts);

/* The same, ending by itself unless another load has replaced it. */
bool sim_load_for(struct sim *sim, int device, double watts, int64_t duration_ns);

/* Queues a load. Instants must not decrease, and one in the past means now. 262,144 may wait at once. */
bool sim_load_at(struct sim *sim, int device, double watts, int64_t instant_ns);

enum sim_list { SIM_COMPUTE, SIM_GRAPHICS, SIM_MPS, SIM_EXITED };

struct sim_process {
    int pid, sm_pct, memory_mib;
    int list;  /* an enum sim_list */
    int slice; /* its MIG slice, from 1; or 0 */
};

/* Puts a process on a GPU, changes it, or takes it off. It draws no power of itself. A card holds 512. */
bool sim_process(struct sim *sim, int gpu, const struct sim_process *process);

/* The energy really drawn. Each instant must be past, and either within the last 262,144 changes of power
 * or no later than sim_created_ns(), before which the device idled. */
double sim_true_joules(struct sim *sim, int device, int64_t start_ns, int64_t end_ns);

/* What the counter shows, without a call's cost or harm. */
double sim_counter_joules(struct sim *sim, int device);

/* The energy that reads have taken from the counter so far. */
double sim_lost_joules(struct sim *sim, int device);

/* NVML calls by all processes so far, of the kinds in a comma-separated list: init, handle, identity, energy,
 * power, instant, fields, samples, clocks, throttle, temperature, utilization, limits, set_limit, set_clocks,
 * processes, process_samples, accounting.
 * A fields call also counts as energy, instant or power where it asks for those. "all" counts each call to a
 * card once, and "hanging" gives the calls that have begun to hang and not returned. */
int64_t sim_calls(struct sim *sim, int device, const char *kinds);

int64_t sim_created_ns(const struct sim *sim);

/* What is added to an instant for the Unix stamps of samples and fields. At first it is the real offset. */
int64_t sim_unix_offset_ns(const struct sim *sim);
void sim_set_unix_offset(struct sim *sim, int64_t offset_ns);

/* Replaces this process's clock; NULLs bring the real one back. Do it before making the machine. A call's
 * latency goes through sleep_until. */
void sim_use_clock(int64_t (*now_ns)(void), void (*sleep_until)(int64_t instant_ns));

/* A ready-made clock for the above, which only sim_sleep_until() and the latency of calls move. */
void sim_use_virtual_clock(int64_t start_ns);

int64_t sim_now_ns(void);
void sim_sleep_until(int64_t instant_ns);

#endif
