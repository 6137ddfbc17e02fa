#include "server/provenance.h"

#include "base/text.h"
#include "report/comparison.h"
#include "report/fields.h"
#include "tracking/run.h"

#define LEAST_COVERAGE 0.95

struct entry {
    const char *side;
    const json_t *run;
};

typedef JM_ARRAY(struct entry) entries;

/* Two runs that a description tells apart. */
struct mismatch {
    const char *sides[2]; /* NULL where there are none */
    struct report_line texts[2];
};

static struct report_line models_of(const json_t *run) {
    const char *cpu = report_text(json_object_get(run, "hardware"), "cpu_model");
    json_t *meters = jm_run_meters(run);
    const struct report_line devices = report_hardware(meters);
    json_decref(meters);
    struct report_line line;
    jm_format_text(line.text, sizeof line.text, "%s%s%s", devices.text,
                   devices.text[0] != '\0' && cpu[0] != '\0' ? " with " : "", cpu);
    return line;
}

static struct report_line machine_of(const json_t *run) {
    const json_t *meters = json_object_get(run, "meters");
    struct report_line line = report_printable(report_text(run, "host"));
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const size_t length = strlen(line.text);
        if (report_text_is(json_array_get(meters, i), "kind", "gpu")) {
            jm_format_text(line.text + length, sizeof line.text - length, " %s",
                           report_text(json_array_get(meters, i), "id"));
        }
    }
    return line;
}

static struct report_line attribution_of(const json_t *run) {
    return report_printable(report_text(run, "attribution"));
}

/* Runs of which nothing is known are passed over. It looks from both ends, to name both sides if it can. */
static struct mismatch find_mismatch(const entries *all, struct report_line (*describe)(const json_t *run)) {
    struct mismatch found = {0};
    size_t first = 0;
    while (first < all->count && (found.texts[0] = describe(all->at[first].run)).text[0] == '\0') {
        first++;
    }
    for (size_t last = all->count; last-- > first && found.sides[0] == NULL;) {
        found.texts[1] = describe(all->at[last].run);
        if (found.texts[1].text[0] != '\0' && strcmp(found.texts[0].text, found.texts[1].text) != 0) {
            found.sides[0] = all->at[first].side;
            found.sides[1] = all->at[last].side;
        }
    }
    return found;
}

static bool warn_of_mismatch(jm_warnings *warnings, const struct mismatch *found, const char *code,
                             const char *what, const char *why) {
    return found->sides[0] == NULL ||
           jm_warn(warnings, code, "The runs %s (%.80s: %.200s; %.80s: %.200s); %s.", what, found->sides[0],
                   found->texts[0].text, found->sides[1], found->texts[1].text, why);
}

static bool warn_of_entries(jm_warnings *warnings, const entries *all) {
    struct mismatch found = find_mismatch(all, models_of);
    bool stored = warn_of_mismatch(warnings, &found, "hardware_differs", "were made on different hardware",
                                   "the change may come from that alone");
    if (found.sides[0] == NULL) {
        found = find_mismatch(all, machine_of);
        stored &=
            warn_of_mismatch(warnings, &found, "machine_differs", "were made on different machines or cards",
                             "even two of one model differ by a few percent");
    }
    found = find_mismatch(all, attribution_of);
    stored &=
        warn_of_mismatch(warnings, &found, "attribution_differs", "were given their energy in different ways",
                         "their figures do not count the same things");
    size_t uncovered = 0;
    for (size_t i = 0; i < all->count; i++) {
        uncovered += report_number(all->at[i].run, "coverage") < LEAST_COVERAGE;
    }
    return stored &&
           (uncovered == 0 ||
            jm_warn(warnings, "low_coverage",
                    "Coverage is under 95%% in %zu of the %zu runs, so their energy is less certain.",
                    uncovered, all->count));
}

bool provenance_warn(jm_warnings *warnings, const json_t *blocks) {
    entries all = {0};
    bool stored = true;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < json_array_size(blocks); i++) {
            const json_t *command =
                json_array_get(json_object_get(json_array_get(blocks, i), "commands"), side);
            const json_t *runs = json_object_get(command, "runs");
            for (size_t n = 0; n < json_array_size(runs); n++) {
                stored &= jm_array_push(
                    &all, (struct entry){report_text(command, "name"), json_array_get(runs, n)});
            }
        }
    }
    stored = stored && warn_of_entries(warnings, &all);
    jm_array_free(&all);
    return stored;
}
