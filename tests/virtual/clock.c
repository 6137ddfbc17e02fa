/* Replaces the product's clock with the simulator's. */
#include "platform/clock.h"

#include "sim/sim.h"
#include "virtual/rig.h"

int64_t rig_suspended_ns;

int64_t jm_now_ns(void) {
    return sim_now_ns();
}

int64_t jm_unix_offset_ns(void) {
    return RIG_UNIX_OFFSET_NS;
}

int64_t jm_suspended_ns(void) {
    return rig_suspended_ns;
}

void jm_sleep_until(int64_t instant_ns) {
    sim_sleep_until(instant_ns);
}
