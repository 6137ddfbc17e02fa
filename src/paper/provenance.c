/* Where a report's figures come from, and what they leave out. */
#include <math.h>

#include "paper/sections.h"

enum { MOST_WARNINGS = 30, MOST_ATTRIBUTIONS = 20 };

struct term {
    const char *word, *meaning;
};

#define WHOLE                                                                                                \
    "a run gets all that the counted devices used meanwhile, with their idle power and any other work on "   \
    "them"

static const struct term attributions[] = {
    {"whole_gpu", WHOLE},
    {"whole_device", WHOLE},
    {"whole_machine",
     "a run gets all that the whole machine used meanwhile, with its idle power and any other work"},
    {"sm_time", "a GPU's energy is split among jobs by the time that their kernels ran"},
    {"busy_time", "a GPU's energy is split among jobs by the time that its engines worked for each"},
    {"memory_share", "a GPU's energy is split among jobs by the memory that each held, which is rough"},
    {"cpu_guess", "a GPU's energy goes to the job with most of the CPU work, which is a guess"},
    {"cpu_time", "a run gets energy by the CPU time of its own processes"},
    {NULL, ""},
};

static const struct term methods[] = {
    {"counter", "the device's own energy counter"},
    {"anchored_ring", "an energy counter, read sparingly, with the driver's power samples in between"},
    {"anchored_power", "an energy counter, read sparingly, with polled power in between"},
    {"power_ring", "the driver's power samples, integrated over time"},
    {"power", "polled power, integrated over time"},
    {"estimate", "an estimate from CPU time"},
    {NULL, "a method of a later version"},
};

static const char *meaning_of(const struct term *terms, const char *word) {
    while (terms->word != NULL && strcmp(terms->word, word) != 0) {
        terms++;
    }
    return terms->meaning;
}

static void add_coverage(struct paper_document *document, const struct digest *digest) {
    const double runs = (double)digest->points.count;
    const char *found = "It is not known here.";
    if (digest->coverage_runs > 0 && runs == 1) {
        found = paper_text(document, "It was %s.", amount_percent(digest->least_coverage).text);
    } else if (digest->coverage_runs > 0) {
        found = paper_text(
            document, "It is known for %s of %s. The lowest was %s, and it was under 95%% in %s.",
            amount_count(digest->coverage_runs, NULL).text, amount_count(runs, "run").text,
            amount_percent(digest->least_coverage).text,
            digest->low_coverage_runs > 0 ? amount_count(digest->low_coverage_runs, "run").text : "none");
    }
    paper_say(document, PAPER_PARAGRAPH, "Coverage is the share of a run's time that was sampled on time. %s",
              found);
}

static void add_attribution(struct paper_document *document, const struct digest *digest) {
    paper_say(document, PAPER_HEADING, "Attribution and coverage");
    paper_table(document, "lrr", "Attribution|Runs|Energy");
    for (size_t i = 0; i < digest->attributions.all.count && i < MOST_ATTRIBUTIONS; i++) {
        const struct digest_group *group = &digest->attributions.all.at[i];
        paper_cell(document, "%s", group->name[0] != '\0' ? group->name : "not recorded");
        paper_amount(document, amount_count(digest->points.count > 1 ? group->count : NAN, NULL));
        paper_amount(document, amount_energy(group->energy_j, NAN, digest_group_share(group)));
    }
    paper_note_rest(document, &digest->attributions, MOST_ATTRIBUTIONS, "attribution");
    for (const struct term *term = attributions; term->word != NULL; term++) {
        json_t *const *places = digest->attributions.places;
        if (json_object_get(places[0], term->word) != NULL ||
            json_object_get(places[1], term->word) != NULL) {
            paper_say(document, PAPER_PARAGRAPH, "Under %s, %s.", term->word, term->meaning);
        }
    }
    add_coverage(document, digest);
}

