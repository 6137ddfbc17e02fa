/* Finds what a card's sensors really see, by driving a known load. */
#ifndef JM_PROBE_PROBE_H
#define JM_PROBE_PROBE_H

#include "meters/meter.h"
#include "probe/load.h"
#include "probe/response.h"

enum probe_sensor { PROBE_COUNTER, PROBE_POWER, PROBE_INSTANT, PROBE_RING, PROBE_SENSOR_COUNT };

/* What the sensors showed under a square wave of changing period. */
struct probe_trace {
    probe_wave wave;
    probe_updates updates[PROBE_SENSOR_COUNT];
};

/* Takes about 15 s, and reads every sensor as fast as it can. trace starts zeroed; free it either way. */
jm_status probe_drive_wave(struct jm_meter *card, struct probe_load *load, struct probe_trace *trace);
void probe_trace_free(struct probe_trace *trace);

/* The time whose energy each read takes from the counter. NAN if that could not be measured. */
struct probe_loss {
    double per_read_s, err_s;
};

/* Takes about 8 s at a steady load. */
jm_status probe_measure_loss(struct jm_meter *card, struct probe_load *load,
                             const struct probe_response *counter, struct probe_loss *loss);

/* Runs both on an idle card, and remembers what they found. */
jm_status probe_card(struct jm_meter *card, struct probe_load *load);

#endif
