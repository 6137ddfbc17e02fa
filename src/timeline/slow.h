/* Sensors whose power reading follows the load slowly, or with a delay that nobody has published. Their
 * readings are held and integrated, and the bar takes in all that the delay could hide. */
#ifndef JM_TIMELINE_SLOW_H
#define JM_TIMELINE_SLOW_H

#include "timeline/series.h"
#include "timeline/split.h"

bool jm_series_from_slow_power(struct jm_series *series, const struct jm_track *track);

/* Widens the tally's bar for the stays asked about. */
void jm_slow_doubt(const struct jm_track *track, const struct jm_question *question, struct jm_tally *tally);

/* Whether the counter runs at another rate than the power reading, where that is steady. */
bool jm_slow_disagrees(const struct jm_track *track);

#endif
