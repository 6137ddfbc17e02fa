/* How back ends hand in what they find. */
#ifndef JM_METERS_FOUND_H
#define JM_METERS_FOUND_H

#include "base/error.h"
#include "meters/meter.h"

/* Takes the meter over, and closes it if memory is short. */
jm_status jm_found_add(struct jm_found *found, struct jm_meter *meter);

/* The format gives the reason. Subject, reason and cure are phrases with no full stop. */
jm_status jm_found_notice(struct jm_found *found, enum jm_notice_weight weight, const char *code,
                          const char *subject, const char *cure, const char *format, ...) JM_PRINTF(6, 7);

/* Adds everything in from to to. Empties from, whatever happens. */
jm_status jm_found_move(struct jm_found *from, struct jm_found *to);

/* Notes why a read failed, and returns JM_READ_FAILED. */
enum jm_read jm_meter_failed(struct jm_meter *meter, const char *why);

#endif
