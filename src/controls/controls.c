#include "controls/controls.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "controls/guardian.h"
#include "report/fields.h"

struct card {
    struct undo_card *undo;
    struct driver_limits limits;
    unsigned lock_mhz;
    unsigned set_mw; /* 0 until we set one */
};

struct controls {
    struct guardian guardian;
    struct jm_nvml *nvml;
    size_t count;
    struct card cards[JM_NVML_MOST_CARDS];
};

struct controls *controls_start(char **process_argv) {
    struct controls *controls = calloc(1, sizeof *controls);
    if (controls == NULL) {
        cli_say("out of memory");
    } else if (!guardian_start(&controls->guardian, process_argv)) {
        controls_finish(controls);
        return NULL;
    }
    return controls;
}

static const char *cure(jm_nvml_code code) {
    if (code == JM_NVML_ERROR_NO_PERMISSION) {
        return geteuid() != 0
                   ? "it needs root, so run joulemark with sudo"
                   : "even root may not do that in most containers and virtual machines, so run on the host";
    }
    if (jm_nvml_is_unsupported(code)) {
        return "leave the flag out, or pick another card with --gpus";
    }
    return code == JM_NVML_ERROR_INVALID_ARGUMENT
               ? "nvidia-smi -q -d POWER,SUPPORTED_CLOCKS lists what it takes"
               : jm_nvml_cure(code);
}

static bool refuse(const struct controls *controls, const struct card *card, const char *flag,
                   const char *what, jm_nvml_code code) {
    return cli_refuse("--%s: %s refuses %s (%s); %s", flag, card->undo->title, what,
                      jm_nvml_reason(controls->nvml, code), cure(code));
}

static bool is_counted_gpu(const json_t *meter) {
    return report_text_is(meter, "kind", "gpu") && report_is_true(meter, "counted");
}

static bool lists_a_gpu(const json_t *meters) {
    for (size_t i = 0; i < json_array_size(meters); i++) {
        if (is_counted_gpu(json_array_get(meters, i))) {
            return true;
        }
    }
    return false;
}

static bool claim_cards(struct controls *controls, const json_t *meters) {
    struct undo_list *list = controls->guardian.list;
    for (size_t i = 0; i < json_array_size(meters) && controls->count < JM_NVML_MOST_CARDS; i++) {
        const json_t *meter = json_array_get(meters, i);
        struct undo_card *undo = &list->at[controls->count];
        if (!is_counted_gpu(meter)) {
            continue;
        }
        jm_copy_text(undo->uuid, sizeof undo->uuid, report_text(meter, "id"));
        jm_copy_text(undo->title, sizeof undo->title, report_text(meter, "name"));
        if (!claim_take(&undo->claim, undo->uuid, undo->title)) {
            return false;
        }
        controls->cards[controls->count].undo = undo;
        list->count = ++controls->count;
        if (undo->claim.descriptor >= 0 && !guardian_hold(&controls->guardian, undo->claim.descriptor)) {
            return false;
        }
    }
    return true;
}

static unsigned limit_mw(const struct card *card, double limit_pct) {
    return (unsigned)lround(fmin(fmax(limit_pct, 0), 200) / 100 * card->limits.highest_mw);
}

static bool check_limits(const struct controls *controls, struct card *card,
                         const struct controls_plan *plan) {
    const struct driver_limits *limits = &card->limits;
    jm_nvml_code code = driver_read_limits(controls->nvml, card->undo->uuid, &card->limits);
    code = code == JM_NVML_SUCCESS && limits->highest_mw == 0 ? JM_NVML_ERROR_NOT_SUPPORTED : code;
    if (code != JM_NVML_SUCCESS) {
        return refuse(controls, card, "limits", "to tell its power limit", code);
    }
    card->undo->original_mw = limits->current_mw;
    for (size_t i = 0; i < plan->limit_count; i++) {
        const unsigned wanted_mw = limit_mw(card, plan->limits_pct[i]);
        if (wanted_mw < limits->lowest_mw || wanted_mw > limits->highest_mw) {
            return cli_refuse(
                "--limits: %g%% is %g W on %s, outside its range of %g W to %g W; give %.0f to 100",
                plan->limits_pct[i], wanted_mw / 1e3, card->undo->title, limits->lowest_mw / 1e3,
                limits->highest_mw / 1e3, ceil(100.0 * limits->lowest_mw / limits->highest_mw));
        }
    }
    return true;
}

static bool check_lock(const struct controls *controls, struct card *card, const struct controls_plan *plan) {
    struct driver_clocks clocks;
    const jm_nvml_code code = driver_read_clocks(controls->nvml, card->undo->uuid, &clocks);
    if (code != JM_NVML_SUCCESS) {
        return refuse(controls, card, "lock-clocks", "to tell its clocks", code);
    }
    card->lock_mhz = plan->lock_to_base ? clocks.base_mhz : plan->lock_mhz;
    if (card->lock_mhz == 0) {
        return cli_refuse("--lock-clocks: %s reports no base clock; give one in MHz, from nvidia-smi -q -d "
                          "SUPPORTED_CLOCKS",
                          card->undo->title);
    }
    /* The driver would lock to its highest clock without a word. */
    return clocks.highest_mhz == 0 || card->lock_mhz <= clocks.highest_mhz ||
           cli_refuse("--lock-clocks: %u MHz is above the maximum of %s; give at most %u", card->lock_mhz,
                      card->undo->title, clocks.highest_mhz);
}

