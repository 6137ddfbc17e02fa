/* The part of NVIDIA's management library that we call, declared here so that building needs no toolkit.
 * tests/test_nvml_header.py holds all of it against nvml.h. */
#ifndef JM_METERS_NVML_API_H
#define JM_METERS_NVML_API_H

/* JM_NVML_X is NVML_X. */
enum {
    JM_NVML_SUCCESS = 0,
    JM_NVML_ERROR_INVALID_ARGUMENT = 2,
    JM_NVML_ERROR_NOT_SUPPORTED = 3,
    JM_NVML_ERROR_NO_PERMISSION = 4,
    JM_NVML_ERROR_NOT_FOUND = 6,
    JM_NVML_ERROR_INSUFFICIENT_SIZE = 7,
    JM_NVML_ERROR_DRIVER_NOT_LOADED = 9,
    JM_NVML_ERROR_TIMEOUT = 10,
    JM_NVML_ERROR_LIBRARY_NOT_FOUND = 12,
    JM_NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    JM_NVML_ERROR_GPU_IS_LOST = 15,
    JM_NVML_ERROR_RESET_REQUIRED = 16,
    JM_NVML_ERROR_OPERATING_SYSTEM = 17,
    JM_NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    JM_NVML_ERROR_DEPRECATED = 26,
    JM_NVML_ERROR_NOT_READY = 27,
    JM_NVML_ERROR_GPU_NOT_FOUND = 28,

    JM_NVML_DEVICE_ARCH_KEPLER = 2,
    JM_NVML_DEVICE_ARCH_MAXWELL = 3,
    JM_NVML_DEVICE_ARCH_PASCAL = 4,
    JM_NVML_DEVICE_ARCH_VOLTA = 5,
    JM_NVML_DEVICE_ARCH_TURING = 6,
    JM_NVML_DEVICE_ARCH_AMPERE = 7,
    JM_NVML_DEVICE_ARCH_ADA = 8,

    JM_NVML_DEVICE_NAME_V2_BUFFER_SIZE = 96,
    JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    JM_NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80,

    JM_NVML_FI_DEV_POWER_AVERAGE = 185,
    JM_NVML_FI_DEV_POWER_INSTANT = 186,
    JM_NVML_POWER_SCOPE_GPU = 0,
    JM_NVML_POWER_SCOPE_MODULE = 1,
    JM_NVML_TOTAL_POWER_SAMPLES = 0,
    JM_NVML_MODULE_POWER_SAMPLES = 7,
    JM_NVML_CLOCK_GRAPHICS = 0,
    JM_NVML_CLOCK_SM = 1,
    JM_NVML_TEMPERATURE_GPU = 0,
};

/* JM_NVML_REASON_X is nvmlClocksThrottleReasonX. */
enum {
    JM_NVML_REASON_SW_POWER_CAP = 0x4,
    JM_NVML_REASON_HW_SLOWDOWN = 0x8,
    JM_NVML_REASON_SW_THERMAL_SLOWDOWN = 0x20,
    JM_NVML_REASON_HW_THERMAL_SLOWDOWN = 0x40,
    JM_NVML_REASON_HW_POWER_BRAKE_SLOWDOWN = 0x80,
};

#define JM_NVML_TEMPERATURE_VERSION 0x0100000CU

/* NVML's enums, its return codes among them, are all unsigned int. */
typedef unsigned jm_nvml_code;
typedef struct nvmlDevice_st *jm_nvml_device;

/* Power fills the first member only: the other bytes are junk. */
union jm_nvml_value {
    unsigned milliwatts;
    unsigned long long widest;
};

struct jm_nvml_field {
    unsigned id, scope;
    long long unix_us, latency_us;
    unsigned value_type;
    jm_nvml_code code;
    union jm_nvml_value value;
};

struct jm_nvml_sample {
    unsigned long long unix_us;
    union jm_nvml_value value;
};

