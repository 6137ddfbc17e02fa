/* Numbers AMD's GPUs as ROCm does, and picks the wanted ones. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "meters/backends.h"
#include "meters/gpu_list.h"
#include "meters/linux/amd.h"

static const char SUBJECT[] = "AMD GPUs";

struct search {
    jm_amd_cards cards;
    struct jm_gpu_unit units[JM_MOST_GPU_UNITS];
    size_t unit_count;
    struct jm_gpu_view view;
    const char *variable; /* the name of the last that narrowed the view, or NULL */
    const char *flawed;   /* and of one with a bad entry */
    bool is_renumbered;
    int first_index;
};

static void list_units(struct search *search) {
    for (size_t card = 0; card < search->cards.count; card++) {
        for (size_t i = 0; i < search->cards.at[card].partitions && search->unit_count < JM_MOST_GPU_UNITS;
             i++) {
            struct jm_gpu_unit *unit = &search->units[search->unit_count++];
            unit->card = card;
            memcpy(unit->uuid, search->cards.at[card].uuid, sizeof unit->uuid);
        }
    }
}

static uint64_t property(const char *properties, const char *key) {
    char text[32];
    uint64_t number = 0;
    return jm_line_after(properties, key, text, sizeof text) && jm_parse_unsigned(text, &number) ? number : 0;
}

/* Adds the next partition of the card that a node describes. False if it is none of the known cards. */
static bool add_node(struct search *search, const char *properties) {
    const uint64_t location = property(properties, "location_id ");
    char slot[32];
    jm_format_text(slot, sizeof slot, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".",
                   property(properties, "domain "), location >> 8 & 0xff, location >> 3 & 0x1f);
    struct jm_gpu_view *view = &search->view;
    struct jm_gpu_unit *match = NULL;
    bool is_taken = true;
    for (size_t i = 0; is_taken && i < search->unit_count; i++) {
        if (jm_starts_with(search->cards.at[search->units[i].card].drm.pci, slot)) {
            match = &search->units[i];
            is_taken = false;
            for (size_t earlier = 0; earlier < view->count; earlier++) {
                is_taken |= view->at[earlier] == match;
            }
        }
    }
    if (match != NULL && view->count < JM_MOST_GPU_UNITS) {
        view->at[view->count++] = match;
    }
    return match != NULL;
}

/* ROCm counts the compute driver's nodes, which need not be in PCI order. The kernel refuses the properties
 * of those that the job's cgroup may not open. */
static bool order_units(struct search *search) {
    const struct jm_folder topology = jm_sysfs_folder("class/kfd/kfd/topology/nodes");
    jm_folders nodes = {0};
    const bool stored = jm_list_folder(&topology, "", &nodes);
    bool is_known = true, is_confined = false;
    for (size_t i = 0; i < nodes.count; i++) {
        char properties[4096];
        if (!jm_attribute_text(&nodes.at[i], "properties", properties, sizeof properties)) {
            is_confined |= errno == EPERM || errno == EACCES;
        } else if (property(properties, "simd_count ") > 0) {
            is_known &= add_node(search, properties);
        }
    }
    jm_array_free(&nodes);
    if (!is_known || (search->view.count == 0 && !is_confined)) {
        for (search->view.count = 0; search->view.count < search->unit_count; search->view.count++) {
            search->view.at[search->view.count] = &search->units[search->view.count];
        }
    }
    return stored;
}

static size_t count_indices(const char *list) {
    size_t count = 0;
    struct jm_gpu_entry entry;
    for (uint64_t index = 0; jm_next_gpu_entry(&list, &entry); count++) {
        if (!jm_parse_unsigned(entry.text, &index)) {
            return 0;
        }
    }
    return count;
}

