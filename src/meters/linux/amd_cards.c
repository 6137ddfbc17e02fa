/* Lists AMD's cards from /sys and from the library, and finds which of them share a meter. */
#include "base/text.h"
#include "meters/linux/amd.h"

enum { MI300A = 0x74a0 };

static const struct {
    unsigned device_id;
    const char *name;
} MODELS[] = {{0x738c, "MI100"},        {0x738e, "MI100"},  {0x7408, "MI250X"},
              {0x740c, "MI250X/MI250"}, {0x740f, "MI210"},  {MI300A, "MI300A"},
              {0x74a1, "MI300X"},       {0x74a2, "MI308X"}, {0x74a5, "MI325X"}};

/* From Raven to Strix, for those that give no other sign of being one. */
static const unsigned APUS[] = {0x15dd, 0x15d8, 0x1636, 0x1638, 0x164c, 0x15e7, 0x163f,
                                0x1435, 0x1681, 0x164d, 0x164e, 0x1506, 0x15bf, 0x15c8,
                                0x1900, 0x1901, 0x150e, 0x1586, 0x13c0, 0x1114};

static const char *model_of(unsigned device_id) {
    for (size_t i = 0; i < JM_COUNT_OF(MODELS); i++) {
        if (MODELS[i].device_id == device_id) {
            return MODELS[i].name;
        }
    }
    return "";
}

static bool is_model(const struct jm_amd_card *card, const char *model) {
    return strstr(card->name, model) != NULL || strstr(model_of(card->drm.device_id), model) != NULL;
}

static bool is_apu(const struct jm_drm_card *drm) {
    for (size_t i = 0; i < JM_COUNT_OF(APUS); i++) {
        if (APUS[i] == drm->device_id) {
            return true;
        }
    }
    /* Only an APU has a north bridge's voltage, or tables of the later formats. */
    struct jm_amd_metrics metrics;
    return jm_attribute_is(&drm->hwmon, "in1_label", "vddnb") ||
           (!jm_amd_read_metrics(&drm->device, &metrics) && (metrics.format == 2 || metrics.format == 3));
}

static size_t partitions_of(const struct jm_drm_card *drm) {
    static const char *const modes[] = {"SPX", "DPX", "TPX", "QPX"};
    char mode[16];
    jm_attribute_text(&drm->device, "current_compute_partition", mode, sizeof mode);
    for (size_t i = 0; i < JM_COUNT_OF(modes); i++) {
        if (strcmp(mode, modes[i]) == 0) {
            return i + 1;
        }
    }
    return strcmp(mode, "CPX") != 0 ? 1 : drm->device_id == MI300A ? 6 : 8;
}

static struct jm_amd_card card_of(const struct jm_drm_card *drm) {
    struct jm_amd_card card = {.drm = *drm, .partitions = partitions_of(drm), .is_apu = is_apu(drm)};
    char id[32];
    jm_attribute_text(&drm->device, "product_name", card.name, sizeof card.name);
    if (jm_attribute_text(&drm->device, "unique_id", id, sizeof id) && strtoull(id, NULL, 16) != 0) {
        jm_format_text(card.uuid, sizeof card.uuid, "GPU-%016llx", strtoull(id, NULL, 16));
    }
    return card;
}

static bool is_silent(const struct jm_amd_card *card) {
    return card->power == JM_AMD_NONE && !card->has_counted;
}

/* The partitions of a card come in a row. Each further one shares its address, or has no figures of its own.
 */
static bool is_partition(const struct jm_amdsmi_gpu *gpu, const struct jm_amdsmi_gpu *first) {
    if (gpu->pci[0] != '\0' && strcmp(gpu->pci, first->pci) == 0) {
        return true;
    }
    return gpu->socket == first->socket && gpu->pci[0] == '\0';
}

static bool list_from_library(bool sysfs_has_cards, jm_amd_cards *cards) {
    jm_amdsmi_gpus gpus = {0};
    bool stored = jm_amdsmi_list(sysfs_has_cards, &gpus);
    for (size_t i = 0, first = 0; stored && i < gpus.count; i++) {
        if (i > 0 && is_partition(&gpus.at[i], &gpus.at[first])) {
            jm_array_last(cards)->partitions++;
            continue;
        }
        first = i;
        struct jm_amd_card card = {.handle = gpus.at[i].handle, .partitions = 1};
        memcpy(card.drm.pci, gpus.at[i].pci, sizeof card.drm.pci);
        memcpy(card.name, gpus.at[i].name, sizeof card.name);
        stored = jm_array_push(cards, card);
    }
    jm_array_free(&gpus);
    return stored;
}

