/* One meter's readings, fitted to the schedule when a figure is asked for. */
#ifndef JM_TIMELINE_MODEL_H
#define JM_TIMELINE_MODEL_H

#include "timeline/aim.h"
#include "timeline/split.h"

/* Zeroed but for track.facts, a model is empty. */
struct jm_model {
    struct jm_track track;
    struct jm_series series;
    struct jm_layout layout;
    struct jm_aims aims;
    struct jm_split splits[JM_MAX_AIMS];
    uint64_t series_generation; /* of the track, when the series was built */
    uint64_t fitted_generation; /* the same for the splits; 0: they are not valid */
    struct jm_model_fitted {
        int64_t covered_ns, final_ns;
        enum jm_method method;
        uint16_t flags;
    } fitted;
    struct jm_model_aimed {
        size_t mixed_looks;
        int64_t at_ns;
        uint64_t generation;
        struct jm_sensor sensor;
    } aimed;
};

/* Figures that end by this instant are final. */
int64_t jm_model_final_ns(struct jm_model *model);

/* Whether the meter has stopped answering, so that waiting for it is no use. */
bool jm_model_is_silent(const struct jm_model *model, int64_t now_ns);

/* Fits the readings, unless the last fit is final up to needed_ns. JM_NEVER asks for the best fit of all
 * the data. Returns whether it fitted anew. If memory is short, the meter counts as unmeasured. */
bool jm_model_refresh(struct jm_model *model, const jm_schedule *schedule, int64_t needed_ns);

/* Call it when segments have been removed from the schedule. */
void jm_model_forget_fit(struct jm_model *model);

/* Time that the readings have yet to cover is predicted if may_predict, and else left out and flagged. */
void jm_model_tally(const struct jm_model *model, const jm_schedule *schedule, struct jm_question question,
                    bool may_predict, struct jm_tally *tally);

/* The mean power over the covered part of a span; NAN if that is under half of it. */
double jm_model_watts(const struct jm_model *model, const jm_schedule *schedule, struct jm_span span);

void jm_model_free(struct jm_model *model);

#endif