struct jm_nvml_pci {
    char short_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct jm_nvml_utilization {
    unsigned gpu_pct, memory_pct;
};

struct jm_nvml_temperature {
    unsigned version, sensor;
    int celsius;
};

/* An entry of a process list. The unversioned calls give only the first two members, and the first 535
 * drivers add 8 bytes. */
struct jm_nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct jm_nvml_process_sample {
    unsigned pid;
    unsigned long long unix_us;
    unsigned sm_pct, memory_pct, encoder_pct, decoder_pct;
};

/* The percentages are averages over the process's life. */
struct jm_nvml_account {
    unsigned gpu_pct, memory_pct;
    unsigned long long most_memory_bytes, lifetime_ms, started_unix_us;
    unsigned is_running, reserved[5];
};

enum jm_nvml_list { JM_NVML_COMPUTE, JM_NVML_GRAPHICS, JM_NVML_MPS, JM_NVML_LISTS };

/* The newest version of the call that this driver has, or NULL. */
struct jm_nvml_lister {
    jm_nvml_code (*list)(jm_nvml_device, unsigned *, struct jm_nvml_process *);
    unsigned entry_bytes;
};

/* F(our name, symbol, parameters). Each returns a jm_nvml_code. */
#define JM_NVML_FUNCTIONS(F)                                                                                 \
    F(init, nvmlInit_v2, void)                                                                               \
    F(shutdown, nvmlShutdown, void)                                                                          \
    F(driver_version, nvmlSystemGetDriverVersion, char *, unsigned)                                          \
    F(count, nvmlDeviceGetCount_v2, unsigned *)                                                              \
    F(by_index, nvmlDeviceGetHandleByIndex_v2, unsigned, jm_nvml_device *)                                   \
    F(by_uuid, nvmlDeviceGetHandleByUUID, const char *, jm_nvml_device *)                                    \
    F(name, nvmlDeviceGetName, jm_nvml_device, char *, unsigned)                                             \
    F(uuid, nvmlDeviceGetUUID, jm_nvml_device, char *, unsigned)                                             \
    F(pci, nvmlDeviceGetPciInfo_v3, jm_nvml_device, struct jm_nvml_pci *)                                    \
    F(architecture, nvmlDeviceGetArchitecture, jm_nvml_device, unsigned *)                                   \
    F(capability, nvmlDeviceGetCudaComputeCapability, jm_nvml_device, int *, int *)                          \
    F(cores, nvmlDeviceGetNumGpuCores, jm_nvml_device, unsigned *)                                           \
    F(most_slices, nvmlDeviceGetMaxMigDeviceCount, jm_nvml_device, unsigned *)                               \
    F(slice, nvmlDeviceGetMigDeviceHandleByIndex, jm_nvml_device, unsigned, jm_nvml_device *)                \
    F(slice_parent, nvmlDeviceGetDeviceHandleFromMigDeviceHandle, jm_nvml_device, jm_nvml_device *)          \
    F(energy, nvmlDeviceGetTotalEnergyConsumption, jm_nvml_device, unsigned long long *)                     \
    F(power, nvmlDeviceGetPowerUsage, jm_nvml_device, unsigned *)                                            \
    F(fields, nvmlDeviceGetFieldValues, jm_nvml_device, int, struct jm_nvml_field *)                         \
    F(samples, nvmlDeviceGetSamples, jm_nvml_device, unsigned, unsigned long long, unsigned *, unsigned *,   \
      struct jm_nvml_sample *)                                                                               \
    F(clock, nvmlDeviceGetClockInfo, jm_nvml_device, unsigned, unsigned *)                                   \
    F(max_clock, nvmlDeviceGetMaxClockInfo, jm_nvml_device, unsigned, unsigned *)                            \
    F(event_reasons, nvmlDeviceGetCurrentClocksEventReasons, jm_nvml_device, unsigned long long *)           \
    F(throttle_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, jm_nvml_device, unsigned long long *)     \
    F(temperature, nvmlDeviceGetTemperature, jm_nvml_device, unsigned, unsigned *)                           \
    F(temperature_v, nvmlDeviceGetTemperatureV, jm_nvml_device, struct jm_nvml_temperature *)                \
    F(utilization, nvmlDeviceGetUtilizationRates, jm_nvml_device, struct jm_nvml_utilization *)              \
    F(process_samples, nvmlDeviceGetProcessUtilization, jm_nvml_device, struct jm_nvml_process_sample *,     \
      unsigned *, unsigned long long)                                                                        \
    F(account, nvmlDeviceGetAccountingStats, jm_nvml_device, unsigned, struct jm_nvml_account *)             \
    F(limit, nvmlDeviceGetPowerManagementLimit, jm_nvml_device, unsigned *)                                  \
    F(default_limit, nvmlDeviceGetPowerManagementDefaultLimit, jm_nvml_device, unsigned *)                   \
    F(enforced_limit, nvmlDeviceGetEnforcedPowerLimit, jm_nvml_device, unsigned *)                           \
    F(limit_range, nvmlDeviceGetPowerManagementLimitConstraints, jm_nvml_device, unsigned *, unsigned *)     \
    F(set_limit, nvmlDeviceSetPowerManagementLimit, jm_nvml_device, unsigned)                                \
    F(lock_clocks, nvmlDeviceSetGpuLockedClocks, jm_nvml_device, unsigned, unsigned)                         \
    F(unlock_clocks, nvmlDeviceResetGpuLockedClocks, jm_nvml_device)                                         \
    F(base_clock, nvmlDeviceGetDefaultApplicationsClock, jm_nvml_device, unsigned, unsigned *)

/* A function that this driver lacks is NULL. */
struct jm_nvml_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define JM_NVML_MEMBER(member, symbol, ...) jm_nvml_code (*member)(__VA_ARGS__);
    JM_NVML_FUNCTIONS(JM_NVML_MEMBER)
#undef JM_NVML_MEMBER
    const char *(*error_string)(jm_nvml_code);
    struct jm_nvml_lister listers[JM_NVML_LISTS];
};

#endif