static struct jm_amd_card *card_at(const jm_amd_cards *cards, const char *pci) {
    for (size_t i = 0; pci[0] != '\0' && i < cards->count; i++) {
        if (strcmp(cards->at[i].drm.pci, pci) == 0) {
            return &cards->at[i];
        }
    }
    return NULL;
}

/* By address; failing that by order; and else the library's list stands alone, so that none is there twice.
 */
static void join(jm_amd_cards *cards, jm_amd_cards *known) {
    size_t matched = 0;
    for (size_t i = 0; i < known->count; i++) {
        matched += card_at(cards, known->at[i].drm.pci) != NULL;
    }
    if (matched < known->count && known->count != cards->count) {
        const jm_amd_cards dropped = *cards;
        *cards = *known;
        *known = dropped;
        return;
    }
    for (size_t i = 0; i < known->count; i++) {
        const struct jm_amd_card *twin = &known->at[i];
        struct jm_amd_card *card = matched == known->count ? card_at(cards, twin->drm.pci) : &cards->at[i];
        card->handle = twin->handle;
        card->partitions = twin->partitions > card->partitions ? twin->partitions : card->partitions;
        if (card->name[0] == '\0') {
            memcpy(card->name, twin->name, sizeof card->name);
        }
    }
}

static bool has_model(const struct jm_amd_card *card) {
    return card->name[0] != '\0' || card->drm.device_id != 0;
}

/* Where nothing names the model, an MI250 shows by every second GPU being silent. */
static bool looks_like_pairs(const jm_amd_cards *cards) {
    bool fits = cards->count % 2 == 0;
    for (size_t i = 0; i < cards->count; i++) {
        fits &= !has_model(&cards->at[i]) && is_silent(&cards->at[i]) == (i % 2 == 1);
    }
    return fits;
}

static void pair_dies(jm_amd_cards *cards) {
    const bool are_all_pairs = looks_like_pairs(cards);
    for (size_t i = 0; i + 1 < cards->count; i++) {
        struct jm_amd_card *even = &cards->at[i], *odd = even + 1;
        if (!are_all_pairs && !(is_model(even, "MI250") && is_model(odd, "MI250"))) {
            continue;
        }
        if (!is_silent(even) &&
            (is_silent(odd) || (even->power != JM_AMD_NONE && odd->power == JM_AMD_NONE))) {
            odd->reporter = even;
            even->is_slow = true;
            i++;
        }
    }
}

static void name_card(struct jm_amd_card *card) {
    char name[sizeof card->name];
    const char *model = model_of(card->drm.device_id);
    /* The library gives the device's number where it knows no name. */
    const bool is_named = card->name[0] != '\0' && !jm_starts_with(card->name, "0x");
    if (is_named) {
        jm_format_text(name, sizeof name, "%s%s", strstr(card->name, "AMD") != NULL ? "" : "AMD ",
                       card->name);
    } else if (model[0] != '\0') {
        jm_format_text(name, sizeof name, "AMD Instinct %s", model);
    } else {
        jm_format_text(name, sizeof name, card->drm.device_id != 0 ? "AMD 1002:%04x" : "AMD",
                       card->drm.device_id);
    }
    memcpy(card->name, name, sizeof name);
}

bool jm_amd_list_cards(jm_amd_cards *cards) {
    static const struct jm_drm_maker amd = {0x1002, {"amdgpu"}};
    jm_drm_cards drm = {0};
    jm_amd_cards known = {0};
    bool stored = jm_list_drm_cards(&amd, &drm) && list_from_library(drm.count > 0, &known);
    for (size_t i = 0; stored && i < drm.count; i++) {
        stored = jm_array_push(cards, card_of(&drm.at[i]));
    }
    join(cards, &known);
    for (size_t i = 0; i < cards->count; i++) {
        struct jm_amd_card *card = &cards->at[i];
        jm_amd_probe(card);
        card->reporter = card;
        card->is_slow = is_model(card, "MI250") || is_model(card, "MI210");
        card->holds_host = is_model(card, "MI300A");
        card->is_apu &= !card->holds_host;
    }
    pair_dies(cards);
    for (size_t i = 0; i < cards->count; i++) {
        name_card(&cards->at[i]);
    }
    jm_array_free(&drm);
    jm_array_free(&known);
    return stored;
}