static void apply_variable(struct search *search, const char *name) {
    const char *list = getenv(name);
    if (list == NULL) {
        return;
    }
    const struct jm_gpu_view before = search->view;
    const bool is_whole = jm_narrow_gpu_view(&search->view, list);
    /* Slurm gives each variable the same list, and a cgroup shows only the job's cards, from 0. */
    if (!is_whole && before.count > 0 && count_indices(list) == before.count) {
        search->view = before;
        search->is_renumbered |= search->variable == NULL;
    } else if (!is_whole && before.count > 0) {
        search->flawed = name;
    }
    search->variable = name;
}

/* The runtime applies its own variable first, and HIP one more to what is left. Beside NVIDIA's cards,
 * CUDA's variable speaks of those. */
static void apply_variables(struct search *search, bool has_nvidia) {
    static const char cuda[] = "CUDA_VISIBLE_DEVICES";
    apply_variable(search, "ROCR_VISIBLE_DEVICES");
    if (getenv("HIP_VISIBLE_DEVICES") != NULL) {
        apply_variable(search, "HIP_VISIBLE_DEVICES");
    } else {
        apply_variable(search, getenv(cuda) != NULL && !has_nvidia ? cuda : "GPU_DEVICE_ORDINAL");
    }
    if (search->variable == NULL && getenv(cuda) != NULL) {
        search->variable = cuda;
        search->view.count = 0;
    }
}

/* The units behind one meter. */
struct share {
    int index;
    size_t units, wanted, hidden;
    const char *twin_pci;
};

static struct share share_of(const struct search *search, const struct jm_amd_card *card) {
    struct share share = {0};
    for (size_t i = 0; i < search->unit_count; i++) {
        const struct jm_gpu_unit *unit = &search->units[i];
        const struct jm_amd_card *own = &search->cards.at[unit->card];
        if (own->reporter == card) {
            share.index = share.units++ == 0 ? search->first_index + (int)i : share.index;
            share.wanted += unit->is_wanted;
            share.hidden += unit->is_wanted && !unit->is_visible;
            share.twin_pci = own != card ? own->drm.pci : share.twin_pci;
        }
    }
    return share;
}

static bool has_own_uuid(const struct search *search, const struct jm_amd_card *card) {
    size_t same = 0;
    for (const struct jm_amd_card *other = search->cards.at; other < search->cards.at + search->cards.count;
         other++) {
        same += other->reporter == other && strcmp(other->uuid, card->uuid) == 0;
    }
    return card->uuid[0] != '\0' && same == 1;
}

static struct jm_meter_info describe(const struct search *search, const struct jm_amd_card *card,
                                     struct share share) {
    struct jm_meter_info info = {.kind = JM_METER_GPU,
                                 .index = share.index,
                                 .counted = !card->is_apu,
                                 .is_spare = card->is_apu,
                                 .covers = card->is_apu || card->holds_host ? JM_COVERS_GPU_AND_CPU
                                                                            : JM_COVERS_DEVICE};
    jm_format_text(info.name, sizeof info.name, "GPU %d %s", share.index, card->name);
    jm_copy_text(info.pci, sizeof info.pci, card->drm.pci);
    if (has_own_uuid(search, card)) {
        jm_copy_text(info.id, sizeof info.id, card->uuid);
    } else if (card->drm.pci[0] != '\0') {
        jm_format_text(info.id, sizeof info.id, "amd:%s", card->drm.pci);
    } else {
        jm_format_text(info.id, sizeof info.id, "amd:%d", share.index);
    }
    if (share.units > 1) {
        jm_copy_text(info.twin_pci, sizeof info.twin_pci, share.twin_pci != NULL ? share.twin_pci : "");
        jm_format_text(info.note, sizeof info.note,
                       "this meter is shared by GPUs %d to %d, the %s of one card, and is counted once",
                       share.index, share.index + (int)share.units - 1,
                       share.twin_pci != NULL ? "two dies" : "partitions");
    }
    return info;
}

