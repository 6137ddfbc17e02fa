/* The NVIDIA back end's parts: the driver, its cards, which of them are wanted, and a meter for each. */
#ifndef JM_METERS_NVIDIA_H
#define JM_METERS_NVIDIA_H

#include <stdatomic.h>

#include "meters/meter.h"
#include "meters/nvml_api.h"

/* One initialisation of the driver, shared by the meters of one search. */
struct jm_nvml {
    struct jm_nvml_api api;
    char version[JM_NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    atomic_int holders;
};

#define JM_NVML_CALL(nvml, function, ...)                                                                    \
    ((nvml)->api.function != NULL ? (nvml)->api.function(__VA_ARGS__)                                        \
                                  : (jm_nvml_code)JM_NVML_ERROR_FUNCTION_NOT_FOUND)

/* *opened is NULL where there is no working driver, and a notice says why: one of weight if_absent where
 * there is none at all. */
jm_status jm_nvml_open(enum jm_notice_weight if_absent, struct jm_found *found, struct jm_nvml **opened);
struct jm_nvml *jm_nvml_hold(struct jm_nvml *nvml);
void jm_nvml_release(struct jm_nvml *nvml);

bool jm_nvml_is_unsupported(jm_nvml_code code);
const char *jm_nvml_reason(const struct jm_nvml *nvml, jm_nvml_code code);
const char *jm_nvml_cure(jm_nvml_code code);

struct jm_nvml_card {
    int index;
    jm_nvml_code fault; /* why it cannot be reached, or JM_NVML_SUCCESS */
    jm_nvml_device device;
    char name[JM_NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE]; /* "" if not reported */
    bool visible, wanted, sliced;                  /* sliced: named through one of its MIG slices */
};

enum { JM_NVML_MOST_CARDS = 128 };

struct jm_nvml_cards {
    struct jm_nvml *nvml;
    size_t count;
    struct jm_nvml_card at[JM_NVML_MOST_CARDS];
};

void jm_nvml_card_title(const struct jm_nvml_card *card, char *title, size_t size);

/* The card with this UUID or unique start of one, or that has such a MIG slice; else NULL. */
struct jm_nvml_card *jm_nvml_find_uuid(struct jm_nvml_cards *cards, const char *uuid);

/* The cards as a CUDA program numbers them. A card is there once for each of its slices. */
struct jm_cuda_view {
    struct jm_nvml_card *at[JM_NVML_MOST_CARDS];
    size_t count;
    bool order_guessed; /* CUDA sorts unlike cards by speed, by a rule that it does not publish */
    bool by_index;      /* CUDA_VISIBLE_DEVICES uses that order */
    bool renumbered;    /* it was taken to hold the host's numbers for just these cards */
    char flaw[192];     /* what is wrong with it, or "" */
};

/* variable is CUDA_VISIBLE_DEVICES, or NULL. */
void jm_cuda_view(struct jm_nvml_cards *cards, const char *variable, struct jm_cuda_view *view);

jm_status jm_nvml_add_meter(struct jm_nvml *nvml, const struct jm_nvml_card *card, struct jm_found *found);

/* The driver's own word for it, and above every known one. */
#define JM_NVML_UNKNOWN_ARCHITECTURE 0xffffffffU

/* As the driver gives it; else by the compute capability; else by the card's name. */
unsigned jm_nvml_architecture(const struct jm_nvml *nvml, jm_nvml_device device);

/* "A100" is in "NVIDIA A100-SXM4-80GB", but not in "NVIDIA RTX A1000". */
bool jm_nvml_has_model(const char *name, const char *model);

struct jm_sensor_facts jm_nvml_facts(const struct jm_nvml *nvml, const struct jm_nvml_card *card);
enum jm_fragility jm_nvml_fragility(const char *card_name);

/* False if the card reports none of it. */
bool jm_nvml_health(const struct jm_nvml *nvml, jm_nvml_device device, struct jm_health *health);
struct jm_controls jm_nvml_controls(const struct jm_nvml *nvml, jm_nvml_device device);

#endif
