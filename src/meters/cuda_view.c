/* Works out which cards a CUDA program sees, and in what order. Asking CUDA itself would start it in the
 * caller's process, which takes seconds and breaks fork(). */
#include "base/text.h"
#include "meters/gpu_list.h"
#include "meters/nvidia.h"

/* CUDA reads an entry's leading digits and ignores the rest. -1 if it has none. */
static long index_of(const char *entry) {
    const char *digits = entry + (*entry == '+');
    return *digits >= '0' && *digits <= '9' ? strtol(digits, NULL, 10) : -1;
}

struct index_census {
    size_t entries, indices;
    long highest;
    bool repeats;
};

static bool is_same_entry(const char *a, const char *b) {
    return index_of(a) >= 0 ? index_of(a) == index_of(b) : jm_equal_ignoring_case(a, b);
}

static bool repeats_earlier_entry(const char *list, size_t position, const char *entry) {
    struct jm_gpu_entry earlier;
    for (size_t i = 0; i < position && jm_next_gpu_entry(&list, &earlier); i++) {
        if (is_same_entry(earlier.text, entry)) {
            return true;
        }
    }
    return false;
}

static struct index_census count_indices(const char *list) {
    struct index_census census = {.highest = -1};
    struct jm_gpu_entry entry;
    for (const char *rest = list; census.entries <= JM_NVML_MOST_CARDS && jm_next_gpu_entry(&rest, &entry);) {
        const long index = index_of(entry.text);
        census.indices += index >= 0;
        census.highest = index > census.highest ? index : census.highest;
        census.repeats |= repeats_earlier_entry(list, census.entries++, entry.text);
    }
    return census;
}

static bool is_refused(const struct jm_nvml_card *card) {
    return card->fault == JM_NVML_ERROR_NO_PERMISSION || card->fault == JM_NVML_ERROR_OPERATING_SYSTEM;
}

/* CUDA does not number the cards that a job may not open. A list that goes beyond the others must use the
 * host's numbers, though. */
static void list_cards(struct jm_nvml_cards *cards, long highest_index, struct jm_cuda_view *order) {
    long permitted = 0;
    for (size_t i = 0; i < cards->count; i++) {
        permitted += !is_refused(&cards->at[i]);
    }
    const bool host_numbers = highest_index >= permitted && highest_index < (long)cards->count;
    for (size_t i = 0; i < cards->count; i++) {
        if (host_numbers || !is_refused(&cards->at[i])) {
            order->at[order->count++] = &cards->at[i];
        }
    }
}

static bool are_unlike(const struct jm_cuda_view *order) {
    const char *name = NULL;
    for (size_t i = 0; i < order->count; i++) {
        if (order->at[i]->fault == JM_NVML_SUCCESS) {
            if (name != NULL && strcmp(name, order->at[i]->name) != 0) {
                return true;
            }
            name = order->at[i]->name;
        }
    }
    return false;
}

/* Cores times megahertz; 0 if not reported. */
static uint64_t speed_of(const struct jm_nvml *nvml, const struct jm_nvml_card *card) {
    unsigned cores = 0, clock_mhz = 0;
    if (card->fault != JM_NVML_SUCCESS ||
        JM_NVML_CALL(nvml, cores, card->device, &cores) != JM_NVML_SUCCESS ||
        JM_NVML_CALL(nvml, max_clock, card->device, JM_NVML_CLOCK_SM, &clock_mhz) != JM_NVML_SUCCESS) {
        return 0;
    }
    return (uint64_t)cores * clock_mhz;
}

/* Equal cards keep their bus order, and so do all if one's speed is unknown. */
static void sort_fastest_first(const struct jm_nvml *nvml, struct jm_cuda_view *order) {
    uint64_t speeds[JM_NVML_MOST_CARDS] = {0};
    for (size_t i = 0; i < order->count; i++) {
        speeds[order->at[i]->index] = speed_of(nvml, order->at[i]);
        if (speeds[order->at[i]->index] == 0) {
            return;
        }
    }
    for (size_t i = 1; i < order->count; i++) {
        struct jm_nvml_card *card = order->at[i];
        size_t place = i;
        for (; place > 0 && speeds[order->at[place - 1]->index] < speeds[card->index]; place--) {
            order->at[place] = order->at[place - 1];
        }
        order->at[place] = card;
    }
}

static void order_cards(struct jm_nvml_cards *cards, long highest_index, struct jm_cuda_view *order) {
    list_cards(cards, highest_index, order);
    const char *rule = getenv("CUDA_DEVICE_ORDER");
    order->order_guessed = (rule == NULL || strcmp(rule, "PCI_BUS_ID") != 0) && are_unlike(order);
    if (order->order_guessed) {
        sort_fastest_first(cards->nvml, order);
    }
}

static bool is_slice(const char *entry) {
    return jm_starts_with_ignoring_case(entry, "MIG-");
}

static struct jm_nvml_card *resolve(struct jm_nvml_cards *cards, const struct jm_cuda_view *order,
                                    const char *entry) {
    const long index = index_of(entry);
    if (index >= 0) {
        return index < (long)order->count ? order->at[index] : NULL;
    }
    if (!is_slice(entry) && !jm_starts_with_ignoring_case(entry, "GPU-")) {
        return NULL;
    }
    struct jm_nvml_card *card = jm_nvml_find_uuid(cards, entry);
    /* A card that cannot be reached does not tell its UUID, so this may be it. */
    for (size_t i = 0; card == NULL && i < cards->count; i++) {
        if (cards->at[i].fault != JM_NVML_SUCCESS && !cards->at[i].visible) {
            card = &cards->at[i];
        }
    }
    return card;
}

static void follow_list(struct jm_nvml_cards *cards, const struct jm_cuda_view *order, const char *list,
                        struct jm_cuda_view *view) {
    struct jm_gpu_entry entry;
    for (const char *rest = list; view->count < JM_NVML_MOST_CARDS && jm_next_gpu_entry(&rest, &entry);) {
        struct jm_nvml_card *card = resolve(cards, order, entry.text);
        if (card == NULL) {
            if (!jm_ends_gpu_list(entry.text)) {
                jm_format_text(view->flaw, sizeof view->flaw,
                               "'%.64s' does not name one card here, and CUDA ignores the list from there on",
                               entry.text);
            }
            return;
        }
        if (repeats_earlier_entry(list, view->count, entry.text)) {
            jm_format_text(view->flaw, sizeof view->flaw, "'%.64s' is there twice, so CUDA sees no card",
                           entry.text);
            view->count = 0;
            return;
        }
        card->visible = true;
        card->sliced |= is_slice(entry.text);
        view->by_index |= index_of(entry.text) >= 0;
        view->at[view->count++] = card;
    }
}

void jm_cuda_view(struct jm_nvml_cards *cards, const char *variable, struct jm_cuda_view *view) {
    const struct index_census census = count_indices(variable != NULL ? variable : "");
    struct jm_cuda_view order = {0};
    order_cards(cards, census.highest, &order);
    *view = order;
    if (variable != NULL) {
        view->count = 0;
        follow_list(cards, &order, variable, view);
        /* A cgroup or container shows just the job's cards, from 0, while the list keeps the host's numbers.
         */
        if (view->count == 0 && order.count > 0 && census.entries == order.count &&
            census.indices == order.count && !census.repeats) {
            *view = order;
            view->renumbered = true;
        }
    }
    for (size_t i = 0; i < cards->count; i++) {
        cards->at[i].visible = false;
    }
    for (size_t i = 0; i < view->count; i++) {
        view->at[i]->visible = true;
    }
}
