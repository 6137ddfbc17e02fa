/* Intel's discrete GPUs, through the energy counter that i915 and xe put in hwmon. */
#include <math.h>

#include "base/text.h"
#include "meters/backends.h"
#include "meters/gpu_list.h"
#include "meters/linux/drm.h"
#include "platform/files.h"

static const char VARIABLE[] = "ZE_AFFINITY_MASK";
static const double CEILING_W = 750;

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    const struct jm_sysfs_meter *card = jm_sysfs_meter_of(meter);
    return jm_read_unsigned(jm_folder_in(&card->folder, card->energy).path, energy_uj)
               ? JM_READ_OK
               : jm_attribute_failed(meter, card->energy);
}

/* The first that holds a number above 0. */
static float either(const struct jm_folder *folder, const char *name, const char *other, double scale) {
    double number = jm_attribute_number(folder, name);
    number = number > 0 ? number : jm_attribute_number(folder, other);
    return number > 0 ? (float)(number * scale) : NAN;
}

static enum jm_read read_health(struct jm_meter *meter, struct jm_health *health) {
    const struct jm_folder *hwmon = &jm_sysfs_meter_of(meter)->folder;
    const float temp_c = either(hwmon, "temp1_input", "temp2_input", 1e-3);
    const float limit_w = either(hwmon, "power1_max", "power2_max", 1e-6);
    if (isnan(temp_c) && isnan(limit_w)) {
        return JM_READ_UNSUPPORTED;
    }
    *health = (struct jm_health){NAN, NAN, NAN, NAN, temp_c, limit_w, -1};
    return JM_READ_OK;
}

/* xe offers the card, the package inside it, or both. NULL for an integrated GPU. */
static const char *counter_of(const struct jm_drm_card *card) {
    if (jm_has_attribute(&card->hwmon, "energy1_input")) {
        return "energy1_input";
    }
    return jm_has_attribute(&card->hwmon, "energy2_input") ? "energy2_input" : NULL;
}

static jm_status add_card(const struct jm_drm_card *card, int index, struct jm_found *found) {
    static const struct jm_meter_ops ops = {
        .read_counter = read_counter, .read_health = read_health, .close = jm_close_sysfs_meter};
    struct jm_sysfs_meter intel = {.meter = {.ops = &ops,
                                             .info = {.kind = JM_METER_GPU,
                                                      .index = index,
                                                      .counted = true,
                                                      .facts.ceiling_w = CEILING_W}},
                                   .folder = card->hwmon};
    struct jm_meter_info *info = &intel.meter.info;
    jm_copy_text(intel.energy, sizeof intel.energy, counter_of(card));
    jm_copy_text(info->backend, sizeof info->backend,
                 jm_attribute_is(&card->hwmon, "name", "xe") ? "xe" : "i915");
    jm_copy_text(info->pci, sizeof info->pci, card->pci);
    jm_format_text(info->name, sizeof info->name,
                   card->device_id != 0 ? "GPU %d Intel 8086:%04x" : "GPU %d Intel", index, card->device_id);
    if (card->pci[0] != '\0') {
        jm_format_text(info->id, sizeof info->id, "intel:%s", card->pci);
    } else {
        jm_format_text(info->id, sizeof info->id, "intel:%d", index);
    }
    if (strcmp(intel.energy, "energy2_input") == 0) {
        jm_copy_text(info->note, sizeof info->note,
                     "the counter covers the GPU's package, not the whole card");
    }
    if (jm_attribute_is_forbidden(&card->hwmon, intel.energy)) {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "gpu_unreachable", info->name, "make it readable",
                               "permission to read %s/%s is denied", card->hwmon.path, intel.energy);
    }
    return jm_add_sysfs_meter(&intel, found);
}

/* "1.0" is a tile of card 1, which has one meter. */
static void apply_mask(struct jm_gpu_view *view, const char *mask) {
    char cards[256] = "";
    struct jm_gpu_entry entry;
    for (const char *rest = mask; jm_next_gpu_entry(&rest, &entry);) {
        const size_t used = strlen(cards);
        jm_format_text(cards + used, sizeof cards - used, "%.*s,", (int)strcspn(entry.text, "."), entry.text);
    }
    jm_narrow_gpu_view(view, cards);
}

static void hide_unnamed(struct jm_gpu_view *view, const struct jm_gpu_census *census) {
    const char *mask = getenv(VARIABLE);
    if (mask != NULL && mask[0] != '\0') {
        apply_mask(view, mask);
        return;
    }
    /* A job that was given another maker's cards, or none, was not given these. */
    const char *other = getenv(jm_visibility_variable());
    struct jm_gpu_entry entry;
    if (other != NULL &&
        (census->numbered > 0 || !jm_next_gpu_entry(&other, &entry) || jm_ends_gpu_list(entry.text))) {
        view->count = 0;
    }
}

jm_status jm_find_intel(const struct jm_meter_request *request, struct jm_found *found) {
    static const struct jm_drm_maker intel = {0x8086, {"i915", "xe"}};
    jm_drm_cards cards = {0};
    jm_status status = jm_list_drm_cards(&intel, &cards) ? JM_OK : jm_fail_memory();
    struct jm_gpu_unit units[JM_MOST_GPU_UNITS];
    struct jm_gpu_view view = {0};
    for (size_t i = 0; i < cards.count && view.count < JM_MOST_GPU_UNITS; i++) {
        if (counter_of(&cards.at[i]) != NULL) {
            units[view.count] = (struct jm_gpu_unit){.card = i};
            view.at[view.count] = &units[view.count];
            view.count++;
        }
    }
    const size_t count = view.count;
    hide_unnamed(&view, &found->census);
    struct jm_gpu_view wanted;
    const int first = jm_choose_gpu_units(request, units, count, &view, &wanted, &found->census);
    for (size_t i = 0; status == JM_OK && i < wanted.count; i++) {
        status = add_card(&cards.at[wanted.at[i]->card], first + (int)(wanted.at[i] - units), found);
    }
    if (status == JM_OK && count > 0 && view.count == 0 && request->numbering == JM_GPUS_VISIBLE) {
        status = jm_found_notice(found, JM_NOTICE_ABSENT, "no_gpu_visible", "Intel GPUs",
                                 "name the cards to measure", "%s leaves them out",
                                 getenv(VARIABLE) != NULL ? VARIABLE : jm_visibility_variable());
    }
    if (status == JM_OK && count == 0 && cards.count > 0) {
        status =
            jm_found_notice(found, JM_NOTICE_ABSENT, "gpu_integrated", "Intel GPU",
                            "RAPL counts an integrated GPU with its CPU package", "it has no energy counter");
    }
    jm_array_free(&cards);
    return status;
}
