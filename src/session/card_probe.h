/* What `doctor --probe` found of a card's sensors, kept for each card and driver version. */
#ifndef JM_SESSION_CARD_PROBE_H
#define JM_SESSION_CARD_PROBE_H

#include <jansson.h>

#include "meters/meter.h"

/* Takes the findings over. */
jm_status jm_card_store_probe(const struct jm_meter_info *card, json_t *findings);

/* A new reference, or NULL if none are kept. */
json_t *jm_card_load_probe(const struct jm_meter_info *card);

/* Puts the findings in place of what is assumed of the card's family. */
void jm_card_apply_probe(struct jm_meter_info *card);

#endif
