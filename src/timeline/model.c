#include "timeline/model.h"

#include <math.h>

#include "timeline/search.h"
#include "timeline/slow.h"

static const int64_t SILENCE_NS = 3500 * JM_MS; /* longer than any planned gap between reads */
static const int64_t AIM_SHELF_LIFE_NS = 5 * JM_S;
static const double PREDICTED_STATE_SD = 0.1;
static const double PREDICTED_PLATEAU_SD = 0.25;

static void refresh_series(struct jm_model *model) {
    if (model->series_generation != model->track.generation) {
        model->series_generation = model->track.generation;
        if (!jm_series_build(&model->series, &model->track)) {
            model->series.looks.count = 0;
        }
    }
}

int64_t jm_model_final_ns(struct jm_model *model) {
    refresh_series(model);
    return jm_series_final_ns(&model->series);
}

bool jm_model_is_silent(const struct jm_model *model, int64_t now_ns) {
    return model->track.is_lost || model->track.answered_ns == 0 ||
           now_ns - model->track.answered_ns > SILENCE_NS;
}

/* The search costs dozens of fits, and the lag does not change from one step to the next. */
static bool aims_are_stale(const struct jm_model *model, bool thorough) {
    const struct jm_model_aimed *aimed = &model->aimed;
    const struct jm_sensor *sensor = &model->layout.sensor;
    return aimed->generation == 0 || (thorough && aimed->generation != model->track.generation) ||
           aimed->sensor.windows_ns[0] != sensor->windows_ns[0] ||
           aimed->sensor.max_lag_ns != sensor->max_lag_ns ||
           model->layout.mixed_looks > aimed->mixed_looks + aimed->mixed_looks / 4 ||
           model->track.answered_ns - aimed->at_ns > AIM_SHELF_LIFE_NS;
}

static bool fit(struct jm_model *model, const jm_schedule *schedule, bool thorough) {
    const struct jm_layout *layout = &model->layout;
    if (!jm_layout_build(&model->layout, &model->series, schedule) || layout->looks.count == 0) {
        return false;
    }
    if (aims_are_stale(model, thorough)) {
        jm_aims_find(layout, schedule, &model->aims);
        model->aimed = (struct jm_model_aimed){layout->mixed_looks, model->track.answered_ns,
                                               model->track.generation, layout->sensor};
    }
    for (int i = 0; i < model->aims.count; i++) {
        struct jm_aim aim = model->aims.at[i];
        aim.lag_ns = jm_max_ns(aim.lag_ns, layout->sensor.min_lag_ns);
        if (!jm_split_build(&model->splits[i], layout, schedule, aim)) {
            return false;
        }
    }
    /* Overlapping windows cover an instant fully only once the last of them has been read. */
    const struct jm_look *last = &jm_array_last(&layout->looks)->look;
    model->fitted.covered_ns =
        jm_array_last(&model->splits[0].cells)->support.from_ns + last->to_ns - last->from_ns;
    model->fitted.final_ns = jm_series_final_ns(&model->series);
    model->fitted.method = model->series.method;
    return true;
}

bool jm_model_refresh(struct jm_model *model, const jm_schedule *schedule, int64_t needed_ns) {
    const bool thorough = needed_ns == JM_NEVER;
    const bool is_current = model->fitted_generation == model->track.generation &&
                            (!thorough || model->aimed.generation == model->track.generation);
    if (model->fitted_generation != 0 && (is_current || needed_ns <= model->fitted.final_ns)) {
        return false;
    }
    refresh_series(model);
    model->fitted = (struct jm_model_fitted){.flags = model->series.flags};
    if (!fit(model, schedule, thorough)) {
        model->layout.looks.count = model->layout.plateaus.count = 0;
        model->layout.column_count = model->layout.own_columns = 0;
    }
    model->fitted_generation = model->track.generation;
    return true;
}

void jm_model_forget_fit(struct jm_model *model) {
    model->fitted_generation = 0;
}

/* What a state is likely to draw, from earlier segments like it. */
static double predict_w(const struct jm_model *model, const jm_schedule *schedule, uint64_t state,
                        double *sd_w) {
    const struct jm_layout *layout = &model->layout;
    const struct jm_fit *fit = &model->splits[0].fit;
    const double latest_w = jm_array_last(&layout->looks)->look.watts;
    double watts = latest_w;
    *sd_w = jm_unseen_sd_w(&layout->sensor, latest_w);
    const struct jm_plateau *plateau = jm_layout_plateau_like(layout, schedule, state);
    if (plateau != NULL && plateau->seen_alone_ns != JM_NEVER) {
        watts = plateau->watts[JM_TAIL];
        *sd_w = hypot(plateau->sd_w[JM_TAIL], PREDICTED_PLATEAU_SD * watts);
    }
    for (int column = 0; column < layout->own_columns; column++) {
        const double fitted_sd_w = sqrt(fit->covariance.at[column][column] + fit->stray_var +
                                        pow(PREDICTED_STATE_SD * fit->watts[column], 2));
        if (layout->states[column] == state && fitted_sd_w < *sd_w) {
            watts = fit->watts[column];
            *sd_w = fitted_sd_w;
        }
    }
    return watts;
}

