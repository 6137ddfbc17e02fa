/* One interface for every kind of hardware: find it, read it, say why not. */
#ifndef JM_METERS_METER_H
#define JM_METERS_METER_H

#include "base/array.h"
#include "joulemark.h"
#include "timeline/reading.h"

enum jm_meter_kind { JM_METER_GPU, JM_METER_CPU, JM_METER_DRAM, JM_METER_OTHER };

enum jm_meter_cover { JM_COVERS_DEVICE, JM_COVERS_GPU_AND_CPU, JM_COVERS_MACHINE };

struct jm_meter_info {
    char id[96];      /* stable, such as a GPU's UUID */
    char name[128];   /* "GPU 0 NVIDIA H100 80GB HBM3", "CPU package 0", "DRAM 0" */
    char backend[24]; /* "nvml", "powercap", "perf", "cpu_time" */
    char driver[80];  /* its version, or "" */
    char note[256];   /* for doctor: why it is not counted, that dies mirror, how an estimate is made */
    /* A GPU's address as the kernel writes it, "0000:03:00.0", or "". The twin is a second die that this
     * meter covers too. */
    char pci[16], twin_pci[16];
    enum jm_meter_kind kind;
    int index;     /* as nvidia-smi shows it, or the package's number */
    bool counted;  /* in the total; psys, core and uncore are not */
    bool is_spare; /* not counted, unless the session finds that nothing better covers it */
    enum jm_meter_cover covers;
    struct jm_sensor_facts facts;
};

enum jm_read { JM_READ_OK, JM_READ_UNSUPPORTED, JM_READ_FAILED };

/* Whether reading the counter makes it lose energy. */
enum jm_fragility { JM_FRAGILITY_UNKNOWN, JM_FRAGILE, JM_STURDY };

struct jm_ring_sample {
    int64_t unix_us;
    double watts;
};

enum { JM_MOST_DATED = 128 };

/* Readings of a coarse counter, which chooses for itself when it is read. */
struct jm_dated {
    struct jm_dated_energy {
        int64_t at_ns;
        uint64_t energy_uj;
    } at[JM_MOST_DATED]; /* those not given before, oldest first */
    size_t count;
    int64_t due_ns; /* when to ask again; set after a failure too */
};

enum jm_permission { JM_PERMISSION_UNKNOWN, JM_PERMITTED, JM_NEEDS_ROOT, JM_NOT_SUPPORTED };

struct jm_controls {
    enum jm_permission power_limit, clock_lock;
    double min_limit_w, max_limit_w, default_limit_w; /* NAN if not reported */
};

struct jm_meter;

/* All but close may be NULL. One thread at a time calls a meter, and a call may hang for good. After a
 * failure the output is left alone. */
struct jm_meter_ops {
    enum jm_read (*read_counter)(struct jm_meter *meter, uint64_t *energy_uj);
    /* In its place for a coarse fast counter. gap_ns is how often news is wanted. */
    enum jm_read (*read_dated)(struct jm_meter *meter, int64_t gap_ns, struct jm_dated *dated);
    /* Never disturbs the counter. */
    enum jm_read (*read_power)(struct jm_meter *meter, double *watts);
    /* Disturbs a fragile counter. */
    enum jm_read (*read_instant)(struct jm_meter *meter, double *watts);
    /* The newest samples after since_unix_us, oldest first. *count is the room on entry. None is no failure.
     */
    enum jm_read (*read_ring)(struct jm_meter *meter, int64_t since_unix_us, struct jm_ring_sample *samples,
                              size_t *count);
    enum jm_read (*read_health)(struct jm_meter *meter, struct jm_health *health);
    /* Changes nothing on the device. */
    void (*read_controls)(struct jm_meter *meter, struct jm_controls *controls);
    /* Releases the meter itself too. */
    void (*close)(struct jm_meter *meter);
};

/* A back end's own struct starts with this one. */
struct jm_meter {
    const struct jm_meter_ops *ops;
    struct jm_meter_info info;
    enum jm_fragility fragility; /* what is known of its family, without a test */
    char failure[128];           /* why the latest failed read failed */
};

enum jm_notice_weight {
    JM_NOTICE_ABSENT,    /* no such hardware here: for doctor, and to explain an estimate or a refusal */
    JM_NOTICE_WARNING,   /* goes into every result */
    JM_NOTICE_UNMEASURED /* a wanted device cannot be read: every result is partial too */
};

struct jm_notice {
    enum jm_notice_weight weight;
    char code[32]; /* a stable word */
    char subject[128], reason[256], cure[256];
};

enum jm_gpu_numbering {
    JM_GPUS_VISIBLE, /* those in CUDA_VISIBLE_DEVICES; no list */
    JM_GPUS_SMI,
    JM_GPUS_CUDA
};

struct jm_meter_request {
    bool want_gpu, want_cpu;
    enum jm_gpu_numbering numbering;
    char gpus[1024]; /* "all", or indices and UUIDs with commas */
};

/* How one search for GPUs stands. Each maker's cards are numbered on from those of the one before. */
struct jm_gpu_census {
    size_t numbered, visible;
    bool is_claimed[sizeof((struct jm_meter_request *)0)->gpus]; /* each entry of the request's list */
};

struct jm_found {
    JM_ARRAY(struct jm_meter *) meters;
    JM_ARRAY(struct jm_notice) notices;
    struct jm_gpu_census census;
};

/* Each adds what it finds. Finding nothing is no failure; a request that names no real card is JM_INVALID.
 * A GPU's counter is not read, since that may disturb it; the search for GPUs may hang in the driver. */
jm_status jm_find_gpus(const struct jm_meter_request *request, struct jm_found *found);
jm_status jm_find_cpus(struct jm_found *found);

/* A chip whose CPU and GPU have one source. It looks only if those two have found no meter. */
jm_status jm_find_chips(const struct jm_meter_request *request, struct jm_found *found);

/* The meters of a board, a node or a battery. None is counted yet, and the search may hang in firmware. */
jm_status jm_find_boards(struct jm_found *found);

/* Adds a meter whose counter is an estimate from CPU time: that of this process's descendants, living or
 * reaped, and with_self its own too. */
jm_status jm_add_cpu_estimate(bool with_self, struct jm_found *found);

/* Closes the meters that are still in it. */
void jm_found_free(struct jm_found *found);

#endif
