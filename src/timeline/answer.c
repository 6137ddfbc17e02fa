#include <math.h>

#include "timeline/search.h"
#include "timeline/split.h"

struct context {
    const struct jm_split *split;
    const struct jm_layout *layout;
    const jm_schedule *schedule;
    const struct jm_question *question;
    /* How the answer moves with each state's power. */
    double gradient[JM_MAX_COLUMNS];
    double unplaced_s;
    double stale_s;  /* of the short segments, the time that may have been counted to their neighbours */
    double beside_s; /* of the short unmarked segments, the time next to those that are held */
    int unmarked_column;
};

/* Work this close to a mark may be taken for the phase's. */
static const int64_t BESIDE_NS = 30 * JM_MS;
/* Chosen on simulated loops whose work runs on for 2 to 15 ms beyond each mark. */
static const double SPILL_OF_BUSY = 0.12, SPILL_OF_STRAY = 2.5;

static void hold_neighbours(struct context *context, size_t segment, double held_share) {
    const jm_schedule *schedule = context->schedule;
    for (size_t i = segment == 0 ? 1 : segment - 1; i <= segment + 1 && i < context->layout->columns.count;
         i += 2) {
        const uint8_t column = context->layout->columns.at[i];
        if (schedule->at[i].state == 0 && column != JM_ON_PLATEAU) {
            const int64_t length_ns = jm_segment_end_ns(schedule, i) - schedule->at[i].start_ns;
            context->beside_s += held_share * jm_seconds(jm_min_ns(length_ns, BESIDE_NS));
            context->unmarked_column = column;
        }
    }
}

/* Unmarked time is fitted as one power. Where the card is busy then, and the looks fit badly, it may hold the
 * neighbouring phases' own work, which pushes their powers apart in every round alike. */
static double spill_variance(const struct context *context) {
    const struct jm_fit *fit = &context->split->fit;
    if (context->beside_s == 0 || context->layout->sensor.is_exact) {
        return 0;
    }
    const double busy_w = fit->watts[context->unmarked_column] - jm_idle_limit_w(&context->layout->sensor);
    const double moved_w = fmin(SPILL_OF_BUSY * fmax(busy_w, 0), SPILL_OF_STRAY * sqrt(fit->stray_var));
    return pow(moved_w * context->beside_s, 2);
}

/* What the stays hold of one cell. */
struct held {
    double length_s;
    double part_size[JM_PARTS];
    double short_square_s, rare_square_s, blurred_j;
};

static void hold_segments(struct context *context, size_t index, struct jm_span span, double duty,
                          struct held *held) {
    const struct jm_layout *layout = context->layout;
    const jm_schedule *schedule = context->schedule;
    const struct jm_cell *cell = &context->split->cells.at[index];
    for (size_t i = jm_last_up_to(schedule, start_ns, span.from_ns);
         i < layout->columns.count && schedule->at[i].start_ns < span.to_ns; i++) {
        const double length_s = duty * jm_seconds(jm_min_ns(jm_segment_end_ns(schedule, i), span.to_ns) -
                                                  jm_max_ns(schedule->at[i].start_ns, span.from_ns));
        const uint8_t column = layout->columns.at[i];
        if (column == JM_ON_PLATEAU) {
            held->part_size[jm_plateau_end(jm_layout_plateau(layout, i),
                                           layout->looks.at[index].look.to_ns)] += length_s;
            continue;
        }
        held->part_size[JM_SHORTS] += length_s * context->split->fit.watts[column];
        held->short_square_s += length_s * length_s;
        held->rare_square_s += column == layout->own_columns ? length_s * length_s : 0;
        context->gradient[column] += cell->weight * length_s;
        context->unplaced_s += length_s;
        if (!context->question->energy_only) {
            hold_neighbours(context, i,
                            length_s / jm_seconds(jm_max_ns(
                                           jm_segment_end_ns(schedule, i) - schedule->at[i].start_ns, 1)));
        }
        context->stale_s += fmin(length_s, layout->sensor.stale_s);
    }
}

