/* Finds a card by its UUID, or by that of a MIG slice on it. */
#include "base/text.h"
#include "meters/nvidia.h"

static const char *without_prefix(const char *uuid, const char *prefix) {
    return jm_starts_with_ignoring_case(uuid, prefix) ? uuid + strlen(prefix) : uuid;
}

static struct jm_nvml_card *find_card(struct jm_nvml_cards *cards, const char *uuid) {
    const char *digits = without_prefix(uuid, "GPU-");
    struct jm_nvml_card *match = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < cards->count && *digits != '\0'; i++) {
        const char *own = without_prefix(cards->at[i].uuid, "GPU-");
        if (jm_equal_ignoring_case(own, digits)) {
            return &cards->at[i];
        }
        if (jm_starts_with_ignoring_case(own, digits)) {
            match = &cards->at[i];
            matches++;
        }
    }
    return matches == 1 ? match : NULL;
}

static bool read_uuid(const struct jm_nvml *nvml, jm_nvml_device device,
                      char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE]) {
    const jm_nvml_code code = JM_NVML_CALL(nvml, uuid, device, uuid, JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE);
    uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE - 1] = '\0';
    return code == JM_NVML_SUCCESS;
}

static struct jm_nvml_card *ask_for_parent(struct jm_nvml_cards *cards, const char *slice_uuid) {
    jm_nvml_device device = NULL, parent = NULL;
    if (JM_NVML_CALL(cards->nvml, by_uuid, slice_uuid, &device) != JM_NVML_SUCCESS) {
        return NULL;
    }
    if (JM_NVML_CALL(cards->nvml, slice_parent, device, &parent) == JM_NVML_SUCCESS) {
        device = parent;
    }
    char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE] = "";
    return read_uuid(cards->nvml, device, uuid) ? find_card(cards, uuid) : NULL;
}

static bool has_slice(const struct jm_nvml *nvml, const struct jm_nvml_card *card, const char *uuid_start) {
    enum { MOST_SLICES = 64 };
    unsigned count = 0;
    if (card->fault != JM_NVML_SUCCESS ||
        JM_NVML_CALL(nvml, most_slices, card->device, &count) != JM_NVML_SUCCESS) {
        return false;
    }
    for (unsigned i = 0; i < count && i < MOST_SLICES; i++) {
        jm_nvml_device slice = NULL;
        char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE] = "";
        if (JM_NVML_CALL(nvml, slice, card->device, i, &slice) == JM_NVML_SUCCESS &&
            read_uuid(nvml, slice, uuid) && jm_starts_with_ignoring_case(uuid, uuid_start)) {
            return true;
        }
    }
    return false;
}

static struct jm_nvml_card *search_slices(struct jm_nvml_cards *cards, const char *uuid_start) {
    struct jm_nvml_card *match = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < cards->count; i++) {
        if (has_slice(cards->nvml, &cards->at[i], uuid_start)) {
            match = &cards->at[i];
            matches++;
        }
    }
    return matches == 1 ? match : NULL;
}

static struct jm_nvml_card *find_sliced_card(struct jm_nvml_cards *cards, const char *slice_uuid) {
    /* Before driver 470 a slice was MIG-<the card's UUID>/<GPU instance>/<compute instance>. */
    const char *rest = without_prefix(slice_uuid, "MIG-");
    if (strchr(rest, '/') != NULL || jm_starts_with_ignoring_case(rest, "GPU-")) {
        char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE];
        jm_format_text(uuid, sizeof uuid, "%.*s", (int)strcspn(rest, "/"), rest);
        return find_card(cards, uuid);
    }
    struct jm_nvml_card *card = ask_for_parent(cards, slice_uuid);
    if (card == NULL) {
        card = search_slices(cards, slice_uuid);
    }
    /* A driver that cannot list slices still leaves no doubt where there is one card. */
    if (card == NULL && cards->count == 1 && cards->nvml->api.slice == NULL) {
        card = &cards->at[0];
    }
    return card;
}

struct jm_nvml_card *jm_nvml_find_uuid(struct jm_nvml_cards *cards, const char *uuid) {
    return jm_starts_with_ignoring_case(uuid, "MIG-") ? find_sliced_card(cards, uuid)
                                                      : find_card(cards, uuid);
}
