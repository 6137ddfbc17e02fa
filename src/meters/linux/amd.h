/* The AMD back end's parts: the library, the cards, which of them are wanted, and a meter for each. */
#ifndef JM_METERS_LINUX_AMD_H
#define JM_METERS_LINUX_AMD_H

#include "meters/linux/drm.h"

/* One GPU as AMD SMI shows it: a card, a die or a partition. */
struct jm_amdsmi_gpu {
    void *handle;
    size_t socket;
    char pci[16], name[64]; /* "" if not reported */
};

typedef JM_ARRAY(struct jm_amdsmi_gpu) jm_amdsmi_gpus;

/* Lists none where the library is missing or does not start. False when memory is short. */
bool jm_amdsmi_list(bool sysfs_has_cards, jm_amdsmi_gpus *gpus);

bool jm_amdsmi_energy(void *handle, uint64_t *energy_uj);
bool jm_amdsmi_power(void *handle, double *watts, bool *is_average);

/* What a gpu_metrics file holds. */
struct jm_amd_metrics {
    unsigned format, content;
    bool has_energy;
    uint64_t energy_uj;
    double watts; /* 0 if absent */
    bool is_average;
};

/* False unless it is whole, and of a known version. The version is set whenever the file has one. */
bool jm_amd_read_metrics(const struct jm_folder *device, struct jm_amd_metrics *metrics);

enum jm_amd_source { JM_AMD_NONE, JM_AMD_SMI, JM_AMD_METRICS, JM_AMD_HWMON_INPUT, JM_AMD_HWMON_AVERAGE };

struct jm_amd_card {
    struct jm_drm_card drm;
    void *handle; /* AMD SMI's, or NULL */
    char name[64], uuid[48];
    size_t partitions;
    enum jm_amd_source energy, power;
    bool power_is_average;
    bool has_counted;             /* its counter is above 0 */
    bool is_apu, is_slow;         /* slow: its average power takes seconds to follow a step */
    bool holds_host;              /* an MI300A, whose socket is all the CPU there is */
    struct jm_amd_card *reporter; /* itself, or the die that reports for both */
};

typedef JM_ARRAY(struct jm_amd_card) jm_amd_cards;

/* From /sys and the library together, each die once. False when memory is short. */
bool jm_amd_list_cards(jm_amd_cards *cards);

/* Finds the best source of its energy and of its power. */
void jm_amd_probe(struct jm_amd_card *card);

/* Fills in the rest of info. */
jm_status jm_amd_add_meter(const struct jm_amd_card *card, const struct jm_meter_info *info,
                           struct jm_found *found);

#endif
