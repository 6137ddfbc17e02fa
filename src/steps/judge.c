#include "steps/judge.h"

static bool has(const struct jm_facts *facts, uint32_t any) {
    return (facts->flags & any) != 0;
}

static int64_t number_at(uint16_t at, const char *text, size_t length) {
    return at < length ? jm_read_integer(text + at, length - at) : -1;
}

/* What a line is when it is no step. */
static enum jm_marker_kind aside(const struct jm_facts *facts) {
    if (has(facts, JM_FACT_TROUBLE | JM_FACT_SETTINGS | JM_FACT_TABLE)) {
        return JM_MARKER_NONE;
    }
    if (has(facts, JM_FACT_RESUME)) {
        return JM_MARKER_RESUME;
    }
    return has(facts, JM_FACT_EVAL | JM_FACT_SAVE) ? JM_MARKER_OTHER : JM_MARKER_NONE;
}

/* A bar with no title may be anything. One that runs inside the training bar, or a shorter one between its
 * rounds, is evaluation. */
static bool rivals_training_bar(const struct jm_judge *judge, int64_t total) {
    if (total == judge->bar.total || judge->bar.total == 0) {
        return false;
    }
    if (total < judge->bar.total) {
        return judge->bar.running || judge->bar.proven;
    }
    return judge->bar.running && judge->bar.proven;
}

/* Whether a bar that does not say "training" may be the training all the same. */
static bool may_train(const struct jm_judge *judge, const struct jm_facts *facts, int64_t total) {
    const bool lines_count = judge->proven_form != JM_COUNTER_NONE && judge->proven_form != JM_COUNTER_BAR &&
                             total != judge->bar.total;
    if (has(facts,
            JM_FACT_LEADING)) { /* "9/20 [===>   ]" is drawn for evaluation too, but under no heading */
        return judge->heading_fresh || total == judge->bar.total ? has(facts, JM_FACT_FIGURES)
                                                                 : has(facts, JM_FACT_LOSS) && !lines_count;
    }
    return has(facts, JM_FACT_LOSS) ||
           (!has(facts, JM_FACT_TITLED | JM_FACT_ITEMS | JM_FACT_CHORE) && total >= 0 && !lines_count);
}

static enum jm_marker_kind judge_bar(struct jm_judge *judge, const struct jm_facts *facts,
                                     const struct jm_marker *marker) {
    const bool loss = has(facts, JM_FACT_LOSS);
    const bool titled_training =
        has(facts, JM_FACT_TRAIN_HEADS) && !has(facts, JM_FACT_CHORE | JM_FACT_ITEMS);
    if (!titled_training && !may_train(judge, facts, marker->total)) {
        return loss ? JM_MARKER_OTHER : aside(facts);
    }
    if (marker->total < 0) {
        return marker->step > 0 ? JM_MARKER_STEP : JM_MARKER_NONE;
    }
    const bool new_epoch =
        has(facts, JM_FACT_FIGURES) && (loss || has(facts, JM_FACT_LEADING)) && judge->heading_fresh;
    if (!titled_training && !new_epoch && rivals_training_bar(judge, marker->total)) {
        judge->bar.rival_total = marker->step < marker->total && !loss ? marker->total : 0;
        return JM_MARKER_OTHER;
    }
    if (marker->total != judge->bar.total) {
        judge->bar.proven = marker->total == judge->bar.earlier_total && marker->total > judge->bar.total;
        judge->bar.earlier_total = judge->bar.total;
        judge->bar.total = marker->total;
    }
    judge->bar.proven |= loss || titled_training;
    judge->bar.running = marker->step > 0 && marker->step < marker->total;
    judge->bar.rival_total = 0;
    return JM_MARKER_STEP;
}

/* A training loss printed while a bar runs shows that bar to be the training. */
static void note_uncounted(struct jm_judge *judge, const struct jm_facts *facts, int64_t epoch) {
    if (has(facts, JM_FACT_LOSS) && !has(facts, JM_FACT_EVAL)) {
        if (judge->bar.rival_total > 0 && !judge->bar.running) {
            judge->bar.total = judge->bar.rival_total;
            judge->bar.running = true;
        }
        judge->bar.proven |= judge->bar.running;
    } else if (epoch >= 0 && !has(facts, JM_FACT_FIGURES | JM_FACT_EVAL | JM_FACT_SAVE)) {
        judge->has_heading = judge->heading_fresh = true;
        judge->heading_epoch = epoch;
    }
}

