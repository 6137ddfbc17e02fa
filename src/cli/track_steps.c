#include "cli/track_steps.h"

#include <math.h>

#include "session/json.h"
#include "session/warnings.h"

/* Error bars are added as they are: neighbours share a boundary, so they are not independent. */
static void absorb(struct cli_step_row *sum, const struct cli_step_row *later) {
    sum->step = later->step;
    sum->steps += later->steps;
    sum->energy_j += later->energy_j;
    sum->energy_err_j += later->energy_err_j;
    sum->other_j += later->other_j;
    sum->duration_s += later->duration_s;
    sum->peak_w = fmax(sum->peak_w, later->peak_w);
    sum->has_measured |= later->has_measured;
    sum->has_estimated |= later->has_estimated;
    sum->is_partial |= later->is_partial;
}

static void merge_neighbours(struct cli_track_steps *steps) {
    for (size_t i = 0; i < CLI_KEPT_STEP_ROWS / 2; i++) {
        steps->rows[i] = steps->rows[2 * i];
        absorb(&steps->rows[i], &steps->rows[2 * i + 1]);
    }
    memset(steps->rows + CLI_KEPT_STEP_ROWS / 2, 0, sizeof steps->rows / 2);
    steps->merges++;
}

void cli_track_steps_add(struct cli_track_steps *steps, const struct wrap_row *row) {
    const struct wrap_figures *figures = row->figures;
    if (figures == NULL) {
        return;
    }
    if (steps->added >> steps->merges == CLI_KEPT_STEP_ROWS) {
        merge_neighbours(steps);
    }
    absorb(&steps->rows[steps->added++ >> steps->merges],
           &(struct cli_step_row){.step = row->step,
                                  .steps = row->steps,
                                  .energy_j = figures->energy_j * row->share,
                                  .energy_err_j = figures->energy_err_j * row->share,
                                  .other_j = figures->other_j * row->share,
                                  .duration_s = figures->duration_s * row->share,
                                  .peak_w = figures->peak_w,
                                  .has_measured = strcmp(figures->source, "estimated") != 0,
                                  .has_estimated = strcmp(figures->source, "measured") != 0,
                                  .is_partial = figures->partial});
}

static json_t *row_json(const struct cli_step_row *row) {
    return json_pack("{sI sI so so so so so so so sb}",                                       //
                     "step", (json_int_t)row->step,                                           //
                     "steps", (json_int_t)row->steps,                                         //
                     "energy_j", jm_json_number(row->energy_j),                               //
                     "energy_per_step_j", jm_json_number(row->energy_j / (double)row->steps), //
                     "energy_err_j", jm_json_number(row->energy_err_j),                       //
                     "other_j", jm_json_number(row->other_j),                                 //
                     "duration_s", jm_json_number(row->duration_s),                           //
                     "avg_w", jm_json_number(row->energy_j / row->duration_s),                //
                     "peak_w", jm_json_number(row->peak_w),                                   //
                     "partial", row->is_partial);
}

json_t *cli_track_steps_json(const struct cli_track_steps *steps) {
    if (steps->added == 0) {
        return NULL;
    }
    struct cli_step_row all = {0};
    json_t *rows = json_array();
    for (size_t i = 0; i <= (steps->added - 1) >> steps->merges; i++) {
        absorb(&all, &steps->rows[i]);
        json_array_append_new(rows, row_json(&steps->rows[i]));
    }
    return json_pack("{s{sI so so so ss so}}", "steps",                                     //
                     "count", (json_int_t)all.steps,                                        //
                     "energy_j", jm_json_number(all.energy_j),                              //
                     "energy_per_step_j", jm_json_number(all.energy_j / (double)all.steps), //
                     "other_j", jm_json_number(all.other_j),                                //
                     "source", jm_source_word(all.has_measured, all.has_estimated),         //
                     "rows", rows);
}
