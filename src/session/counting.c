#include "session/counting.h"

#include "base/text.h"
#include "meters/gpu_list.h"

struct choice {
    struct jm_roster *roster;
    const bool *answers;
    const struct jm_meter_request *request;
};

typedef bool meter_test(const struct jm_meter_info *meter);

static bool is_counted(const struct jm_meter_info *meter) {
    return meter->counted && meter->facts.model_error == 0;
}

static bool is_counted_cpu(const struct jm_meter_info *meter) {
    return is_counted(meter) && meter->kind == JM_METER_CPU;
}

static bool is_counted_module(const struct jm_meter_info *meter) {
    return meter->counted && meter->covers == JM_COVERS_GPU_AND_CPU;
}

static bool is_apu(const struct jm_meter_info *meter) {
    return meter->is_spare && meter->kind == JM_METER_GPU && meter->covers == JM_COVERS_GPU_AND_CPU;
}

static bool is_spare_part(const struct jm_meter_info *meter) {
    return meter->is_spare && meter->covers != JM_COVERS_MACHINE && !is_apu(meter);
}

/* Among those that answer. */
static struct jm_meter_info *first(const struct choice *choice, meter_test *test) {
    for (size_t i = 0; i < choice->roster->meters.count; i++) {
        if (choice->answers[i] && test(&choice->roster->meters.at[i])) {
            return &choice->roster->meters.at[i];
        }
    }
    return NULL;
}

static bool is_from(const struct jm_meter_info *meter, const struct jm_meter_info *other) {
    return other != NULL && strcmp(meter->backend, other->backend) == 0;
}

static bool declines_gpus(const struct jm_roster *roster) {
    for (size_t i = 0; i < roster->notices.count; i++) {
        const char *code = roster->notices.at[i].code;
        if (strcmp(code, "no_gpu_visible") == 0 || strcmp(code, "no_gpu_chosen") == 0) {
            return true;
        }
    }
    return false;
}

/* Where no device has a meter of its own. A board's total is better than the sum of its parts, but those are
 * closer to the work than another meter further out. */
static const struct jm_meter_info *stand_in_for_all(const struct choice *choice) {
    const struct jm_meter_info *part = first(choice, is_spare_part);
    if (!choice->request->want_gpu || !choice->request->want_cpu || first(choice, is_counted) != NULL ||
        (part != NULL && declines_gpus(choice->roster))) {
        return NULL;
    }
    for (size_t i = 0; i < choice->roster->meters.count; i++) {
        const struct jm_meter_info *meter = &choice->roster->meters.at[i];
        if (choice->answers[i] && meter->covers == JM_COVERS_MACHINE &&
            (part == NULL || is_from(meter, part))) {
            return meter;
        }
    }
    return NULL;
}

static void count_parts(const struct choice *choice) {
    const struct jm_meter_request *request = choice->request;
    const struct jm_meter_info *part = first(choice, is_spare_part);
    /* A board does not say whose its GPUs are, nor how their driver numbers them. */
    const bool takes_gpu = request->want_gpu && first(choice, is_counted) == NULL &&
                           !declines_gpus(choice->roster) && !jm_names_gpus(request);
    const bool takes_cpu = request->want_cpu && first(choice, is_counted_cpu) == NULL &&
                           first(choice, is_counted_module) == NULL;
    for (size_t i = 0; i < choice->roster->meters.count; i++) {
        struct jm_meter_info *meter = &choice->roster->meters.at[i];
        if (is_spare_part(meter) && is_from(meter, part)) {
            meter->counted = meter->kind == JM_METER_GPU     ? takes_gpu
                             : meter->kind == JM_METER_OTHER ? takes_gpu && takes_cpu
                                                             : takes_cpu;
        }
    }
}

static void count_devices(const struct choice *choice) {
    const bool has_module = first(choice, is_counted_module) != NULL;
    const bool has_cpu = has_module || first(choice, is_counted_cpu) != NULL;
    for (size_t i = 0; i < choice->roster->meters.count; i++) {
        struct jm_meter_info *meter = &choice->roster->meters.at[i];
        if (is_apu(meter)) {
            meter->counted = !has_cpu;
        } else if (has_module && is_counted_cpu(meter)) {
            meter->counted = false;
            jm_copy_text(meter->note, sizeof meter->note, "not counted: the GPU's meter includes the CPU");
        }
    }
}

static const char *why_spare(const struct jm_meter_info *meter) {
    if (meter->covers == JM_COVERS_MACHINE) {
        return meter->counted ? "it covers the whole machine, and is the total for want of a finer meter"
                              : "not counted: it covers the whole machine, and is shown apart from the total";
    }
    if (is_apu(meter)) {
        return meter->counted ? "it is an APU, whose meter includes the CPU"
                              : "not counted: it is an APU, whose energy is in that of the CPU package";
    }
    return meter->counted ? "" : "not counted: another meter covers it, or it was not asked for";
}

/* A device that has no readable meter of its own is not missing from a total that covers it. */
static void excuse(struct jm_roster *roster, const char *code_start) {
    for (size_t i = 0; i < roster->notices.count; i++) {
        struct jm_notice *notice = &roster->notices.at[i];
        if (notice->weight == JM_NOTICE_UNMEASURED && jm_starts_with(notice->code, code_start)) {
            notice->weight = JM_NOTICE_ABSENT;
        }
    }
}

static bool label(struct jm_roster *roster, const struct jm_meter_info *meter, struct jm_notice notice) {
    jm_copy_text(notice.subject, sizeof notice.subject, meter->name);
    return jm_array_push(&roster->notices, notice);
}

bool jm_choose_counted(struct jm_roster *roster, const bool *answers,
                       const struct jm_meter_request *request) {
    static const struct jm_notice whole = {
        JM_NOTICE_WARNING, "whole_machine",
        .reason = "the total is this meter's, so it holds all that the meter feeds and not only CPU and GPU"};
    static const struct jm_notice joint = {
        JM_NOTICE_WARNING, "gpu_includes_cpu",
        .reason =
            "its meter covers the CPU too, so the CPU's energy is in this figure and has none of its own"};
    const struct choice choice = {roster, answers, request};
    count_devices(&choice);
    const struct jm_meter_info *machine = stand_in_for_all(&choice);
    if (machine == NULL) {
        count_parts(&choice);
    }
    for (struct jm_meter_info *meter = roster->meters.at; meter < roster->meters.at + roster->meters.count;
         meter++) {
        if (machine != NULL) {
            meter->counted = meter->covers == JM_COVERS_MACHINE && is_from(meter, machine);
        }
        if (meter->is_spare && meter->note[0] == '\0') {
            jm_copy_text(meter->note, sizeof meter->note, why_spare(meter));
        }
    }
    const struct jm_meter_info *module = first(&choice, is_counted_module);
    const struct jm_meter_info *cpu = first(&choice, is_counted_cpu);
    for (size_t i = 0; (module != NULL || cpu != NULL) && i < roster->meters.count; i++) {
        roster->meters.at[i].counted &= roster->meters.at[i].facts.model_error == 0;
    }
    if (machine != NULL) {
        excuse(roster, "");
        return label(roster, machine, whole);
    }
    if (module != NULL || (cpu != NULL && cpu->is_spare)) {
        excuse(roster, "rapl_");
    }
    return module == NULL || label(roster, module, joint);
}
