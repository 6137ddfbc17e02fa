#include "profile/course.h"

#include <math.h>

struct jm_order jm_order_for(const struct jm_plan *plan, struct jm_setting setting) {
    const double iterations = fmax(ceil(setting.window_s / plan->iteration_s), 1);
    return (struct jm_order){setting, plan->warmup_iterations, iterations, false};
}

double jm_order_busy_s(const struct jm_plan *plan, struct jm_order order) {
    return (order.warmup_iterations + order.iterations) * plan->iteration_s;
}

struct jm_setting jm_reference_setting(const struct jm_plan *plan) {
    return (struct jm_setting){*jm_array_last(&plan->windows_s), *jm_array_last(&plan->cooldowns_s)};
}

bool jm_course_take(struct jm_course *course, struct jm_order order) {
    if (course->trials_used < course->trial_count) {
        course->trials_used++;
        return true;
    }
    course->next = course->is_halted ? course->next : order;
    course->is_halted = true;
    course->left_s += order.setting.cooldown_s + jm_order_busy_s(course->plan, order);
    return false;
}

bool jm_course_note(struct jm_course *course, struct jm_entry entry) {
    struct jm_profile_report *report = &course->reports[course->report_count - 1];
    course->ran_out_of_memory |= !jm_array_push(&report->entries, entry);
    return !course->ran_out_of_memory;
}

static struct jm_profile_report *open_report(struct jm_course *course, enum jm_profile_method method) {
    course->reports[course->report_count] = (struct jm_profile_report){method, .reference = -1, .best = -1};
    return &course->reports[course->report_count++];
}

static void warm_up(struct jm_course *course) {
    const struct jm_plan *plan = course->plan;
    struct jm_order order = jm_order_for(plan, (struct jm_setting){jm_reference_setting(plan).window_s, 0});
    order.warmup_iterations = 0;
    order.is_discarded = true;
    for (size_t i = 0; i < plan->warmup_trials; i++) {
        jm_course_take(course, order);
    }
}

static void judge_sweep(struct jm_profile_report *report, const struct jm_thresholds *thresholds) {
    const struct jm_entry *reference = report->reference >= 0 ? &report->entries.at[report->reference] : NULL;
    for (size_t i = report->entries.count; i-- > 0;) {
        jm_entry_judge(&report->entries.at[i], reference, thresholds);
        report->best = report->entries.at[i].verdict == JM_TRIALS_STABLE ? (ptrdiff_t)i : report->best;
    }
}

/* It goes on past a halt, to add up the time that is left. */
static void sweep(struct jm_course *course, enum jm_profile_method method) {
    const struct jm_plan *plan = course->plan;
    const struct jm_durations *values = method == JM_SWEEP_WINDOWS ? &plan->windows_s : &plan->cooldowns_s;
    struct jm_profile_report *report = open_report(course, method);
    for (size_t i = 0; i < values->count; i++) {
        struct jm_setting setting = jm_reference_setting(plan);
        *(method == JM_SWEEP_WINDOWS ? &setting.window_s : &setting.cooldown_s) = values->at[i];
        const size_t first = course->trials_used;
        for (size_t trial = 0; trial < plan->trials; trial++) {
            jm_course_take(course, jm_order_for(plan, setting));
        }
        if (course->trials_used > first) {
            jm_course_note(course, jm_entry_of(setting, course->trials, first, course->trials_used - first));
        }
    }
    report->reference = report->entries.count == values->count ? (ptrdiff_t)values->count - 1 : -1;
    judge_sweep(report, &plan->thresholds);
}

bool jm_course_retrace(struct jm_course *course, const struct jm_plan *plan, const struct jm_trial *trials,
                       size_t count) {
    *course = (struct jm_course){plan, trials, count, .left_s = plan->method == JM_SEARCH ? NAN : 0};
    warm_up(course);
    if (plan->method == JM_SEARCH) {
        open_report(course, JM_SEARCH);
        jm_course_search(course);
    } else if (plan->method == JM_SWEEP_BOTH) {
        sweep(course, JM_SWEEP_WINDOWS);
        sweep(course, JM_SWEEP_COOLDOWNS);
    } else {
        sweep(course, plan->method);
    }
    return !course->ran_out_of_memory;
}

void jm_course_free(struct jm_course *course) {
    for (size_t i = 0; i < course->report_count; i++) {
        jm_array_free(&course->reports[i].entries);
    }
}
