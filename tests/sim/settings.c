/* Applies key=value text to a machine's cards. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "machine.h"
#include "platform/clock.h"

struct layout {
    double gpus, cpus, seed;
};

struct card_name {
    const char *family;
    int number;
};

static struct card_name name_of(const struct sim *sim, int index) {
    const int package = index - machine_gpu_cards(sim);
    if (package < 0) {
        return (struct card_name){"gpu", index};
    }
    return (struct card_name){package < sim->shared->cpus ? "cpu" : "dram", package % sim->shared->cpus};
}

/* A key with no target is for every GPU. */
static bool is_for(const struct sim *sim, int index, const char *target) {
    const struct card_name name = name_of(sim, index);
    char full[32];
    snprintf(full, sizeof full, "%s%d", name.family, name.number);
    return strcmp(*target ? target : "gpu", name.family) == 0 || strcmp(target, full) == 0;
}

static bool is_layout_key(const char *key) {
    return strcmp(key, "gpus") == 0 || strcmp(key, "cpus") == 0 || strcmp(key, "seed") == 0;
}

static bool read_layout(const char *text, struct layout *layout) {
    struct setting setting;
    int found = 0;
    while ((found = setting_next(&text, &setting)) > 0) {
        const char *key = setting.key;
        if ((strcmp(key, "gpus") == 0 && !parse_number(key, setting.value, 0, MAX_GPUS, &layout->gpus)) ||
            (strcmp(key, "cpus") == 0 && !parse_number(key, setting.value, 0, MAX_CPUS, &layout->cpus)) ||
            (strcmp(key, "seed") == 0 && !parse_number(key, setting.value, 0, 0x1p63, &layout->seed))) {
            return false;
        }
    }
    return found == 0;
}

static bool check_words(const struct sim *sim, const char *text, bool creating) {
    struct setting setting;
    int found = 0;
    while ((found = setting_next(&text, &setting)) > 0) {
        if (!creating && (is_layout_key(setting.key) || strcmp(setting.key, "preset") == 0)) {
            return fail_with("%s can be given only when the machine is made", setting.key);
        }
        bool exists = false;
        for (int i = 0; i < sim->card_count && !exists; i++) {
            exists = is_for(sim, i, setting.target);
        }
        if (!exists) {
            return fail_with("the machine has no '%s': see the keys gpus and cpus", setting.target);
        }
    }
    return found == 0;
}

/* The card's preset comes first, wherever it stands in the text. */
static bool apply_preset(const struct sim *sim, int index, const char *text, struct config *config) {
    char preset[TEXT_SIZE];
    snprintf(preset, sizeof preset, "%s",
             index < machine_gpu_cards(sim) ? "h100" : name_of(sim, index).family);
    struct setting setting;
    while (setting_next(&text, &setting) > 0) {
        if (strcmp(setting.key, "preset") == 0 && is_for(sim, index, setting.target)) {
            memcpy(preset, setting.value, sizeof preset);
        }
    }
    return config_preset(config, preset);
}

static bool apply_keys(const struct sim *sim, int index, const char *text, struct config *config) {
    struct setting setting;
    while (setting_next(&text, &setting) > 0) {
        const bool card_key = !is_layout_key(setting.key) && strcmp(setting.key, "preset") != 0;
        if (card_key && is_for(sim, index, setting.target) &&
            !config_set(config, setting.key, setting.value)) {
            return false;
        }
    }
    return config_check(config);
}

/* The UUID follows the name and the slot but not the seed, so that runs with many seeds meet one card. */
static void fill_identity(struct config *config, int index) {
    uint64_t bits = (uint64_t)index;
    for (const char *letter = config->name; *letter; letter++) {
        bits = random_bits(bits, IDENTITY, *letter);
    }
    const uint64_t more = random_bits(bits, IDENTITY, 0);
    if (!*config->uuid) {
        snprintf(config->uuid, sizeof config->uuid, "GPU-%08x-%04x-%04x-%04x-%012" PRIx64,
                 (unsigned)(bits >> 32), (uint16_t)(bits >> 16), (uint16_t)bits, (uint16_t)more, more >> 16);
    }
    if (!config->pci_bus) {
        config->pci_bus = 0x1b + 8 * index;
    }
}

static bool start_cards(struct sim *sim, const char *text, uint64_t seed) {
    sim->shared->created_ns = sim_now_ns();
    sim->shared->unix_offset_ns = jm_unix_offset_ns();
    for (int i = 0; i < sim->card_count; i++) {
        struct config config;
        if (!apply_preset(sim, i, text, &config) || !apply_keys(sim, i, text, &config)) {
            return false;
        }
        fill_identity(&config, i);
        card_init_lock(&sim->cards[i]);
        card_start(&sim->cards[i], &config, random_bits(seed, IDENTITY, i), sim->shared->created_ns);
    }
    return true;
}

struct sim *sim_create(const char *path, const char *settings) {
    const char *text = settings ? settings : "";
    struct layout layout = {.gpus = 1, .seed = 1};
    struct sim *sim =
        read_layout(text, &layout) ? machine_create(path, (int)layout.gpus, (int)layout.cpus) : NULL;
    if (!sim) {
        return NULL;
    }
    if (!check_words(sim, text, true) || !start_cards(sim, text, (uint64_t)layout.seed)) {
        machine_release(sim);
        if (path) {
            remove(path);
        }
        return NULL;
    }
    sim_select(sim);
    return sim;
}

static bool set_cards(struct sim *sim, const char *text, bool rehearsing) {
    bool ok = true;
    for (int i = 0; i < sim->card_count && ok; i++) {
        struct card *card = &sim->cards[i];
        card_lock(card);
        struct config config = *card->config;
        ok = apply_keys(sim, i, text, &config);
        if (ok && !rehearsing) {
            card_configure(card, &config);
        }
        card_unlock(card);
    }
    return ok;
}

bool sim_set(struct sim *sim, const char *settings) {
    return check_words(sim, settings, false) && set_cards(sim, settings, true) &&
           set_cards(sim, settings, false);
}
