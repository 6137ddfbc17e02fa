/* Drives the square wave, and watches the sensors meanwhile. */
#include <math.h>

#include "base/error.h"
#include "platform/clock.h"
#include "probe/probe.h"

static const int64_t PRIMING_NS = 2500 * JM_MS; /* until the longest window holds only the wave */
static const int64_t WATCH_NS = 12 * JM_S;
static const int64_t POLL_GAP_NS = 1300 * JM_US;
static const int64_t RING_GAP_NS = 400 * JM_MS;
static const int64_t PROMPT_NS = 300 * JM_US; /* a wait this short found the work done */
enum { RING_ROOM = 256 };

struct polled {
    int64_t read_ns; /* 0 before the first answer */
    double value;
};

struct watch {
    struct jm_meter *card;
    struct probe_trace *trace;
    struct polled last[PROBE_RING];
    int64_t from_ns, unix_offset_ns, ring_due_ns, ring_newest_us;
    bool is_short_of_memory;
};

static void add(struct watch *watch, enum probe_sensor sensor, struct probe_update update) {
    if (update.after_ns >= watch->from_ns && !jm_array_push(&watch->trace->updates[sensor], update)) {
        watch->is_short_of_memory = true;
    }
}

static bool read_value(struct jm_meter *card, enum probe_sensor sensor, double *value) {
    if (sensor != PROBE_COUNTER) {
        enum jm_read (*read)(struct jm_meter *, double *) =
            sensor == PROBE_POWER ? card->ops->read_power : card->ops->read_instant;
        return read != NULL && read(card, value) == JM_READ_OK;
    }
    uint64_t energy_uj = 0;
    const bool answered =
        card->ops->read_counter != NULL && card->ops->read_counter(card, &energy_uj) == JM_READ_OK;
    *value = (double)energy_uj / 1e6;
    return answered;
}

static void poll_sensor(struct watch *watch, enum probe_sensor sensor) {
    const int64_t asked_ns = jm_now_ns();
    struct polled now = {0};
    if (!read_value(watch->card, sensor, &now.value)) {
        return;
    }
    now.read_ns = asked_ns + (jm_now_ns() - asked_ns) / 2;
    const struct polled last = watch->last[sensor];
    watch->last[sensor] = now;
    if (last.read_ns != 0 && now.value != last.value) {
        add(watch, sensor,
            (struct probe_update){last.read_ns, now.read_ns,
                                  sensor == PROBE_COUNTER ? now.value - last.value : now.value});
    }
}

static void drain_ring(struct watch *watch) {
    struct jm_ring_sample samples[RING_ROOM];
    size_t count = RING_ROOM;
    watch->ring_due_ns = jm_now_ns() + RING_GAP_NS;
    if (watch->card->ops->read_ring == NULL ||
        watch->card->ops->read_ring(watch->card, watch->ring_newest_us, samples, &count) != JM_READ_OK) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const int64_t at_ns = samples[i].unix_us * JM_US - watch->unix_offset_ns;
        watch->ring_newest_us = samples[i].unix_us;
        if (at_ns < jm_now_ns() + JM_S) {
            add(watch, PROBE_RING, (struct probe_update){at_ns, at_ns, samples[i].watts});
        }
    }
}

static void poll_all(struct watch *watch) {
    for (enum probe_sensor sensor = PROBE_COUNTER; sensor < PROBE_RING; sensor++) {
        poll_sensor(watch, sensor);
    }
    if (jm_now_ns() >= watch->ring_due_ns) {
        drain_ring(watch);
    }
}

static void watch_until(struct watch *watch, int64_t end_ns) {
    while (jm_now_ns() < end_ns) {
        poll_all(watch);
        jm_sleep_until(jm_min_ns(jm_now_ns() + POLL_GAP_NS, end_ns));
    }
}

/* Short halves show short windows and long ones long windows; none repeats, so no sensor falls in step. All
 * end before a card leaves its raised idle, or a display's watchdog ends the kernel. */
static int64_t half_period_ns(int number) {
    const double spread = fmod(number * 0.6180339887, 1);
    return jm_nanoseconds(number % 11 == 10 ? 0.45 + 0.45 * spread : 0.025 + 0.11 * spread);
}

static jm_status run_burst(struct watch *watch, struct probe_load *load, int64_t length_ns) {
    probe_wave *wave = &watch->trace->wave;
    jm_status status = load->start(load, length_ns);
    struct probe_burst burst = {.from_ns = jm_now_ns()};
    burst.to_ns = burst.from_ns + length_ns;
    if (status != JM_OK) {
        return status;
    }
    watch_until(watch, burst.to_ns);
    const int64_t asked_ns = jm_now_ns();
    status = load->finish(load);
    if (jm_now_ns() - asked_ns > PROMPT_NS) {
        burst.to_ns = jm_now_ns();
    }
    if (wave->count > 0) {
        const struct probe_burst *last = jm_array_last(wave);
        burst.before_ns = last->before_ns + last->to_ns - last->from_ns;
    }
    watch->is_short_of_memory |= !jm_array_push(wave, burst);
    return status;
}

jm_status probe_drive_wave(struct jm_meter *card, struct probe_load *load, struct probe_trace *trace) {
    struct watch watch = {.card = card,
                          .trace = trace,
                          .from_ns = jm_now_ns() + PRIMING_NS,
                          .unix_offset_ns = jm_unix_offset_ns()};
    for (int half = 0; jm_now_ns() < watch.from_ns + WATCH_NS; half += 2) {
        const jm_status status = run_burst(&watch, load, half_period_ns(half));
        if (status != JM_OK) {
            return status;
        }
        watch_until(&watch, jm_now_ns() + half_period_ns(half + 1));
    }
    return watch.is_short_of_memory ? jm_fail_memory() : JM_OK;
}

void probe_trace_free(struct probe_trace *trace) {
    jm_array_free(&trace->wave);
    for (size_t i = 0; i < PROBE_SENSOR_COUNT; i++) {
        jm_array_free(&trace->updates[i]);
    }
}
