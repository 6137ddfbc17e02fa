/* When sensors update and what they then show. Chance is a function of the seed and the update's number, so
 * every process sees the same, whenever it asks. */
#include <math.h>

#include "card.h"

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits) {
    bits += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t random_bits(uint64_t seed, enum stream stream, int64_t index) {
    return mix(mix(mix(seed) + (uint64_t)stream) + (uint64_t)index);
}

double random_share(uint64_t seed, enum stream stream, int64_t index) {
    return (double)(random_bits(seed, stream, index) >> 11) * 0x1p-53;
}

double random_normal(uint64_t seed, enum stream stream, int64_t index) {
    return sqrt(-2 * log(1 - random_share(seed, stream, 2 * index))) *
           cos(2 * M_PI * random_share(seed, stream, 2 * index + 1));
}

/* Sensors of one period share a seeded phase, as if one sweep fed them all. */
static int64_t origin_ns(const struct state *state, const struct sensor *sensor) {
    const int64_t seeded_ns = (int64_t)(random_share(state->seed, PHASE, 0) * (double)sensor->period_ns);
    return state->created_ns + (sensor->phase_ns >= 0 ? sensor->phase_ns : seeded_ns);
}

int64_t sensor_instant_ns(const struct card *card, const struct sensor *sensor, int64_t update) {
    const double jitter = 2 * random_share(card->state->seed, JITTER, update) - 1;
    return origin_ns(card->state, sensor) + update * sensor->period_ns +
           (int64_t)(jitter * (double)sensor->jitter_ns);
}

int64_t sensor_update_at(const struct card *card, const struct sensor *sensor, int64_t instant_ns) {
    int64_t update = (instant_ns - origin_ns(card->state, sensor)) / sensor->period_ns + 1;
    while (sensor_instant_ns(card, sensor, update) > instant_ns) {
        update--;
    }
    return update;
}

unsigned sensor_milliwatts(const struct card *card, const struct sensor *sensor, int64_t update,
                           int64_t window_ns) {
    const enum stream stream = sensor == &card->config->ring ? RING_NOISE : POWER_NOISE;
    const double scale =
        sensor->gain * (1 + sensor->noise * random_normal(card->state->seed, stream, update));
    const double watts = scale * card_mean_w(card, sensor_instant_ns(card, sensor, update), window_ns);
    return (unsigned)fmin(fmax(0, round(watts * 1000)), UINT32_MAX);
}
