#include "paper/sections.h"

#include "report/fields.h"

enum { MOST_LISTED = 6, MOST_DEVICES = 40 };

void paper_amount(struct paper_document *document, struct amount amount) {
    paper_cell(document, "%s", amount.text);
}

const char *paper_list(struct paper_document *document, const struct digest_groups *groups) {
    const char *list = "";
    for (size_t i = 0; i < groups->all.count && i < MOST_LISTED; i++) {
        list = paper_text(document, "%s%s%s", list, i > 0 ? "; " : "", groups->all.at[i].name);
    }
    return groups->all.count <= MOST_LISTED
               ? list
               : paper_text(document, "%s; and %s more", list,
                            amount_count((double)(groups->all.count - MOST_LISTED), NULL).text);
}

void paper_note_rest(struct paper_document *document, const struct digest_groups *groups, size_t shown,
                     const char *noun) {
    double counts[2] = {0, 0}, energies_j[2] = {0, 0};
    for (size_t i = shown; i < groups->all.count; i++) {
        counts[groups->all.at[i].is_estimate]++;
        energies_j[groups->all.at[i].is_estimate] += fmax(groups->all.at[i].energy_j, 0);
    }
    for (int is_estimate = 0; is_estimate < 2; is_estimate++) {
        if (counts[is_estimate] > 0) {
            paper_say(document, PAPER_NOTE, "Not listed: %s with less energy, together %s.",
                      amount_count(counts[is_estimate], noun).text,
                      amount_energy(energies_j[is_estimate], NAN, is_estimate).text);
        }
    }
}

struct paper_mark paper_mark_of(double energy_j, double err_j, double share) {
    return (struct paper_mark){
        .value = energy_j, .low = energy_j - err_j, .high = energy_j + err_j, .is_estimate = share > 0};
}

static void add_tile(struct paper_document *document, const char *label, struct amount figure,
                     const char *remark) {
    paper_add_cell(document, label);
    paper_amount(document, figure);
    paper_cell(document, "%s", remark);
}

/* "3 of 12 runs", or "this run". */
static const char *so_many(struct paper_document *document, const struct digest *digest, double count) {
    const double runs = (double)digest->points.count;
    return runs == 1 ? "this run"
                     : paper_text(document, "%s of %s", amount_count(count, NULL).text,
                                  amount_count(runs, "run").text);
}

/* A figure that is computed from the energy: from the measured part, with the estimated one beside it. */
static void add_derived_tile(struct paper_document *document, const struct digest *digest, const char *label,
                             struct amount (*format)(double, double), const double parts[2], double runs) {
    if (runs == 0) {
        return;
    }
    const bool is_estimate = parts[0] == 0 && digest->parts[1].runs > 0;
    const bool has_both = !is_estimate && parts[1] > 0, has_gaps = runs < (double)digest->points.count;
    add_tile(document, label, format(parts[is_estimate], is_estimate),
             paper_text(document, "%s%s%s%s", has_both ? "plus " : "",
                        has_both ? format(parts[1], 1).text : "", has_both && has_gaps ? "; " : "",
                        has_gaps ? so_many(document, digest, runs) : ""));
}

static void add_cautions(struct paper_document *document, const struct digest *digest) {
    const struct {
        double runs;
        const char *before, *after;
    } cautions[] = {
        {digest->parts[1].runs, "Energy in",
         " is estimated from CPU time, in whole or part. Every figure that rests on an estimate is marked "
         "“est.”"},
        {digest->empty_runs - digest->phases_only_runs, "No energy could be read for",
         ", and none is counted."},
        {digest->phases_only_runs, "The phases of",
         " add nothing to the total: an agent counts their joules in the runs of its jobs."},
        {digest->partial_runs, "A device or a stretch went unmeasured in",
         " (partial), so the true energy is higher."},
        {digest->low_coverage_runs, "Coverage is under 95% in",
         ", so the split between jobs is less certain."},
        {digest->overlapping_runs, "A device was shared with another run or process in",
         ", so the same joules may be counted twice."},
        {digest->rank_runs, "The figures are one rank's share of a job in",
         ". Shares add up to the job's energy, but their times, medians and powers do not describe the job."},
        {digest->failed_runs, "The command failed in", ", and its energy is counted all the same."},
    };
    for (size_t i = 0; i < JM_COUNT_OF(cautions); i++) {
        if (cautions[i].runs > 0) {
            paper_say(document, PAPER_WARNING, "%s %s%s", cautions[i].before,
                      so_many(document, digest, cautions[i].runs), cautions[i].after);
        }
    }
}

