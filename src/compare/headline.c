/* The verdict on one command, and the sentence that says it. */
#include "compare/comparison.h"

#include "compare/decimal.h"
#include "session/json.h"

/* Why the energies cannot be judged, or NULL. */
static const char *obstacle(const struct jm_side *baseline, const struct jm_side *side) {
    if (json_array_size(baseline->runs) == 0 || json_array_size(side->runs) == 0) {
        return "one of them has no finished run";
    }
    if (baseline->is_estimated || side->is_estimated) {
        return "the figures are estimates";
    }
    if (baseline->has_gaps || side->has_gaps) {
        return "some runs were not fully measured";
    }
    return isnan(side->energy.pct) ? "the meters saw no energy in the baseline's runs" : NULL;
}

const char *jm_verdict(const struct jm_comparison *comparison, const struct jm_side *side) {
    if (obstacle(comparison->baseline, side) != NULL) {
        return "none";
    }
    if (!side->energy.is_convincing) {
        return "unconvincing";
    }
    return side->energy.pct < 0 ? "less" : "more";
}

/* Where the runs did different amounts of work, "less energy" alone could be false. A function's energy is
 * understood to be that of a call. */
static const char *basis(const struct jm_comparison *comparison, const struct jm_side *side) {
    const struct jm_spread *ours = &side->of[JM_RUN_UNITS], *theirs = &comparison->baseline->of[JM_RUN_UNITS];
    const bool differs =
        comparison->is_per_unit && fmin(ours->min, theirs->min) < fmax(ours->max, theirs->max);
    return differs && !json_is_true(json_object_get(comparison->request, "units_are_calls")) ? " per unit"
                                                                                             : "";
}

static json_t *time_clause(const struct jm_difference *time, const char *per) {
    if (!time->is_convincing) {
        return json_sprintf("showed no convincing difference in time%s", per);
    }
    return json_sprintf("took %s%% %s time%s", jm_percent_text(fabs(time->pct)).text,
                        time->pct < 0 ? "less" : "more", per);
}

static const char *caveat(const struct jm_side *baseline, const struct jm_side *side) {
    if (baseline->is_partial || side->is_partial) {
        return "; not every device was measured";
    }
    return baseline->has_complaints || side->has_complaints ? "; the measurements carry warnings" : "";
}

static json_t *sentence(const struct jm_comparison *comparison, const struct jm_side *side,
                        const char *time) {
    const struct jm_side *baseline = comparison->baseline;
    const struct jm_difference *energy = &side->energy;
    const char *reason = obstacle(baseline, side);
    if (reason != NULL && isnan(side->time.pct)) {
        return json_sprintf("No verdict on energy between %s and %s, as %s", side->name, baseline->name,
                            reason);
    }
    if (reason != NULL) {
        return json_sprintf("No verdict on energy between %s and %s, as %s; %s %s", side->name,
                            baseline->name, reason, side->name, time);
    }
    if (energy->is_convincing) {
        return json_sprintf("%s used %s%% %s energy%s than %s (%s) and %s%s", side->name,
                            jm_percent_text(fabs(energy->pct)).text, energy->pct < 0 ? "less" : "more",
                            basis(comparison, side), baseline->name, jm_p_text(energy->p).text, time,
                            caveat(baseline, side));
    }
    const bool has_time = side->time.is_convincing;
    return json_sprintf("No convincing difference in energy%s between %s and %s (%s%s%%, %s%s)%s%s%s%s%s",
                        basis(comparison, side), side->name, baseline->name, energy->pct > 0 ? "+" : "",
                        jm_percent_text(energy->pct).text, jm_p_text(energy->p).text,
                        energy->is_too_few ? ", too few runs" : "", has_time ? "; " : "",
                        has_time ? side->name : "", has_time ? " " : "", has_time ? time : "",
                        caveat(baseline, side));
}

json_t *jm_headline(const struct jm_comparison *comparison, const struct jm_side *side) {
    json_t *time = time_clause(&side->time, basis(comparison, side));
    json_t *headline = time != NULL ? sentence(comparison, side, json_string_value(time)) : NULL;
    json_decref(time);
    return headline;
}
