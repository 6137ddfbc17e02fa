#include "meters/linux/drm.h"

#include "base/text.h"
#include "meters/gpu_list.h"

static bool is_named(const struct jm_drm_maker *maker, const char *name) {
    return strcmp(name, maker->drivers[0]) == 0 ||
           (maker->drivers[1] != NULL && strcmp(name, maker->drivers[1]) == 0);
}

static bool is_own_hwmon(const struct jm_drm_maker *maker, const struct jm_folder *hwmon) {
    char name[32];
    return jm_attribute_text(hwmon, "name", name, sizeof name) && is_named(maker, name);
}

static unsigned hex_attribute(const struct jm_folder *folder, const char *name) {
    char text[16];
    jm_attribute_text(folder, name, text, sizeof text);
    return (unsigned)strtoul(text, NULL, 16);
}

static bool is_pci_address(const char *text) {
    const size_t domain = strspn(text, "0123456789abcdef");
    return domain >= 4 && strlen(text + domain) == 8 && text[domain] == ':' && text[domain + 3] == ':' &&
           text[domain + 6] == '.';
}

/* i915 has further folders, for parts of the device. One without a name is taken if there is no better. */
static bool find_hwmon(const struct jm_drm_maker *maker, struct jm_drm_card *card) {
    const struct jm_folder parent = jm_folder_in(&card->device, "hwmon");
    jm_folders hwmons = {0};
    const bool stored = jm_list_folder(&parent, "hwmon", &hwmons);
    for (size_t i = hwmons.count; i-- > 0;) {
        if (is_own_hwmon(maker, &hwmons.at[i]) ||
            (card->hwmon.path[0] == '\0' && !jm_has_attribute(&hwmons.at[i], "name"))) {
            card->hwmon = hwmons.at[i];
        }
    }
    jm_array_free(&hwmons);
    return stored;
}

/* False unless the device is a GPU of this maker's. */
static bool identify(const struct jm_drm_maker *maker, struct jm_drm_card *card) {
    char uevent[1024], driver[32], id[16];
    jm_attribute_text(&card->device, "uevent", uevent, sizeof uevent);
    char *real_path = realpath(card->device.path, NULL);
    const char *place = real_path != NULL ? strrchr(real_path, '/') + 1 : "";
    const bool is_partition = strstr(uevent, "amdgpu_xcp") != NULL || jm_starts_with(place, "amdgpu_xcp");
    if (!jm_line_after(uevent, "PCI_SLOT_NAME=", card->pci, sizeof card->pci) && is_pci_address(place)) {
        jm_copy_text(card->pci, sizeof card->pci, place);
    }
    free(real_path);
    jm_line_after(uevent, "PCI_ID=", id, sizeof id);
    card->device_id =
        strlen(id) > 5 ? (unsigned)strtoul(id + 5, NULL, 16) : hex_attribute(&card->device, "device");
    const bool is_own =
        jm_line_after(uevent, "DRIVER=", driver, sizeof driver)
            ? is_named(maker, driver)
            : hex_attribute(&card->device, "vendor") == maker->vendor_id || is_own_hwmon(maker, &card->hwmon);
    return is_own && !is_partition;
}

/* Sorts it in after those that come no later, so that cards without an address keep their order. */
static bool insert(jm_drm_cards *cards, const struct jm_drm_card *card) {
    size_t place = 0;
    for (; place < cards->count && strcmp(cards->at[place].pci, card->pci) <= 0; place++) {
        if (card->pci[0] != '\0' && strcmp(cards->at[place].pci, card->pci) == 0) {
            return true;
        }
    }
    if (!jm_array_reserve(cards, cards->count + 1)) {
        return false;
    }
    memmove(cards->at + place + 1, cards->at + place, (cards->count++ - place) * sizeof *card);
    cards->at[place] = *card;
    return true;
}