/* A training loss beside a validation loss: the report of an evaluation, unless the loop's own lines look so.
 */
static enum jm_marker_kind judge_mixed(struct jm_judge *judge, const struct jm_facts *facts) {
    const bool repeated = judge->mixed_seen;
    judge->mixed_seen = true;
    if (judge->proven_form == JM_COUNTER_NONE) {
        return has(facts, JM_FACT_PACE) || repeated ? JM_MARKER_STEP : JM_MARKER_OTHER;
    }
    return has(facts, JM_FACT_PACE) && facts->name == judge->proven_name ? JM_MARKER_STEP : JM_MARKER_OTHER;
}

/* A counter with no loss beside it. */
static enum jm_marker_kind judge_unproven(struct jm_judge *judge, const struct jm_facts *facts,
                                          const struct jm_marker *marker) {
    if (has(facts, JM_FACT_EVAL | JM_FACT_SAVE | JM_FACT_RESUME | JM_FACT_CHORE | JM_FACT_TROUBLE |
                       JM_FACT_MENTIONED) &&
        !(has(facts, JM_FACT_TROUBLE) && has(facts, JM_FACT_MANY_FIGURES) && has(facts, JM_FACT_PACE))) {
        return aside(facts);
    }
    if (facts->form <= JM_COUNTER_VAGUE) {
        const bool in_epoch = facts->epoch_at != JM_NOWHERE && has(facts, JM_FACT_FIGURES);
        const bool rich = has(facts, JM_FACT_PACE) && has(facts, JM_FACT_MANY_FIGURES);
        const bool row = judge->in_table && has(facts, JM_FACT_ROW);
        return in_epoch || rich || row ? JM_MARKER_STEP : JM_MARKER_NONE;
    }
    if (has(facts, JM_FACT_PACE) && (facts->form == JM_COUNTER_NAMED || !has(facts, JM_FACT_SENTENCE))) {
        return JM_MARKER_STEP;
    }
    if (has(facts, JM_FACT_FIGURES) && judge->proven_form != JM_COUNTER_NONE && marker->total < 0) {
        /* Scores without the usual loss or pace, under whatever name. */
        const bool says_training = has(facts, JM_FACT_TRAIN_HEADS) && facts->epoch_at == JM_NOWHERE;
        return says_training ? JM_MARKER_STEP : JM_MARKER_OTHER;
    }
    const uint32_t talk = facts->form == JM_COUNTER_NAMED
                              ? JM_FACT_SENTENCE
                              : JM_FACT_PROSE | (has(facts, JM_FACT_FIGURES) ? 0 : JM_FACT_TITLED);
    return !has(facts, talk) || has(facts, JM_FACT_TRAIN_HEADS) ? JM_MARKER_STEP : JM_MARKER_NONE;
}

/* An entry of a dump is a setting, until the dump comes again with a higher one. */
static enum jm_marker_kind judge_listed(struct jm_judge *judge, const struct jm_facts *facts, int64_t step) {
    if (judge->proven_form != JM_COUNTER_NONE || judge->stepped ||
        has(facts, JM_FACT_EVAL | JM_FACT_WARMUP) ||
        (judge->listed.name != 0 && judge->listed.name != facts->name)) {
        return JM_MARKER_NONE;
    }
    const bool rose = judge->listed.name != 0 && step > judge->listed.step;
    judge->listed.name = facts->name;
    judge->listed.step = step;
    return rose ? JM_MARKER_STEP : JM_MARKER_NONE;
}

