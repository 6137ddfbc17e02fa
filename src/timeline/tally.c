#include "timeline/tally.h"

#include <math.h>

void jm_tally_add(struct jm_tally *sum, const struct jm_tally *later) {
    sum->energy_j += later->energy_j;
    sum->random_var += later->random_var;
    sum->separation_var = powf(sqrtf(sum->separation_var) + sqrtf(later->separation_var), 2);
    sum->scale_sd_j += later->scale_sd_j;
    sum->peak_w = fmaxf(sum->peak_w, later->peak_w);
    sum->samples += later->samples;
    sum->flags |= later->flags;
    sum->method = later->method > sum->method ? later->method : sum->method;
    jm_health_add_later(&sum->health, &later->health);
}

double jm_tally_variance(const struct jm_tally *tally) {
    return (double)tally->random_var + tally->separation_var + (double)tally->scale_sd_j * tally->scale_sd_j;
}

void jm_health_tally_of(const struct jm_health *health, struct jm_health_tally *tally) {
    const float throttled_pct = health->throttle > 0 ? 100 : 0;
    *tally = (struct jm_health_tally){
        .readings = 1,
        .throttle = health->throttle > 0 ? health->throttle : 0,
        .mean = {[JM_CLOCK_MHZ] = health->clock_mhz,
                 [JM_CLOCK_PCT] =
                     health->max_clock_mhz > 0 ? 100 * health->clock_mhz / health->max_clock_mhz : NAN,
                 [JM_BUSY_PCT] = health->busy_pct,
                 [JM_MEM_BUSY_PCT] = health->mem_busy_pct,
                 [JM_THROTTLED_PCT] = health->throttle < 0 ? NAN : throttled_pct},
        .temp_start_c = health->temp_c,
        .temp_end_c = health->temp_c,
        .temp_max_c = health->temp_c,
        .power_limit_w = health->power_limit_w,
    };
}

static float known_or(float value, float otherwise) {
    return isnan(value) ? otherwise : value;
}

/* Returns false if that was all there was to do. */
static bool add_means(struct jm_health_tally *sum, const struct jm_health_tally *more) {
    if (sum->readings == 0 || more->readings == 0) {
        *sum = sum->readings == 0 ? *more : *sum;
        return false;
    }
    sum->readings += more->readings;
    const float weight = (float)more->readings / (float)sum->readings;
    for (int i = 0; i < JM_MEANS; i++) {
        const float mean = known_or(sum->mean[i], more->mean[i]);
        sum->mean[i] = mean + weight * (known_or(more->mean[i], mean) - mean);
    }
    sum->throttle |= more->throttle;
    sum->temp_max_c = fmaxf(sum->temp_max_c, more->temp_max_c);
    return true;
}

void jm_health_add_later(struct jm_health_tally *sum, const struct jm_health_tally *later) {
    if (add_means(sum, later)) {
        sum->temp_start_c = known_or(sum->temp_start_c, later->temp_start_c);
        sum->temp_end_c = known_or(later->temp_end_c, sum->temp_end_c);
        sum->power_limit_w = known_or(later->power_limit_w, sum->power_limit_w);
    }
}

/* Across cards, the hottest card and the lowest limit speak for all. */
void jm_health_add_card(struct jm_health_tally *sum, const struct jm_health_tally *card) {
    if (add_means(sum, card)) {
        sum->temp_start_c = fmaxf(sum->temp_start_c, card->temp_start_c);
        sum->temp_end_c = fmaxf(sum->temp_end_c, card->temp_end_c);
        sum->power_limit_w = fminf(sum->power_limit_w, card->power_limit_w);
    }
}