static void hold(struct context *context, size_t index, size_t stay, struct held *held) {
    const struct jm_question *question = context->question;
    const struct jm_cell *cell = &context->split->cells.at[index];
    const int64_t end_ns = jm_min_ns(cell->support.to_ns, question->until_ns);
    for (; stay < question->count && question->stays[stay].from_ns < end_ns; stay++) {
        const double duty = question->stays[stay].duty;
        const struct jm_span span = {jm_max_ns(question->stays[stay].from_ns, cell->support.from_ns),
                                     jm_min_ns(question->stays[stay].to_ns, end_ns)};
        if (span.to_ns <= span.from_ns) {
            continue;
        }
        const double length_s = duty * jm_seconds(span.to_ns - span.from_ns);
        held->length_s += length_s;
        held->blurred_j += (1 - duty) * length_s * context->layout->looks.at[index].look.watts;
        if (context->layout->looks.at[index].segment < 0) {
            hold_segments(context, index, span, duty, held);
        }
    }
}

/* The error in a part moves the answer by its share of the surprise, less what the answer holds of it. */
static double parts_variance(const struct context *context, const struct jm_cell *cell,
                             const struct held *held, const double *fraction, double share,
                             double *separation_var) {
    double variance = 0;
    for (int end = 0; end < JM_ENDS; end++) {
        variance +=
            cell->end_var[end] * (pow(share - fraction[end], 2) + fraction[end] * (1 - fraction[end]));
    }
    /* States that share a column may differ in ways that even out within every look. */
    const struct jm_fit *fit = &context->split->fit;
    const double rare_sd_w =
        held->rare_square_s > 0 ? JM_PRIOR_SCATTER * fit->watts[context->layout->own_columns] : 0;
    const double stray_var = fmax(fit->stray_var, rare_sd_w * rare_sd_w);
    const double other_square_s = fmax(cell->short_square_s - held->short_square_s, 0);
    const double strays =
        stray_var * (pow(share - 1, 2) * held->short_square_s + share * share * other_square_s);
    if (held->rare_square_s > 0) {
        *separation_var += cell->weight * strays;
    } else if (!context->question->is_total) {
        variance += strays;
    }
    return variance;
}

/* Returns how much of a surprise in the look the answer takes. */
static double add_mixed(struct context *context, const struct jm_cell *cell, const struct held *held,
                        struct jm_answer *answer) {
    double fraction[JM_PARTS];
    double share = 0;
    double held_j = 0;
    double parts_j = 0;
    for (int part = 0; part < JM_PARTS; part++) {
        fraction[part] =
            cell->part_size[part] > 0 ? fmin(held->part_size[part] / cell->part_size[part], 1) : 0;
        fraction[part] = fraction[part] > 1 - 1e-6 ? 1 : fraction[part];
        share += fraction[part] * cell->share[part];
        held_j += fraction[part] * cell->part_j[part];
        parts_j += cell->part_j[part];
    }
    answer->energy_j += parts_j > 0 ? cell->weight * cell->energy_j * held_j / parts_j : 0;
    if (context->question->energy_only) {
        return share;
    }
    for (int column = 0; cell->row >= 0 && column < context->layout->column_count; column++) {
        context->gradient[column] -= cell->weight * share * context->split->rows.at[cell->row + column];
    }
    answer->random_var +=
        cell->weight * parts_variance(context, cell, held, fraction, share, &answer->separation_var);
    return share;
}

/* Short work on a CPU is anything but even, so the fit says little of how it shares a look. Energy may be
 * misplaced by a third of what the rest of the look holds at its mean power, within what the device can draw.
 */
static double coarse_variance(const struct jm_sensor *sensor, const struct jm_look *look, double held_s) {
    const double rest_s = fmax(jm_seconds(look->to_ns - look->from_ns) - held_s, 0);
    return pow(fmin(rest_s * look->watts / 3, held_s * jm_unseen_sd_w(sensor, look->watts)), 2);
}