static void predict(const struct jm_model *model, const jm_schedule *schedule,
                    const struct jm_question *question, struct jm_tally *tally) {
    double sd_j = 0;
    for (size_t stay = question->count; stay-- > 0 && question->stays[stay].to_ns > question->until_ns;) {
        const struct jm_span span = {jm_max_ns(question->stays[stay].from_ns, question->until_ns),
                                     question->stays[stay].to_ns};
        for (size_t i = jm_last_up_to(schedule, start_ns, span.from_ns);
             i < schedule->count && schedule->at[i].start_ns < span.to_ns; i++) {
            const double length_s = question->stays[stay].duty *
                                    jm_seconds(jm_min_ns(jm_segment_end_ns(schedule, i), span.to_ns) -
                                               jm_max_ns(schedule->at[i].start_ns, span.from_ns));
            double sd_w = 0;
            tally->energy_j += length_s * predict_w(model, schedule, schedule->at[i].state, &sd_w);
            sd_j += length_s * sd_w;
        }
    }
    tally->random_var += (float)(sd_j * sd_j);
}

static double asked_s(const struct jm_question *question, int64_t until_ns) {
    double length_s = 0;
    for (const struct jm_stay *stay = question->stays; stay < question->stays + question->count; stay++) {
        length_s += stay->duty * jm_seconds(jm_max_ns(jm_min_ns(stay->to_ns, until_ns) - stay->from_ns, 0));
    }
    return length_s;
}

/* Another aim may not cover the same time at the ends of the data, so it is compared by its power. */
static double aim_variance(const struct jm_model *model, const jm_schedule *schedule,
                           struct jm_question question, const struct jm_answer *best) {
    double variance = 0;
    question.energy_only = true;
    for (int i = 1; i < model->aims.count && best->covered_s > 0; i++) {
        const struct jm_answer other =
            jm_split_answer(&model->splits[i], &model->layout, schedule, &question);
        const double uncovered_j = (best->covered_s - other.covered_s) * best->energy_j / best->covered_s;
        variance += model->aims.weight[i] * pow(other.energy_j + uncovered_j - best->energy_j, 2);
    }
    return variance;
}

void jm_model_tally(const struct jm_model *model, const jm_schedule *schedule, struct jm_question question,
                    bool may_predict, struct jm_tally *tally) {
    const struct jm_span hull = {question.stays[0].from_ns, question.stays[question.count - 1].to_ns};
    *tally = (struct jm_tally){.flags = model->fitted.flags | jm_track_flags(&model->track, hull)};
    jm_track_health(&model->track, hull, &tally->health);
    if (model->layout.looks.count == 0) {
        tally->flags |= may_predict ? JM_FLAG_UNMEASURED | JM_FLAG_PROVISIONAL : JM_FLAG_UNMEASURED;
        return;
    }
    question.until_ns = model->fitted.covered_ns;
    const struct jm_answer answer = jm_split_answer(&model->splits[0], &model->layout, schedule, &question);
    tally->energy_j = answer.energy_j;
    tally->random_var = (float)answer.random_var;
    tally->separation_var = (float)(answer.separation_var + aim_variance(model, schedule, question, &answer));
    if (model->layout.sensor.is_slow) {
        jm_slow_doubt(&model->track, &question, tally);
    }
    tally->samples = answer.looks;
    tally->flags |= answer.flags;
    const double due_s = asked_s(&question, may_predict ? question.until_ns : JM_NEVER);
    if (due_s - answer.covered_s > 1e-6 * due_s + 1e-9) {
        tally->flags |= JM_FLAG_UNMEASURED;
    }
    const bool outruns = hull.to_ns > question.until_ns;
    if (outruns && may_predict) {
        predict(model, schedule, &question, tally);
    } else if (outruns && !(tally->flags & (JM_FLAG_STUCK | JM_FLAG_RESET))) {
        tally->flags |= JM_FLAG_LOST;
    }
    tally->flags |= hull.to_ns > model->fitted.final_ns ? JM_FLAG_PROVISIONAL : 0;
    tally->scale_sd_j = (float)(tally->energy_j * model->layout.sensor.scale_sd);
    if (answer.looks > 0 || !(tally->flags & JM_FLAG_UNMEASURED)) {
        tally->method = (uint8_t)model->fitted.method;
    }
}

double jm_model_watts(const struct jm_model *model, const jm_schedule *schedule, struct jm_span span) {
    if (model->layout.looks.count == 0) {
        return NAN;
    }
    const struct jm_stay stay = {span.from_ns, span.to_ns, 1};
    const struct jm_question question = {&stay, 1, model->fitted.covered_ns, .energy_only = true};
    const struct jm_answer answer = jm_split_answer(&model->splits[0], &model->layout, schedule, &question);
    return answer.covered_s > jm_seconds(span.to_ns - span.from_ns) / 2 ? answer.energy_j / answer.covered_s
                                                                        : NAN;
}

void jm_model_free(struct jm_model *model) {
    jm_track_free(&model->track);
    jm_array_free(&model->series.looks);
    jm_layout_free(&model->layout);
    for (int i = 0; i < JM_MAX_AIMS; i++) {
        jm_split_free(&model->splits[i]);
    }
}