static jm_status explain_silence(const struct jm_amd_card *card, const char *name, struct jm_found *found) {
    /* An APU's energy is in its CPU's. */
    const enum jm_notice_weight weight = card->is_apu ? JM_NOTICE_ABSENT : JM_NOTICE_UNMEASURED;
    struct jm_amd_metrics metrics;
    if (!jm_amd_read_metrics(&card->drm.device, &metrics) && metrics.format != 0) {
        return jm_found_notice(
            found, weight, "gpu_no_meter", name, "install AMD SMI (libamd_smi.so)",
            "its gpu_metrics is cut short or of an unknown version (%u.%u), and hwmon gives no power",
            metrics.format, metrics.content);
    }
    return jm_found_notice(found, weight, "gpu_no_meter", name,
                           "measure on the host, if this is a virtual machine",
                           "AMD SMI, gpu_metrics and hwmon give neither its energy nor its power");
}

static jm_status add_card(const struct search *search, const struct jm_amd_card *card,
                          struct jm_found *found) {
    const struct share share = share_of(search, card);
    const struct jm_meter_info info = describe(search, card, share);
    if (card->energy == JM_AMD_NONE && card->power == JM_AMD_NONE) {
        return explain_silence(card, info.name, found);
    }
    jm_status status = jm_amd_add_meter(card, &info, found);
    if (status == JM_OK && share.wanted < share.units) {
        status = jm_found_notice(found, JM_NOTICE_WARNING, "gpu_meter_shared", info.name,
                                 "measure while the rest of it is idle",
                                 "its %s share one meter, so the figure is the whole card's",
                                 share.twin_pci != NULL ? "two dies" : "partitions");
    }
    if (status == JM_OK && share.hidden == share.wanted && search->variable != NULL) {
        status = jm_found_notice(found, JM_NOTICE_WARNING, "gpu_not_visible", info.name,
                                 "leave it out, unless you mean to measure other programs' work",
                                 "it is outside %s, so this job cannot use it", search->variable);
    }
    return status;
}

static jm_status explain_view(const struct search *search, struct jm_found *found) {
    if (search->flawed != NULL) {
        return jm_found_notice(found, JM_NOTICE_WARNING, "gpu_list_invalid", search->flawed,
                               "correct it; amd-smi list shows the cards",
                               "an entry does not name one card here, and the list ends before it");
    }
    if (search->is_renumbered) {
        return jm_found_notice(
            found, JM_NOTICE_WARNING, "gpus_renumbered", SUBJECT,
            "number the job's cards from 0, or use UUIDs",
            "the job's list goes beyond the %zu shown here, so it was taken for the host's "
            "numbers of the same cards",
            search->view.count);
    }
    if (search->view.count > 0) {
        return JM_OK;
    }
    return jm_found_notice(found, JM_NOTICE_ABSENT, "no_gpu_visible", SUBJECT, "name the cards to measure",
                           "%s hides them all",
                           search->variable != NULL ? search->variable : "the job's cgroup");
}

static jm_status choose(struct search *search, const struct jm_meter_request *request,
                        struct jm_found *found) {
    list_units(search);
    if (!order_units(search)) {
        return jm_fail_memory();
    }
    apply_variables(search, found->census.numbered > 0);
    struct jm_gpu_view wanted;
    search->first_index = jm_choose_gpu_units(request, search->units, search->unit_count, &search->view,
                                              &wanted, &found->census);
    bool is_added[JM_MOST_GPU_UNITS] = {false};
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < wanted.count; i++) {
        const struct jm_amd_card *card = search->cards.at[wanted.at[i]->card].reporter;
        if (!is_added[card - search->cards.at]) {
            is_added[card - search->cards.at] = true;
            status = add_card(search, card, found);
        }
    }
    return status == JM_OK && request->numbering != JM_GPUS_SMI ? explain_view(search, found) : status;
}

jm_status jm_find_amd(const struct jm_meter_request *request, struct jm_found *found) {
    struct search search = {0};
    jm_status status = jm_amd_list_cards(&search.cards) ? JM_OK : jm_fail_memory();
    if (status == JM_OK && search.cards.count > 0) {
        status = choose(&search, request, found);
    }
    jm_array_free(&search.cards);
    return status;
}