void paper_headline(struct paper_document *document, const struct digest *digest) {
    const struct digest_part *parts = digest->parts;
    const double runs = (double)digest->points.count;
    paper_add(document, (struct paper_block){.kind = PAPER_TILES});
    for (int is_estimate = 0; is_estimate < 2; is_estimate++) {
        const struct digest_part *part = &parts[is_estimate];
        if (part->runs > 0) {
            add_tile(document, is_estimate ? "Estimated energy" : "Measured energy",
                     amount_energy(part->energy_j, is_estimate ? part->err : sqrt(part->err), is_estimate),
                     paper_text(document, "%s%s%s", amount_watt_hours(part->energy_j, is_estimate).text,
                                part->runs < runs ? " in " : "",
                                part->runs < runs ? amount_count(part->runs, "run").text : ""));
        }
    }
    add_tile(document, runs > 1 ? "Run time" : "Duration", amount_time(digest->duration_s),
             runs > 1 ? paper_text(document, "sum of %s", amount_count(runs, "run").text) : "");
    add_derived_tile(document, digest, "CO2-equivalent", amount_co2,
                     (double[]){parts[0].co2_g, parts[1].co2_g}, digest->co2_runs);
    add_derived_tile(document, digest, "Cost", amount_cost, (double[]){parts[0].cost, parts[1].cost},
                     digest->cost_runs);
    add_cautions(document, digest);
}

static struct amount total_of(const struct digest_group *group) {
    return amount_energy(group->energy_j, digest_group_err_j(group), digest_group_share(group));
}

static void chart_totals(struct paper_document *document, const struct digest_groups *groups,
                         const char *noun) {
    if (isnan(groups->all.at[0].energy_j)) {
        return;
    }
    const char *caption =
        paper_text(document, "Total energy of each %s%s. Whiskers show the error of each total.", noun,
                   groups->all.count > PAPER_MOST_BARS ? ", for those that used the most" : "");
    paper_add(document, (struct paper_block){.kind = PAPER_BARS, .text = caption, .y_title = "Energy"});
    for (size_t i = 0; i < groups->all.count && i < PAPER_MOST_BARS && !isnan(groups->all.at[i].energy_j);
         i++) {
        const struct digest_group *group = &groups->all.at[i];
        struct paper_mark mark =
            paper_mark_of(group->energy_j, digest_group_err_j(group), group->is_estimate);
        mark.label = paper_text(document, "%s", group->name);
        mark.figure = paper_text(document, "%s", total_of(group).text);
        paper_add_mark(document, mark);
    }
}

void paper_phases(struct paper_document *document, const struct digest *digest, const json_t *summary) {
    const struct digest_groups *phases = &digest->phases;
    if (phases->all.count == 0) {
        return;
    }
    paper_say(document, PAPER_HEADING, "Phases");
    chart_totals(document, phases, "phase");
    paper_table(document, "lrrrrrrr",
                summary != NULL ? "Phase|Count|Total energy|Total time|Power|Median energy|Spread|Per unit"
                                : "Phase|Count|Total energy|Total time|Power|Mean energy|Spread|Per unit");
    for (size_t i = 0; i < phases->all.count && i < PAPER_MOST_ROWS; i++) {
        const struct digest_group *group = &phases->all.at[i];
        const json_t *phase = json_object_get(summary, group->name),
                     *each = json_object_get(phase, "energy_j");
        const double share = digest_group_share(group), spread = report_number(each, "spread");
        paper_cell(document, "%s", group->name);
        paper_amount(document, amount_count(group->count, NULL));
        paper_amount(document, total_of(group));
        paper_amount(document, amount_time(group->duration_s));
        paper_amount(document, amount_power(group->energy_j / group->duration_s, share));
        paper_amount(document, amount_energy(summary != NULL ? report_number(each, "median")
                                                             : group->energy_j / group->count,
                                             NAN, share));
        paper_amount(document, amount_spread(group->count > 1 ? spread : NAN));
        paper_amount(document, amount_energy(report_number(phase, "energy_per_unit_j"), NAN, share));
    }
    paper_note_rest(document, phases, PAPER_MOST_ROWS, "phase");
    paper_say(document, PAPER_NOTE,
              "Phases may nest and overlap, and need not fill a run, so their totals need not add up to its "
              "energy. %s",
              summary != NULL ? "Spread is the interquartile range over the median."
                              : "The mean is the total over the count.");
}

void paper_devices(struct paper_document *document, const struct digest *digest) {
    const struct digest_groups *devices = &digest->devices;
    if (devices->all.count == 0) {
        return;
    }
    paper_say(document, PAPER_HEADING, "Devices");
    /* A lone bar is worth its room only where it is the report's one chart. */
    if (devices->all.count > 1 || (digest->points.count == 1 && digest->phases.all.count == 0)) {
        chart_totals(document, devices, "device");
    }
    paper_table(document, "lrrr", "Device|Runs|Energy|Average power");
    for (size_t i = 0; i < devices->all.count && i < MOST_DEVICES; i++) {
        const struct digest_group *group = &devices->all.at[i];
        paper_cell(document, "%s", group->name);
        paper_amount(document, amount_count(digest->points.count > 1 ? group->count : NAN, NULL));
        paper_amount(document, total_of(group));
        paper_amount(document, amount_power(group->energy_j / group->duration_s, digest_group_share(group)));
    }
    paper_note_rest(document, devices, MOST_DEVICES, "device");
    if (digest->hosts.all.count > 1) {
        paper_say(document, PAPER_NOTE, "Devices that have the same name on several hosts share a row.");
    }
}