static double add_cell(struct context *context, size_t index, const struct held *held,
                       struct jm_answer *answer) {
    const struct jm_cell *cell = &context->split->cells.at[index];
    const struct jm_placed_look *look = &context->layout->looks.at[index];
    double share = fmin(held->length_s / jm_seconds(cell->support.to_ns - cell->support.from_ns), 1);
    if (look->segment < 0) {
        share = add_mixed(context, cell, held, answer);
        if (context->layout->sensor.is_coarse && held->short_square_s > 0 && !context->question->is_total) {
            answer->random_var += coarse_variance(&context->layout->sensor, &look->look, held->length_s);
        }
    } else {
        answer->energy_j += cell->weight * share * cell->energy_j;
        answer->random_var += cell->weight * share * (1 - share) * cell->end_var[JM_TAIL];
    }
    answer->random_var += cell->weight * share * share * cell->look_var;
    answer->covered_s += cell->weight * held->length_s;
    answer->flags |= look->look.flags;
    answer->looks++;
    return share;
}

/* An error in the date of the edge before this look moves energy between it and its neighbour. */
static double edge_variance(const struct jm_layout *layout, size_t index, double change_of_share) {
    const size_t last = layout->looks.count - 1;
    const double before_w = layout->looks.at[jm_one_before(index)].look.watts;
    const double after_w = layout->looks.at[index < last ? index : last].look.watts;
    double watts = layout->sensor.is_exact ? fmax(before_w, after_w) : fmin(before_w, after_w);
    /* A stale counter's looks are empty or overfull, and say nothing of the power. */
    watts = layout->sensor.stale_s > 0 ? layout->mean_w : watts;
    return pow(change_of_share * watts * layout->sensor.edge_sd_s, 2);
}

struct jm_answer jm_split_answer(const struct jm_split *split, const struct jm_layout *layout,
                                 const jm_schedule *schedule, const struct jm_question *question) {
    struct jm_answer answer = {0};
    struct context context = {.split = split, .layout = layout, .schedule = schedule, .question = question};
    const int64_t end_ns = jm_min_ns(question->stays[question->count - 1].to_ns, question->until_ns);
    size_t index = jm_count_up_to(&split->cells, support.to_ns, question->stays[0].from_ns);
    double last_share = 0;
    double blurred_j = 0;
    for (size_t stay = 0; index < split->cells.count && split->cells.at[index].support.from_ns < end_ns;
         index++) {
        while (stay < question->count &&
               question->stays[stay].to_ns <= split->cells.at[index].support.from_ns) {
            stay++;
        }
        struct held held = {0};
        hold(&context, index, stay, &held);
        const double share = held.length_s > 0 ? add_cell(&context, index, &held, &answer) : 0;
        answer.random_var += share != last_share ? edge_variance(layout, index, share - last_share) : 0;
        blurred_j += split->cells.at[index].weight * held.blurred_j;
        last_share = share;
    }
    if (question->energy_only || answer.looks == 0) {
        return answer;
    }
    answer.random_var += edge_variance(layout, index, last_share);
    answer.separation_var += jm_matrix_form(&split->fit.covariance, context.gradient) + pow(blurred_j / 2, 2);
    answer.separation_var += pow(JM_PRIOR_SCATTER * context.stale_s * layout->mean_w, 2);
    answer.separation_var += spill_variance(&context);
    if (layout->sensor.is_unplaced && answer.covered_s > 0) {
        /* Short work may have fallen wholly between two windows. */
        const double unseen_s = fmin(context.unplaced_s, 0.1 * sqrt(answer.looks));
        answer.separation_var +=
            pow(unseen_s * jm_unseen_sd_w(&layout->sensor, answer.energy_j / answer.covered_s), 2);
    }
    return answer;
}