static bool list_class(const struct jm_drm_maker *maker, bool by_hwmon, jm_drm_cards *cards) {
    const struct jm_folder class = jm_sysfs_folder(by_hwmon ? "class/hwmon" : "class/drm");
    jm_folders entries = {0};
    bool stored = jm_list_folder(&class, by_hwmon ? "hwmon" : "card", &entries);
    for (size_t i = 0; stored && i < entries.count; i++) {
        const struct jm_folder *entry = &entries.at[i];
        const bool is_connector = strchr(jm_folder_name(entry), '-') != NULL;
        if (by_hwmon ? !is_own_hwmon(maker, entry) : is_connector) {
            continue;
        }
        struct jm_drm_card card = {.device = jm_folder_in(entry, "device")};
        if (by_hwmon) {
            card.hwmon = *entry;
        } else {
            stored = find_hwmon(maker, &card);
        }
        stored = stored && (!identify(maker, &card) || insert(cards, &card));
    }
    jm_array_free(&entries);
    return stored;
}

bool jm_list_drm_cards(const struct jm_drm_maker *maker, jm_drm_cards *cards) {
    return list_class(maker, false, cards) && (cards->count > 0 || list_class(maker, true, cards));
}

/* An index counts from first. A UUID may be cut short, if it stays unique to one card. */
static struct jm_gpu_unit *resolve(const struct jm_gpu_view *view, const char *entry, size_t first) {
    uint64_t index = 0;
    if (jm_parse_unsigned(entry, &index)) {
        return index >= first && index - first < view->count ? view->at[index - first] : NULL;
    }
    struct jm_gpu_unit *match = NULL;
    for (size_t i = 0; strlen(entry) > strlen("GPU-") && i < view->count; i++) {
        if (jm_starts_with_ignoring_case(view->at[i]->uuid, entry)) {
            if (match != NULL && match->card != view->at[i]->card) {
                return NULL;
            }
            match = match != NULL ? match : view->at[i];
        }
    }
    return match;
}

bool jm_narrow_gpu_view(struct jm_gpu_view *view, const char *list) {
    const struct jm_gpu_view before = *view;
    struct jm_gpu_entry entry;
    for (view->count = 0; view->count < JM_MOST_GPU_UNITS && jm_next_gpu_entry(&list, &entry);) {
        struct jm_gpu_unit *unit = resolve(&before, entry.text, 0);
        if (unit == NULL) {
            return jm_ends_gpu_list(entry.text);
        }
        view->at[view->count++] = unit;
    }
    return true;
}

static void want(struct jm_gpu_view *wanted, struct jm_gpu_unit *unit) {
    if (!unit->is_wanted) {
        unit->is_wanted = true;
        wanted->at[wanted->count++] = unit;
    }
}

int jm_choose_gpu_units(const struct jm_meter_request *request, struct jm_gpu_unit *units, size_t count,
                        const struct jm_gpu_view *view, struct jm_gpu_view *wanted,
                        struct jm_gpu_census *census) {
    const bool by_tool = request->numbering == JM_GPUS_SMI;
    struct jm_gpu_view all = {.count = count};
    for (size_t i = 0; i < view->count; i++) {
        view->at[i]->is_visible = true;
    }
    for (size_t i = 0; i < count; i++) {
        all.at[i] = &units[i];
    }
    const struct jm_gpu_view *by_rule = by_tool ? &all : view;
    wanted->count = 0;
    for (size_t i = 0; !jm_names_gpus(request) && i < by_rule->count; i++) {
        want(wanted, by_rule->at[i]);
    }
    struct jm_gpu_entry entry;
    const char *rest = request->gpus;
    for (size_t place = 0; jm_names_gpus(request) && jm_next_gpu_entry(&rest, &entry); place++) {
        uint64_t index = 0;
        struct jm_gpu_unit *unit = by_tool || !jm_parse_unsigned(entry.text, &index)
                                       ? resolve(&all, entry.text, census->numbered)
                                       : resolve(view, entry.text, census->visible);
        if (unit != NULL && !census->is_claimed[place]) {
            census->is_claimed[place] = true;
            want(wanted, unit);
        }
    }
    const size_t first = census->numbered;
    census->numbered += count;
    census->visible += view->count;
    return (int)first;
}
