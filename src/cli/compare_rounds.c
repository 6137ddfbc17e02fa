/* The order of a comparison: idle, and for each power limit its warm-up and its rounds. */
#include "cli/compare.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "compare/comparison.h"
#include "platform/clock.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "session/json.h"
#include "session/session.h"

/* How far into a run the cards are first read: at the latest, and while its length is unknown. */
#define LATEST_AIM_NS (250 * JM_MS)
#define BLIND_AIM_NS (100 * JM_MS)

struct block {
    double limit_pct;
    json_t *request; /* for jm_compare(); it gathers the runs */
    json_t *judged;  /* its latest answer, or NULL */
    size_t run_count;
};

static double locked_mhz(const struct compare *compare) {
    const unsigned mhz = controls_locked_mhz(compare->controls, NULL);
    return mhz > 0 ? (double)mhz : NAN;
}

/* A whole number stays one. */
static json_t *setting_json(double value) {
    return value == floor(value) ? json_integer((json_int_t)value) : jm_json_number(value);
}

/* The base clock may differ from card to card. */
static json_t *locks_json(const struct compare *compare) {
    const json_t *meters = json_object_get(compare->runner.measurement.status, "meters");
    json_t *locks = json_object();
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const char *id = report_text(json_array_get(meters, i), "id");
        json_object_set_new(locks, id, json_integer(controls_locked_mhz(compare->controls, id)));
    }
    return locks;
}

static json_t *new_request(const struct compare *compare, double limit_pct) {
    const struct compare_plan *plan = &compare->plan;
    json_t *commands = json_array();
    for (size_t i = 0; commands != NULL && i < plan->entry_count; i++) {
        if (json_array_append_new(commands, json_pack("{ss s[]}", "name", plan->entries[i].name, "runs")) !=
            0) {
            json_decref(commands);
            commands = NULL;
        }
    }
    return json_pack("{so ss so so so so so sI}",                     //
                     "commands", commands,                            //
                     "baseline", plan->entries[plan->baseline].name,  //
                     "idle_w", jm_json_number(compare->idle_w),       //
                     "limit_pct", setting_json(limit_pct),            //
                     "locked_mhz", setting_json(locked_mhz(compare)), //
                     "locks_mhz", locks_json(compare),                //
                     "until_pct", jm_json_number(plan->until_pct),    //
                     "max_runs", (json_int_t)plan->max_runs);
}

static bool judge(struct block *block) {
    json_decref(block->judged);
    return cli_check(jm_compare(block->request, &block->judged));
}

static bool cool(struct compare *compare) {
    const struct compare_plan *plan = &compare->plan;
    double hottest_c = NAN;
    if (isnan(plan->cool_to_c)) {
        return true;
    }
    if (!cli_runner_cool(&compare->runner, plan->cool_to_c, plan->cool_timeout_s, &hottest_c)) {
        return false;
    }
    if (hottest_c > plan->cool_to_c) {
        compare->uncooled_runs++;
        compare->hottest_uncooled_c = fmax(compare->hottest_uncooled_c, hottest_c);
    }
    return true;
}

/* Clocks are read only twice a second, so a shorter run would often get a reading of the idle card, or of
 * another command. One is therefore aimed at its middle. */
static bool run_and_watch(struct cli_runner *runner, struct compare_entry *entry, const char *name,
                          json_t **result) {
    const int64_t started_ns = jm_now_ns();
    const bool is_first = entry->shortest_ns == 0;
    jm_sampler_aim_health(runner->measurement.session->sampler,
                          started_ns +
                              (is_first ? BLIND_AIM_NS : jm_min_ns(entry->shortest_ns / 2, LATEST_AIM_NS)));
    if (!cli_runner_run(runner, &entry->command.program, name, entry->units, result)) {
        return false;
    }
    entry->shortest_ns = jm_min_ns(runner->worked_ns - started_ns, is_first ? JM_NEVER : entry->shortest_ns);
    return true;
}

/* stage is for the progress bar. result is NULL for a warm-up. */
static bool run_entry(struct compare *compare, const struct block *block, struct compare_entry *entry,
                      const char *stage, json_t **result) {
    struct cli_runner *runner = &compare->runner;
    const struct report_line settings = report_settings(block->limit_pct, locked_mhz(compare));
    char label[COMPARE_NAME_SIZE + 64], name[sizeof label + 32];
    jm_format_text(label, sizeof label, "%s%s%s", entry->name, settings.text[0] != '\0' ? " @ " : "",
                   settings.text);
    if (entry->prepare.text != NULL) {
        jm_format_text(name, sizeof name, "the --prepare command of %s", label);
        cli_progress_label(&runner->progress, "Preparing: %s", label);
        if (!cli_runner_run(runner, &entry->prepare.program, name, 0, NULL)) {
            return false;
        }
    }
    if (compare->runs_started++ > 0 && compare->plan.rest_s > 0) {
        cli_progress_label(&runner->progress, "Resting");
        if (!cli_runner_pause(runner, compare->plan.rest_s)) {
            return false;
        }
    }
    if (result != NULL && !cool(compare)) {
        return false;
    }
    jm_format_text(name, sizeof name, "%s%s", result == NULL ? "the warm-up of " : "", label);
    cli_progress_label(&runner->progress, "%s: %s", stage, label);
    const bool has_run = run_and_watch(runner, entry, name, result);
    cli_progress_step(&runner->progress);
    return has_run;
}

