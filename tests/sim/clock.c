#include <stdatomic.h>
#include <stddef.h>

#include "platform/clock.h"
#include "sim.h"

static int64_t (*_Atomic now_hook)(void);
static void (*_Atomic sleep_hook)(int64_t);
static _Atomic int64_t virtual_ns;

void sim_use_clock(int64_t (*now_ns)(void), void (*sleep_until)(int64_t instant_ns)) {
    atomic_store(&now_hook, now_ns);
    atomic_store(&sleep_hook, sleep_until);
}

static int64_t virtual_now_ns(void) {
    return virtual_ns;
}

static void virtual_sleep_until(int64_t instant_ns) {
    int64_t now_ns = virtual_ns;
    while (now_ns < instant_ns && !atomic_compare_exchange_weak(&virtual_ns, &now_ns, instant_ns)) {
    }
}

void sim_use_virtual_clock(int64_t start_ns) {
    virtual_ns = start_ns;
    sim_use_clock(virtual_now_ns, virtual_sleep_until);
}

int64_t sim_now_ns(void) {
    int64_t (*const hook)(void) = atomic_load(&now_hook);
    return hook ? hook() : jm_now_ns();
}

void sim_sleep_until(int64_t instant_ns) {
    void (*const hook)(int64_t) = atomic_load(&sleep_hook);
    (hook ? hook : jm_sleep_until)(instant_ns);
}
