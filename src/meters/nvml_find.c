/* Lists NVIDIA's cards, and picks the wanted ones. */
#include "base/text.h"
#include "meters/backends.h"
#include "meters/found.h"
#include "meters/gpu_list.h"
#include "meters/nvidia.h"

static const char VARIABLE[] = "CUDA_VISIBLE_DEVICES";
static const char SUBJECT[] = "NVIDIA GPUs";

struct search {
    const struct jm_meter_request *request;
    const char *variable;
    struct jm_nvml_cards cards;
    struct jm_cuda_view view;
    bool used_cuda_index;
    struct jm_nvml_card *wanted[JM_NVML_MOST_CARDS]; /* in the order asked for */
    size_t wanted_count;
};

void jm_nvml_card_title(const struct jm_nvml_card *card, char *title, size_t size) {
    jm_format_text(title, size, "GPU %d%s%s", card->index, *card->name != '\0' ? " " : "", card->name);
}

static void end_text(jm_nvml_code code, char *text, size_t size) {
    text[code == JM_NVML_SUCCESS ? size - 1 : 0] = '\0';
}

static void identify(const struct jm_nvml *nvml, struct jm_nvml_card *card) {
    card->fault = JM_NVML_CALL(nvml, by_index, (unsigned)card->index, &card->device);
    if (card->fault != JM_NVML_SUCCESS) {
        return;
    }
    end_text(JM_NVML_CALL(nvml, name, card->device, card->name, sizeof card->name), card->name,
             sizeof card->name);
    const jm_nvml_code code = JM_NVML_CALL(nvml, uuid, card->device, card->uuid, sizeof card->uuid);
    end_text(code, card->uuid, sizeof card->uuid);
    if (code == JM_NVML_ERROR_GPU_IS_LOST || code == JM_NVML_ERROR_RESET_REQUIRED) {
        card->fault = code;
    }
}

static jm_nvml_code list_cards(struct jm_nvml_cards *cards) {
    unsigned count = 0;
    const jm_nvml_code code = JM_NVML_CALL(cards->nvml, count, &count);
    for (; code == JM_NVML_SUCCESS && cards->count < count && cards->count < JM_NVML_MOST_CARDS;
         cards->count++) {
        cards->at[cards->count].index = (int)cards->count;
        identify(cards->nvml, &cards->at[cards->count]);
    }
    return code;
}

static void want(struct search *search, struct jm_nvml_card *card) {
    if (!card->wanted) {
        card->wanted = true;
        search->wanted[search->wanted_count++] = card;
    }
}

static bool want_index(struct search *search, uint64_t index) {
    const bool as_cuda = search->request->numbering == JM_GPUS_CUDA;
    const size_t count = as_cuda ? search->view.count : search->cards.count;
    if (index >= count) {
        return false;
    }
    want(search, as_cuda ? search->view.at[index] : &search->cards.at[index]);
    search->used_cuda_index |= as_cuda;
    return true;
}

static bool want_uuid(struct search *search, const char *uuid) {
    struct jm_nvml_cards *cards = &search->cards;
    struct jm_nvml_card *card = jm_nvml_find_uuid(cards, uuid);
    /* A lost card does not tell its UUID, and must not stop the others from being measured. */
    for (size_t i = 0; card == NULL && i < cards->count; i++) {
        if (cards->at[i].fault == JM_NVML_ERROR_GPU_IS_LOST) {
            card = &cards->at[i];
        }
    }
    if (card == NULL) {
        return false;
    }
    want(search, card);
    card->sliced |= jm_starts_with_ignoring_case(uuid, "MIG-");
    return true;
}

static void choose(struct search *search, struct jm_gpu_census *census) {
    census->numbered = search->cards.count;
    census->visible = search->view.count;
    if (!jm_names_gpus(search->request)) {
        const bool every_card = search->request->numbering == JM_GPUS_SMI || search->variable == NULL;
        for (size_t i = 0; search->request->numbering != JM_GPUS_SMI && i < search->view.count; i++) {
            want(search, search->view.at[i]);
        }
        for (size_t i = 0; i < search->cards.count; i++) {
            if (every_card || search->cards.at[i].visible) {
                want(search, &search->cards.at[i]);
            }
        }
        return;
    }
    struct jm_gpu_entry entry;
    const char *rest = search->request->gpus;
    for (size_t place = 0; jm_next_gpu_entry(&rest, &entry); place++) {
        uint64_t index = 0;
        census->is_claimed[place] =
            jm_parse_unsigned(entry.text, &index) ? want_index(search, index) : want_uuid(search, entry.text);
    }
}

