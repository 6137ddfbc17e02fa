#include "cli/compare_plan.h"

#include <math.h>

#include "base/text.h"
#include "cli/compare_words.h"
#include "cli/console.h"
#include "compare/comparison.h"

enum { USUAL_RUNS = 5, FEWEST_TO_CONVINCE = 4, MOST_MHZ = 100000, COOL_TIMEOUT_S = 300 };

static bool needs(const struct cli_args *args, const char *flag, const char *other) {
    return !cli_has(args, flag) || cli_has(args, other) ||
           cli_refuse("--%s means nothing without --%s; add that, or leave it out", flag, other);
}

static bool read_rounds(struct compare_plan *plan, const struct cli_args *args) {
    const char *order = cli_value(args, "order");
    plan->is_abba = order != NULL && jm_equal_ignoring_case(order, "abba");
    if (order != NULL && !plan->is_abba && !jm_equal_ignoring_case(order, "abab")) {
        return cli_refuse("--order: '%s' is neither abab nor abba", order);
    }
    if (!cli_count(args, "runs", 1, &plan->runs) || !cli_count(args, "warmup", 0, &plan->warmups) ||
        !cli_percentage(args, "until", false, &plan->until_pct) || !needs(args, "max-runs", "until")) {
        return false;
    }
    plan->max_runs = plan->runs > JM_USUAL_MAX_RUNS ? plan->runs : JM_USUAL_MAX_RUNS;
    return cli_count(args, "max-runs", plan->runs, &plan->max_runs);
}

static bool read_waits(struct compare_plan *plan, const struct cli_args *args) {
    return cli_seconds(args, "subtract-idle", &plan->idle_s) && cli_seconds(args, "rest", &plan->rest_s) &&
           cli_positive_number(args, "cool-to", &plan->cool_to_c) &&
           cli_seconds(args, "cool-timeout", &plan->cool_timeout_s);
}

static bool read_limit(struct compare_plan *plan, const char *text) {
    double *limit_pct = &plan->limits_pct[plan->controls.limit_count];
    if (!cli_parse_percentage(text, limit_pct) || *limit_pct <= 0 || *limit_pct > 100) {
        return cli_refuse("--limits: '%s' is not a percentage of the card's maximum, above 0 and up to 100; "
                          "give a list such as 100,85,70",
                          text);
    }
    for (const double *earlier = plan->limits_pct; earlier < limit_pct; earlier++) {
        if (*earlier == *limit_pct) {
            return cli_refuse("--limits: '%s' is listed twice", text);
        }
    }
    plan->controls.limit_count++;
    return true;
}

static bool read_limits(struct compare_plan *plan, const char *text) {
    size_t count = 0;
    char **items = compare_split_list(text, &count);
    if (items == NULL) {
        return false;
    }
    plan->controls.limits_pct = plan->limits_pct = calloc(count, sizeof *plan->limits_pct);
    bool ok = plan->limits_pct != NULL || cli_refuse("out of memory");
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_limit(plan, items[i]);
    }
    free(items);
    return ok;
}

static bool read_controls(struct compare_plan *plan, const struct cli_args *args) {
    const char *limits = cli_value(args, "limits"), *lock = cli_value(args, "lock-clocks");
    uint64_t mhz = 0;
    plan->controls.lock_to_base = lock != NULL && jm_equal_ignoring_case(lock, "base");
    if (lock != NULL && !plan->controls.lock_to_base &&
        (!jm_parse_unsigned(lock, &mhz) || mhz == 0 || mhz > MOST_MHZ)) {
        return cli_refuse("--lock-clocks: '%s' is neither a clock in MHz, such as 1590, nor base", lock);
    }
    plan->controls.lock_mhz = (unsigned)mhz;
    return limits == NULL || read_limits(plan, limits);
}

/* By its name, or failing that by its command. */
static bool find_baseline(struct compare_plan *plan, const char *wanted) {
    char names[512] = "";
    bool is_found = wanted == NULL;
    for (size_t i = 0; wanted != NULL && i < plan->entry_count; i++) {
        const struct compare_entry *entry = &plan->entries[i];
        const size_t length = strlen(names);
        if (strcmp(wanted, entry->name) == 0 || (!is_found && strcmp(wanted, entry->command.text) == 0)) {
            plan->baseline = i;
            is_found = true;
        }
        jm_format_text(names + length, sizeof names - length, "%s'%s'", i > 0 ? ", " : "", entry->name);
    }
    return is_found || cli_refuse("--baseline: no command is named '%s'; there are %s", wanted, names);
}

/* A gate that can never fail would pass every regression. */
static bool check_judgements(const struct compare_plan *plan) {
    const bool has_gate = !isnan(plan->worst_pct), has_until = !isnan(plan->until_pct);
    if (plan->entry_count == 1 && plan->controls.limit_count < 2) {
        return cli_refuse("compare needs two commands, each in quotes, or one with -L or several --limits");
    }
    if (plan->entry_count == 1 && (has_gate || has_until)) {
        return cli_refuse("--%s needs a second command to hold against the baseline",
                          has_gate ? "fail-if-worse" : "until");
    }
    return !has_gate || (has_until ? plan->max_runs : plan->runs) >= FEWEST_TO_CONVINCE ||
           cli_refuse("--fail-if-worse could never fail with so few runs; give --runs %d or more",
                      FEWEST_TO_CONVINCE);
}

static bool find_program(struct compare_command *command) {
    if (command->text == NULL) {
        return true;
    }
    if (command->words != NULL && strchr(command->words[0], '=') != NULL &&
        strchr(command->words[0], '/') == NULL) {
        return cli_refuse("cannot run '%s': to set a variable, add --shell or put env first",
                          command->words[0]);
    }
    return cli_program_find(&command->program,
                            command->words != NULL ? command->words : command->shell_words) == 0;
}

int compare_plan_read(struct compare_plan *plan, const struct cli_args *args) {
    *plan = (struct compare_plan){.runs = USUAL_RUNS,
                                  .warmups = 1,
                                  .cool_timeout_s = COOL_TIMEOUT_S,
                                  .cool_to_c = NAN,
                                  .until_pct = NAN,
                                  .worst_pct = NAN};
    if (!read_rounds(plan, args) || !read_waits(plan, args) || !read_controls(plan, args) ||
        !cli_percentage(args, "fail-if-worse", true, &plan->worst_pct) || !compare_read_entries(plan, args) ||
        !find_baseline(plan, cli_value(args, "baseline")) || !check_judgements(plan)) {
        return CLI_EXIT_USAGE;
    }
    for (size_t i = 0; i < plan->entry_count; i++) {
        if (!find_program(&plan->entries[i].command) || !find_program(&plan->entries[i].prepare)) {
            return CLI_EXIT_FAILURE;
        }
    }
    return 0;
}

void compare_plan_free(struct compare_plan *plan) {
    for (struct compare_entry *entry = plan->entries; entry < plan->entries + plan->entry_count; entry++) {
        free(entry->command.text);
        free(entry->command.words);
        free(entry->prepare.text);
        free(entry->prepare.words);
    }
    free(plan->entries);
    free(plan->limits_pct);
}