static void add_warnings(struct paper_document *document, const struct digest *digest) {
    const size_t count = digest->warnings.all.count;
    paper_say(document, PAPER_HEADING, "Warnings");
    if (count == 0) {
        paper_say(document, PAPER_PARAGRAPH, "The meters gave no warning.");
    }
    for (size_t i = 0; i < count && i < MOST_WARNINGS; i++) {
        const struct digest_group *group = &digest->warnings.all.at[i];
        if (digest->points.count == 1) {
            paper_say(document, PAPER_WARNING, "%s", group->remark);
        } else {
            paper_say(document, PAPER_WARNING, "In %s%s: %s", amount_count(group->count, "run").text,
                      group->count > 1 ? ", the latest of which says" : "", group->remark);
        }
    }
    if (count > MOST_WARNINGS) {
        paper_say(document, PAPER_NOTE, "Not listed: %s. “joulemark runs --json” has them all.",
                  amount_count((double)(count - MOST_WARNINGS), "other warning").text);
    }
}

static void add_fact(struct paper_document *document, const char *label, const char *text) {
    if (text[0] != '\0') {
        paper_add_cell(document, label);
        paper_add_cell(document, text);
    }
}

static void add_method(struct paper_document *document, const struct digest *digest) {
    const bool has_measured = digest->parts[0].runs > 0, has_several = digest->points.count > 1;
    const char *sources = "";
    for (size_t i = 0; i < digest->methods.all.count && i < JM_COUNT_OF(methods); i++) {
        const char *word = digest->methods.all.at[i].name;
        sources =
            paper_text(document, "%s%s%s (%s)", sources, i > 0 ? "; " : "", meaning_of(methods, word), word);
    }
    paper_say(document, PAPER_HEADING, "Method");
    paper_add(document, (struct paper_block){.kind = PAPER_FACTS});
    paper_add_cell(document, "Tool");
    paper_cell(document, "joulemark %s", paper_list(document, &digest->versions));
    add_fact(document, "Hardware", paper_list(document, &digest->hardware));
    add_fact(document, digest->hosts.all.count > 1 ? "Hosts" : "Host", paper_list(document, &digest->hosts));
    add_fact(document, "Energy from", sources);
    add_fact(document, "Grid intensity", paper_list(document, &digest->co2_bases));
    add_fact(document, "PUE",
             digest->co2_runs + digest->cost_runs > 0 ? paper_list(document, &digest->pues) : "");
    if (has_measured) {
        paper_say(document, PAPER_PARAGRAPH,
                  "Measured energy is what the sensors of the listed devices reported between a run's start "
                  "and its end. Each joule of a run is counted once, and whatever else drew power is left "
                  "out. The figure after ± is the half-width of the 95%% interval that the meters' timing "
                  "and resolution leave. It excludes a sensor's own gain error, which does not average out: "
                  "most NVIDIA cards read within 5%% of an external meter (Yang, Adamek and Armour, SC24).%s",
                  has_several ? " In a total, the runs' errors are taken as independent." : "");
    }
    if (digest->parts[1].runs > 0) {
        paper_say(document, PAPER_PARAGRAPH,
                  "Estimated energy (est.) is not a measurement. It is CPU time multiplied by a coefficient "
                  "for the "
                  "processor's family, from Cloud Carbon Footprint, and leaves out idle power. The figure "
                  "after ± is "
                  "that model's known error: the truth may be three times the estimate.%s",
                  has_several ? " In a total these errors add up, since the runs share one model." : "");
    }
    if (digest->co2_runs + digest->cost_runs > 0) {
        paper_say(
            document, PAPER_PARAGRAPH,
            "CO2-equivalent and cost are computed, not measured: the energy times the data centre's overhead "
            "(PUE), times the grid intensity or the price that was given with the run. Cost is in the "
            "currency "
            "of that price. Energy figures never include the PUE.");
    }
}

void paper_provenance(struct paper_document *document, const struct digest *digest) {
    add_attribution(document, digest);
    add_warnings(document, digest);
    add_method(document, digest);
}