static bool warm_up(struct compare *compare, const struct block *block) {
    const struct compare_plan *plan = &compare->plan;
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < plan->warmups * plan->entry_count; i++) {
        goes_on = run_entry(compare, block, &plan->entries[i % plan->entry_count], "Warm-up", NULL);
    }
    return goes_on;
}

static double widest_half_width_pct(const json_t *judged) {
    const json_t *commands = json_object_get(judged, "commands");
    double widest = NAN;
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *versus = json_object_get(json_array_get(commands, i), "vs_baseline");
        const json_t *ends = json_object_get(versus, "energy_change_ci_pct");
        widest = fmax(widest,
                      report_number_of(json_array_get(ends, 1)) - report_number_of(json_array_get(ends, 0)));
    }
    return widest / 2;
}

/* How many rounds a block will have in all, going by an interval that narrows with their square root. */
static size_t rounds_expected(const struct compare_plan *plan, const struct block *block, size_t done) {
    const double needed = (double)done * pow(widest_half_width_pct(block->judged) / plan->until_pct, 2);
    return (size_t)fmin(fmax(ceil(needed), (double)done + 1), (double)plan->max_runs);
}

static bool run_round(struct compare *compare, struct block *block, size_t round) {
    const struct compare_plan *plan = &compare->plan;
    char stage[80];
    if (round < plan->runs) {
        snprintf(stage, sizeof stage, "Run %zu of %zu", round + 1, plan->runs);
    } else {
        snprintf(stage, sizeof stage, "Run %zu, at ±%s%%", round + 1,
                 report_margin(widest_half_width_pct(block->judged)).text);
    }
    for (size_t turn = 0; turn < plan->entry_count; turn++) {
        const size_t i = plan->is_abba && round % 2 == 1 ? plan->entry_count - 1 - turn : turn;
        json_t *runs =
            json_object_get(json_array_get(json_object_get(block->request, "commands"), i), "runs");
        json_t *result = NULL;
        if (!run_entry(compare, block, &plan->entries[i], stage, &result)) {
            return false;
        }
        if (json_array_append_new(runs, result) != 0) {
            return cli_refuse("out of memory");
        }
        block->run_count++;
        compare_track_run(compare, block->request, result);
    }
    return true;
}

static bool run_rounds(struct compare *compare, struct block *block) {
    const struct compare_plan *plan = &compare->plan;
    size_t *steps = &compare->runner.progress.total;
    const size_t other_steps = *steps - plan->runs * plan->entry_count;
    for (size_t done = 1; run_round(compare, block, done - 1); done++) {
        *steps = done >= plan->runs ? other_steps + done * plan->entry_count : *steps;
        if (done < plan->runs) {
            continue;
        }
        if (!judge(block)) {
            return false;
        }
        if (report_is_true(block->judged, "done")) {
            return true;
        }
        *steps = other_steps + rounds_expected(plan, block, done) * plan->entry_count;
    }
    return false;
}

static bool measure_idle(struct compare *compare, const char *label, double *idle_w) {
    if (compare->plan.idle_s == 0) {
        return true;
    }
    cli_progress_label(&compare->runner.progress, "%s", label);
    return cli_runner_idle(&compare->runner, compare->plan.idle_s, idle_w);
}

static bool run_block(struct compare *compare, double limit_pct, bool is_last) {
    struct block block = {limit_pct, new_request(compare, limit_pct), NULL, 0};
    cli_progress_clear(&compare->runner.progress);
    bool goes_on = (block.request != NULL || cli_refuse("out of memory")) &&
                   (isnan(limit_pct) || controls_set_limit(compare->controls, limit_pct)) &&
                   warm_up(compare, &block) && run_rounds(compare, &block) &&
                   (!is_last || measure_idle(compare, "Measuring idle again", &compare->idle_after_w));
    cli_progress_clear(&compare->runner.progress);
    if (block.run_count > 0) {
        goes_on &= judge(&block) &&
                   (json_array_append(compare->blocks, block.judged) == 0 || cli_refuse("out of memory"));
    }
    json_decref(block.request);
    json_decref(block.judged);
    return goes_on;
}

bool compare_run_all(struct compare *compare) {
    const struct compare_plan *plan = &compare->plan;
    const size_t limit_count = plan->controls.limit_count, block_count = limit_count > 0 ? limit_count : 1;
    const size_t steps = block_count * (plan->warmups + plan->runs) * plan->entry_count;
    cli_progress_start(&compare->runner.progress, steps);
    bool goes_on = measure_idle(compare, "Measuring idle", &compare->idle_w);
    /* The wait for idle says nothing about the pace of the runs. */
    cli_progress_start(&compare->runner.progress, steps);
    for (size_t i = 0; goes_on && i < block_count; i++) {
        compare_print_blocks(compare);
        goes_on = run_block(compare, limit_count > 0 ? plan->limits_pct[i] : NAN, i + 1 == block_count);
    }
    cli_progress_clear(&compare->runner.progress);
    return goes_on;
}
