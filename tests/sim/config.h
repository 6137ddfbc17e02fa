/* What a device is like, and the key=value text that says so. */
#ifndef JM_SIM_CONFIG_H
#define JM_SIM_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TEXT_SIZE = 96, MAX_MIG_SLICES = 7, COUNTER_SUMS = 16 };

enum call_kind {
    CALL_INIT,
    CALL_HANDLE,
    CALL_IDENTITY,
    CALL_ENERGY,
    CALL_POWER,
    CALL_INSTANT,
    CALL_FIELDS,
    CALL_SAMPLES,
    CALL_CLOCKS,
    CALL_THROTTLE,
    CALL_TEMPERATURE,
    CALL_UTILIZATION,
    CALL_LIMITS,
    CALL_SET_LIMIT,
    CALL_SET_CLOCKS,
    CALL_PROCESSES,
    CALL_PROCESS_SAMPLES,
    CALL_ACCOUNTING,
    CALL_KINDS
};
#define KIND(kind) (1 << (kind))

struct sensor {
    int64_t period_ns, jitter_ns, lag_ns, window_ns;
    int64_t phase_ns; /* after the machine's creation; negative for a seeded one */
    double noise, gain;
    int status; /* what NVML answers when asked for it */
};

struct config {
    char name[TEXT_SIZE], uuid[TEXT_SIZE], driver_version[TEXT_SIZE];
    int architecture, compute_major, compute_minor, cores, pci_bus, mig_slices;

    double idle_w, raised_w;
    int64_t raised_hold_ns, raised_decay_ns;

    struct sensor counter, power, ring;
    int64_t counter_delay_ns, sweep_ns, instant_window_ns, average_window_ns, busy_window_ns;
    int fragile, instant_status, average_status, field_scope, ring_entries, ring_junk;

    int64_t latency_ns, other_latency_ns, sweep_wait_ns;
    double latency_before, latency_spread;

    double ambient_c, heat_c_per_w, leak_w_per_c, throttle_c;
    int64_t heat_ns;
    double limit_w, default_limit_w, min_limit_w, max_limit_w;
    int max_clock_mhz, base_clock_mhz, idle_clock_mhz, memory_clock_mhz, locked_mhz;
    int set_limit_status, set_clocks_status, extra_reasons;

    int accounting, no_process_memory, parent_list_status;
    int64_t process_period_ns;

    int init_status, lost, no_permission, stuck, error, error_kinds, error_count, unsupported_kinds;
    int hang_kinds, zero_power;
    int64_t hang_ns;
    /* These act once, and are then cleared. */
    int reset, glitch;
    double counter_j;
};

enum glitch { GLITCH_NONE, GLITCH_LOW, GLITCH_HIGH };

/* One `[target.]key=value` word. The value may be in quotes. */
struct setting {
    char target[16], key[32], value[TEXT_SIZE];
};

/* Takes the next word off *text. Returns 1, 0 at the end, or -1 for bad text. */
int setting_next(const char **text, struct setting *setting);

bool config_set(struct config *config, const char *key, const char *value);
bool config_preset(struct config *config, const char *name);

/* Whether the keys make sense together. */
bool config_check(const struct config *config);

bool parse_number(const char *what, const char *text, double low, double high, double *number);
bool parse_kinds(const char *text, int *kinds);

/* Keeps the message for sim_error(), and returns false. */
bool fail_with(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