static jm_status add_card(const struct search *search, const struct jm_nvml_card *card,
                          struct jm_found *found) {
    char title[128];
    jm_nvml_card_title(card, title, sizeof title);
    if (card->fault != JM_NVML_SUCCESS) {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "gpu_unreachable", title,
                               jm_nvml_cure(card->fault), "the driver answers: %s",
                               jm_nvml_reason(search->cards.nvml, card->fault));
    }
    jm_status status = jm_nvml_add_meter(search->cards.nvml, card, found);
    if (status == JM_OK && !card->visible && search->variable != NULL) {
        status =
            jm_found_notice(found, JM_NOTICE_WARNING, "gpu_not_visible", title,
                            "leave it out, unless you mean to measure other programs' work",
                            "it is outside %s=%.128s, so this job cannot use it", VARIABLE, search->variable);
    }
    if (status == JM_OK && card->sliced) {
        status = jm_found_notice(found, JM_NOTICE_WARNING, "gpu_mig_shared", title,
                                 "measure while the other slices are idle",
                                 "MIG slices have no meter of their own, so the figure is the whole card's");
    }
    return status;
}

static jm_status explain_no_visible_card(const char *variable, struct jm_found *found) {
    return jm_found_notice(found, JM_NOTICE_ABSENT, "no_gpu_visible", SUBJECT,
                           "unset it, or name the cards to measure", "%s='%.128s' hides them all", VARIABLE,
                           variable);
}

/* Says where the choice of cards rests on something doubtful. */
static jm_status explain_choice(const struct search *search, size_t wanted, struct jm_found *found) {
    const struct jm_cuda_view *view = &search->view;
    if (search->request->numbering == JM_GPUS_SMI ||
        (jm_names_gpus(search->request) && !search->used_cuda_index)) {
        return JM_OK;
    }
    jm_status status = JM_OK;
    if (view->renumbered) {
        status =
            jm_found_notice(found, JM_NOTICE_WARNING, "gpus_renumbered", VARIABLE,
                            "number the job's cards from 0 there, or use UUIDs",
                            "'%.64s' is beyond the %zu shown here, so it was taken for the host's numbers "
                            "of the same cards",
                            search->variable, view->count);
    } else if (*view->flaw != '\0') {
        status = jm_found_notice(found, JM_NOTICE_WARNING, "gpu_list_invalid", VARIABLE,
                                 "correct it; nvidia-smi -L lists the cards", "%s", view->flaw);
    } else if (wanted == 0) {
        status = explain_no_visible_card(search->variable, found);
    }
    const bool order_matters = wanted > 0 && wanted < search->cards.count &&
                               (view->by_index || (search->used_cuda_index && search->variable == NULL));
    if (status == JM_OK && view->order_guessed && order_matters) {
        status =
            jm_found_notice(found, JM_NOTICE_WARNING, "gpu_order_guessed", SUBJECT,
                            "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or name cards by UUID",
                            "the cards differ and CUDA numbers the fastest first, so the card measured may "
                            "not be the one used");
    }
    return status;
}

static jm_status run_search(struct search *search, enum jm_notice_weight if_absent, struct jm_found *found) {
    const jm_nvml_code code = list_cards(&search->cards);
    if (code != JM_NVML_SUCCESS) {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "gpu_driver_failed", SUBJECT, jm_nvml_cure(code),
                               "the driver does not list its cards: %s",
                               jm_nvml_reason(search->cards.nvml, code));
    }
    if (search->cards.count == 0) {
        return jm_found_notice(found, if_absent, "no_gpu", SUBJECT,
                               "ask the scheduler or container for a card, if you want one",
                               "the driver shows no card");
    }
    jm_cuda_view(&search->cards, search->variable, &search->view);
    choose(search, &found->census);
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < search->wanted_count; i++) {
        status = add_card(search, search->wanted[i], found);
    }
    return status == JM_OK ? explain_choice(search, search->wanted_count, found) : status;
}

static bool is_empty_list(const char *list) {
    struct jm_gpu_entry entry;
    return !jm_next_gpu_entry(&list, &entry);
}

jm_status jm_find_nvidia(const struct jm_meter_request *request, struct jm_found *found) {
    /* A job that wants no card is spared the driver, which is slow to start and may hang. */
    const char *variable = getenv(VARIABLE);
    if (request->numbering == JM_GPUS_VISIBLE && variable != NULL && is_empty_list(variable)) {
        return explain_no_visible_card(variable, found);
    }
    const enum jm_notice_weight if_absent = jm_names_gpus(request) ? JM_NOTICE_UNMEASURED : JM_NOTICE_ABSENT;
    struct jm_nvml *nvml = NULL;
    jm_status status = jm_nvml_open(if_absent, found, &nvml);
    if (nvml == NULL) {
        return status;
    }
    struct search *search = calloc(1, sizeof *search);
    if (search == NULL) {
        status = jm_fail_memory();
    } else {
        search->request = request;
        search->variable = variable;
        search->cards.nvml = nvml;
        status = run_search(search, if_absent, found);
    }
    free(search);
    jm_nvml_release(nvml);
    return status;
}