/* After a timeout the call may still take effect. */
static bool may_have_worked(jm_nvml_code code) {
    return code == JM_NVML_SUCCESS || code == JM_NVML_ERROR_TIMEOUT;
}

static bool lock_card(const struct controls *controls, const struct card *card) {
    card->undo->locked = true;
    const jm_nvml_code code = driver_lock(controls->nvml, card->undo->uuid, card->lock_mhz);
    card->undo->locked = may_have_worked(code);
    char what[48];
    snprintf(what, sizeof what, "a clock lock at %u MHz", card->lock_mhz);
    return code == JM_NVML_SUCCESS || refuse(controls, card, "lock-clocks", what, code);
}

static bool limit_card(const struct controls *controls, struct card *card, double limit_pct) {
    const unsigned wanted_mw = limit_mw(card, limit_pct);
    if (wanted_mw == card->set_mw) {
        return true;
    }
    unsigned reported_mw = 0;
    card->undo->limit_changed = true;
    const jm_nvml_code code = driver_set_limit(controls->nvml, card->undo->uuid, wanted_mw, &reported_mw);
    card->set_mw = may_have_worked(code) ? wanted_mw : card->set_mw;
    card->undo->limit_changed = card->set_mw != 0;
    char what[48];
    snprintf(what, sizeof what, "a power limit of %g W", wanted_mw / 1e3);
    if (code != JM_NVML_SUCCESS) {
        return refuse(controls, card, "limits", what, code);
    }
    return driver_limits_agree(reported_mw, wanted_mw) ||
           cli_refuse("--limits: %s took %s but reports %g W; stop whatever else manages its power",
                      card->undo->title, what, reported_mw / 1e3);
}

bool controls_set_limit(struct controls *controls, double limit_pct) {
    bool set = guardian_check(&controls->guardian);
    for (size_t i = 0; set && i < controls->count; i++) {
        set = limit_card(controls, &controls->cards[i], limit_pct);
    }
    return set;
}

static bool apply(struct controls *controls, const struct controls_plan *plan) {
    const bool limits = plan->limit_count > 0, locks = plan->lock_mhz != 0 || plan->lock_to_base;
    for (size_t i = 0; i < controls->count; i++) {
        struct card *card = &controls->cards[i];
        if ((locks && !check_lock(controls, card, plan)) || (limits && !check_limits(controls, card, plan))) {
            return false;
        }
        char commands[400];
        undo_commands(card->undo, limits, locks, commands, sizeof commands);
        claim_note(&card->undo->claim, commands);
    }
    bool applied = guardian_check(&controls->guardian);
    for (size_t i = 0; applied && locks && i < controls->count; i++) {
        applied = lock_card(controls, &controls->cards[i]);
    }
    return applied && (!limits || controls_set_limit(controls, plan->limits_pct[0]));
}

bool controls_take(struct controls *controls, const json_t *status, const struct controls_plan *plan) {
    const json_t *meters = json_object_get(status, "meters");
    if (!lists_a_gpu(meters)) {
        return cli_refuse("--%s needs an NVIDIA GPU, and none is being measured; joulemark doctor shows why",
                          plan->limit_count > 0 ? "limits" : "lock-clocks");
    }
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        if (is_counted_gpu(meter) && !report_text_is(meter, "backend", "nvml")) {
            return cli_refuse("--%s: %s is not NVIDIA's, and cannot be set; leave it out with --gpus",
                              plan->limit_count > 0 ? "limits" : "lock-clocks", report_text(meter, "name"));
        }
    }
    if (!guardian_await_ready(&controls->guardian)) {
        return false;
    }
    controls->nvml = driver_open();
    if (controls->nvml == NULL) {
        return cli_refuse("%s", jm_last_error());
    }
    if (claim_cards(controls, meters) && apply(controls, plan)) {
        return true;
    }
    undo_all(controls->guardian.list, controls->nvml);
    return false;
}

unsigned controls_locked_mhz(const struct controls *controls, const char *uuid) {
    unsigned lowest_mhz = 0;
    for (size_t i = 0; controls != NULL && i < controls->count; i++) {
        const struct card *card = &controls->cards[i];
        if ((uuid == NULL || strcmp(uuid, card->undo->uuid) == 0) &&
            (lowest_mhz == 0 || card->lock_mhz < lowest_mhz)) {
            lowest_mhz = card->lock_mhz;
        }
    }
    return lowest_mhz;
}

bool controls_finish(struct controls *controls) {
    if (controls == NULL) {
        return true;
    }
    const bool restored = controls->nvml == NULL || undo_all(controls->guardian.list, controls->nvml);
    for (size_t i = 0; i < controls->count; i++) {
        if (controls->cards[i].undo->claim.descriptor >= 0) {
            close(controls->cards[i].undo->claim.descriptor);
        }
    }
    guardian_dismiss(&controls->guardian);
    if (controls->nvml != NULL) {
        jm_nvml_release(controls->nvml);
    }
    free(controls);
    return restored;
}
