#include "controls/undo.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "platform/clock.h"

#define ATTEMPTS 4
#define PAUSE_NS (200 * JM_MS)

void undo_commands(const struct undo_card *card, bool limit, bool lock, char *text, size_t size) {
    char set_limit[192] = "", reset_clock[192] = "";
    if (limit) {
        snprintf(set_limit, sizeof set_limit, "sudo nvidia-smi -i %s -pl %.10g", card->uuid,
                 card->original_mw / 1e3);
    }
    if (lock) {
        snprintf(reset_clock, sizeof reset_clock, "sudo nvidia-smi -i %s -rgc", card->uuid);
    }
    jm_format_text(text, size, "%s%s%s", set_limit, limit && lock ? "; " : "", reset_clock);
}

static jm_nvml_code undo_limit(struct undo_card *card, struct jm_nvml *nvml) {
    unsigned reported_mw = 0;
    const jm_nvml_code code = driver_set_limit(nvml, card->uuid, card->original_mw, &reported_mw);
    if (code == JM_NVML_SUCCESS) {
        card->limit_changed = !driver_limits_agree(reported_mw, card->original_mw);
        return code;
    }
    /* The change may never have been made, or a reload of the driver may have undone it. */
    struct driver_limits limits;
    if (code != JM_NVML_ERROR_TIMEOUT && driver_read_limits(nvml, card->uuid, &limits) == JM_NVML_SUCCESS &&
        limits.current_mw == card->original_mw) {
        card->limit_changed = false;
        return JM_NVML_SUCCESS;
    }
    return code;
}

static bool is_changed(const struct undo_card *card) {
    return card->limit_changed || card->locked;
}

static jm_nvml_code undo_card(struct undo_card *card, struct jm_nvml *nvml) {
    const jm_nvml_code limit_code = card->limit_changed ? undo_limit(card, nvml) : JM_NVML_SUCCESS;
    const jm_nvml_code lock_code = card->locked ? driver_unlock(nvml, card->uuid) : JM_NVML_SUCCESS;
    card->locked = lock_code != JM_NVML_SUCCESS;
    return limit_code != JM_NVML_SUCCESS && lock_code != JM_NVML_ERROR_TIMEOUT ? limit_code : lock_code;
}

static void report(const struct undo_card *card, const struct jm_nvml *nvml, jm_nvml_code code) {
    char commands[400];
    undo_commands(card, card->limit_changed, card->locked, commands, sizeof commands);
    cli_say("%s is NOT restored (%s); mend it with: %s", card->title,
            code != JM_NVML_SUCCESS ? jm_nvml_reason(nvml, code) : "it keeps another limit", commands);
}

bool undo_all(struct undo_list *list, struct jm_nvml *nvml) {
    jm_nvml_code codes[JM_NVML_MOST_CARDS] = {0};
    bool restored = false;
    for (int attempt = 0; !restored && attempt < ATTEMPTS; attempt++) {
        if (attempt > 0) {
            jm_sleep_until(jm_now_ns() + PAUSE_NS);
        }
        restored = true;
        for (size_t i = 0; i < list->count; i++) {
            if (codes[i] != JM_NVML_ERROR_TIMEOUT) {
                codes[i] = undo_card(&list->at[i], nvml);
            }
            restored &= !is_changed(&list->at[i]);
        }
    }
    /* Only now: a stderr that nobody reads must not hold up another card. */
    for (size_t i = 0; i < list->count; i++) {
        if (!is_changed(&list->at[i])) {
            claim_remove(&list->at[i].claim);
        } else if (!list->reported) {
            report(&list->at[i], nvml, codes[i]);
        }
    }
    list->reported = true;
    return restored;
}
