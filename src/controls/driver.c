#include "controls/driver.h"

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/thread.h"

/* Counted in slices, so that time spent under Ctrl-Z is not held against the driver. */
#define SLICE_NS (100 * JM_MS)
#define MOST_SLICES 100

struct exchange {
    unsigned value;
    struct driver_limits limits;
    struct driver_clocks clocks;
};

typedef jm_nvml_code action(const struct jm_nvml *nvml, jm_nvml_device device, struct exchange *exchange);

struct call {
    struct jm_monitor monitor;
    struct jm_nvml *nvml;
    char uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    action *act;
    struct exchange exchange;
    jm_nvml_code code;
    bool done, abandoned;
};

struct jm_nvml *driver_open(void) {
    struct jm_found found = {0};
    struct jm_nvml *nvml = NULL;
    if (jm_nvml_open(JM_NOTICE_ABSENT, &found, &nvml) == JM_OK && found.notices.count > 0) {
        jm_set_error("%s; %s", found.notices.at[0].reason, found.notices.at[0].cure);
    }
    jm_found_free(&found);
    return nvml;
}

static jm_nvml_code find_device(const struct jm_nvml *nvml, const char *uuid, jm_nvml_device *device) {
    if (nvml->api.by_uuid != NULL) {
        return nvml->api.by_uuid(uuid, device);
    }
    unsigned count = 0;
    const jm_nvml_code code = JM_NVML_CALL(nvml, count, &count);
    for (unsigned index = 0; code == JM_NVML_SUCCESS && index < count; index++) {
        char its_uuid[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE] = "";
        if (JM_NVML_CALL(nvml, by_index, index, device) == JM_NVML_SUCCESS &&
            JM_NVML_CALL(nvml, uuid, *device, its_uuid, sizeof its_uuid - 1) == JM_NVML_SUCCESS &&
            strcmp(its_uuid, uuid) == 0) {
            return JM_NVML_SUCCESS;
        }
    }
    return code != JM_NVML_SUCCESS ? code : JM_NVML_ERROR_NOT_FOUND;
}

static void free_call(struct call *call) {
    jm_nvml_release(call->nvml);
    jm_monitor_destroy(&call->monitor);
    free(call);
}

static void *perform(void *argument) {
    struct call *call = argument;
    jm_nvml_device device = NULL;
    jm_nvml_code code = find_device(call->nvml, call->uuid, &device);
    jm_lock(&call->monitor);
    bool abandoned = call->abandoned;
    jm_unlock(&call->monitor);
    if (code == JM_NVML_SUCCESS && !abandoned) {
        code = call->act(call->nvml, device, &call->exchange);
    }
    jm_lock(&call->monitor);
    call->code = code;
    call->done = true;
    abandoned = call->abandoned;
    jm_wake_all(&call->monitor);
    jm_unlock(&call->monitor);
    if (abandoned) {
        free_call(call);
    }
    return NULL;
}

static bool await(struct call *call) {
    jm_lock(&call->monitor);
    for (int slice = 0; !call->done && slice < MOST_SLICES;) {
        slice += !jm_wait_until(&call->monitor, jm_now_ns() + SLICE_NS);
    }
    const bool done = call->done;
    call->abandoned = !done;
    jm_unlock(&call->monitor);
    return done;
}

static jm_nvml_code ask(struct jm_nvml *nvml, const char *uuid, action *act, struct exchange *exchange) {
    struct call *call = calloc(1, sizeof *call);
    if (call == NULL) {
        /* Settings must come back even when memory is short. */
        jm_nvml_device device = NULL;
        const jm_nvml_code code = find_device(nvml, uuid, &device);
        return code == JM_NVML_SUCCESS ? act(nvml, device, exchange) : code;
    }
    *call = (struct call){.nvml = jm_nvml_hold(nvml), .act = act, .exchange = *exchange};
    jm_copy_text(call->uuid, sizeof call->uuid, uuid);
    jm_monitor_init(&call->monitor);
    if (!jm_thread_start(perform, call)) {
        perform(call);
    }
    if (!await(call)) { /* NOLINT(clang-analyzer-unix.Malloc): only an abandoned call frees itself */
        return JM_NVML_ERROR_TIMEOUT;
    }
    const jm_nvml_code code = call->code;
    *exchange = call->exchange;
    free_call(call);
    return code;
}