static enum jm_marker_kind judge_counted(struct jm_judge *judge, const struct jm_facts *facts,
                                         const struct jm_marker *marker) {
    const bool loss = has(facts, JM_FACT_LOSS);
    if (has(facts, JM_FACT_SETTINGS)) {
        return JM_MARKER_NONE;
    }
    if (has(facts, JM_FACT_LISTED)) {
        return judge_listed(judge, facts, marker->step);
    }
    if (has(facts, JM_FACT_EVAL_HEADS | JM_FACT_SAVE_HEADS | JM_FACT_SUMMARY)) {
        return aside(facts);
    }
    if (has(facts, JM_FACT_WARMUP)) {
        const bool like_setting =
            has(facts, JM_FACT_ASSIGNED | JM_FACT_PLURAL) || facts->form == JM_COUNTER_LOOSE;
        return like_setting && marker->total < 0 && !loss ? JM_MARKER_NONE : JM_MARKER_WARMUP;
    }
    const bool bar_in_words = facts->form == JM_COUNTER_LOOSE && marker->total >= 0 && loss &&
                              has(facts, JM_FACT_LEADING); /* "9/20 - 2s - loss: 0.3" */
    if (facts->form == JM_COUNTER_BAR || bar_in_words) {
        return judge_bar(judge, facts, marker);
    }
    /* Where the loop prints a proper counter, a line with a lesser one sums up an epoch or a run. */
    const bool lesser = facts->form == JM_COUNTER_LOOSE || has(facts, JM_FACT_PLURAL);
    if (lesser && facts->form <= JM_COUNTER_VAGUE && judge->proven_form > facts->form) {
        return aside(facts);
    }
    if (!loss) {
        return judge_unproven(judge, facts, marker);
    }
    if (has(facts, JM_FACT_MENTIONED) && has(facts, JM_FACT_RESUME | JM_FACT_CHORE | JM_FACT_TROUBLE)) {
        return aside(facts);
    }
    return has(facts, JM_FACT_EVAL) ? judge_mixed(judge, facts) : JM_MARKER_STEP;
}

/* "Batch 4/100, Batch 4/200" is epoch and step: a total does not grow while the step stands still. */
static void unswap(struct jm_judge *judge, struct jm_marker *marker) {
    const bool grew = marker->step == judge->fraction.step && marker->total > judge->fraction.total;
    const bool stepped = marker->step > judge->fraction.step && marker->total == judge->fraction.total;
    judge->fraction.swapped = (judge->fraction.swapped || (grew && judge->fraction.total > 0)) && !stepped;
    judge->fraction.step = marker->step;
    judge->fraction.total = marker->total;
    if (judge->fraction.swapped) {
        marker->epoch = marker->step;
        marker->step = marker->total;
        marker->total = -1;
    }
}

static void note_step(struct jm_judge *judge, const struct jm_facts *facts, struct jm_marker *marker) {
    const bool proof = has(facts, JM_FACT_LOSS | JM_FACT_PACE) && !has(facts, JM_FACT_EVAL);
    if (proof && facts->form >= judge->proven_form) {
        judge->proven_form = facts->form;
        judge->proven_name = facts->name;
    }
    if (marker->total >= 0 && facts->name == 'b' && !marker->bar) {
        unswap(judge, marker);
    }
    if (marker->epoch < 0 && judge->has_heading) {
        marker->epoch = judge->heading_epoch;
    }
    judge->heading_fresh = false;
    judge->stepped |= !has(facts, JM_FACT_LISTED);
    marker->counter = marker->bar ? (uint32_t)marker->total << 8 | 1 : facts->name;
}

struct jm_marker jm_judge_line(struct jm_judge *judge, const struct jm_facts *facts, const char *text,
                               size_t length) {
    struct jm_marker marker = {.bar = facts->form == JM_COUNTER_BAR,
                               .step = number_at(facts->step_at, text, length),
                               .total = number_at(facts->total_at, text, length),
                               .epoch = number_at(facts->epoch_at, text, length),
                               .rank = number_at(facts->rank_at, text, length)};
    const bool improper =
        facts->form != JM_COUNTER_NAMED && marker.total >= 0 && marker.step > marker.total + 1;
    judge->in_table |= has(facts, JM_FACT_TABLE);
    if (marker.step < 0 || improper) {
        note_uncounted(judge, facts, marker.epoch);
        marker.kind = aside(facts);
        return marker;
    }
    marker.kind = judge_counted(judge, facts, &marker);
    if (marker.kind == JM_MARKER_STEP) {
        note_step(judge, facts, &marker);
    }
    return marker;
}