static jm_nvml_code read_limits(const struct jm_nvml *nvml, jm_nvml_device device,
                                struct exchange *exchange) {
    struct driver_limits *limits = &exchange->limits;
    const jm_nvml_code code = JM_NVML_CALL(nvml, limit, device, &limits->current_mw);
    return code != JM_NVML_SUCCESS
               ? code
               : JM_NVML_CALL(nvml, limit_range, device, &limits->lowest_mw, &limits->highest_mw);
}

jm_nvml_code driver_read_limits(struct jm_nvml *nvml, const char *uuid, struct driver_limits *limits) {
    struct exchange exchange = {0};
    const jm_nvml_code code = ask(nvml, uuid, read_limits, &exchange);
    *limits = exchange.limits;
    return code;
}

static jm_nvml_code read_clocks(const struct jm_nvml *nvml, jm_nvml_device device,
                                struct exchange *exchange) {
    struct driver_clocks *clocks = &exchange->clocks;
    if (JM_NVML_CALL(nvml, base_clock, device, JM_NVML_CLOCK_SM, &clocks->base_mhz) != JM_NVML_SUCCESS &&
        JM_NVML_CALL(nvml, base_clock, device, JM_NVML_CLOCK_GRAPHICS, &clocks->base_mhz) !=
            JM_NVML_SUCCESS) {
        clocks->base_mhz = 0;
    }
    if (JM_NVML_CALL(nvml, max_clock, device, JM_NVML_CLOCK_SM, &clocks->highest_mhz) != JM_NVML_SUCCESS) {
        clocks->highest_mhz = 0;
    }
    return JM_NVML_SUCCESS;
}

jm_nvml_code driver_read_clocks(struct jm_nvml *nvml, const char *uuid, struct driver_clocks *clocks) {
    struct exchange exchange = {0};
    const jm_nvml_code code = ask(nvml, uuid, read_clocks, &exchange);
    *clocks = exchange.clocks;
    return code;
}

static jm_nvml_code set_limit(const struct jm_nvml *nvml, jm_nvml_device device, struct exchange *exchange) {
    const jm_nvml_code code = JM_NVML_CALL(nvml, set_limit, device, exchange->value);
    unsigned reported_mw = 0;
    if (code == JM_NVML_SUCCESS && JM_NVML_CALL(nvml, limit, device, &reported_mw) == JM_NVML_SUCCESS) {
        exchange->value = reported_mw;
    }
    return code;
}

jm_nvml_code driver_set_limit(struct jm_nvml *nvml, const char *uuid, unsigned limit_mw,
                              unsigned *reported_mw) {
    struct exchange exchange = {.value = limit_mw};
    const jm_nvml_code code = ask(nvml, uuid, set_limit, &exchange);
    *reported_mw = exchange.value;
    return code;
}

static jm_nvml_code lock(const struct jm_nvml *nvml, jm_nvml_device device, struct exchange *exchange) {
    /* Never a lock that this driver could not take off. */
    return nvml->api.unlock_clocks == NULL
               ? (jm_nvml_code)JM_NVML_ERROR_FUNCTION_NOT_FOUND
               : JM_NVML_CALL(nvml, lock_clocks, device, exchange->value, exchange->value);
}

jm_nvml_code driver_lock(struct jm_nvml *nvml, const char *uuid, unsigned mhz) {
    return ask(nvml, uuid, lock, &(struct exchange){.value = mhz});
}

static jm_nvml_code unlock(const struct jm_nvml *nvml, jm_nvml_device device, struct exchange *exchange) {
    (void)exchange;
    return JM_NVML_CALL(nvml, unlock_clocks, device);
}

jm_nvml_code driver_unlock(struct jm_nvml *nvml, const char *uuid) {
    return ask(nvml, uuid, unlock, &(struct exchange){0});
}
