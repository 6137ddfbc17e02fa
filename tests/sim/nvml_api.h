/* The part of NVML that the stand-in offers. It shares no declaration with the product, so that a mistake in
 * one shows against the other. */
#ifndef JM_SIM_NVML_API_H
#define JM_SIM_NVML_API_H

enum {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_TIMEOUT = 10,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_OPERATING_SYSTEM = 17,
    NVML_LIB_RM_VERSION_MISMATCH = 18,
    NVML_ARGUMENT_VERSION_MISMATCH = 25,
    NVML_NOT_READY = 27,
    NVML_UNKNOWN = 999,
};

enum {
    FIELD_CAPPED_NS = 74,
    FIELD_ENERGY = 83,
    FIELD_POWER_AVERAGE = 185,
    FIELD_POWER_INSTANT = 186,
    FIELD_MIN_LIMIT = 187,
    FIELD_MAX_LIMIT = 188,
    FIELD_DEFAULT_LIMIT = 189,
    FIELD_LIMIT = 190,
    FIELD_SCOPED_ENERGY = 191,
    FIELD_THERMAL_NS = 269,
    FIELD_HARDWARE_THERMAL_NS = 270,
    FIELD_POWER_BRAKE_NS = 271,
};

enum { REASON_IDLE = 0x1, REASON_CLOCK_SETTING = 0x2, REASON_POWER_CAP = 0x4, REASON_THERMAL = 0x20 };
enum { VALUE_U32 = 1, VALUE_U64 = 3 };
enum { CLOCK_GRAPHICS, CLOCK_SM, CLOCK_MEMORY };
enum { SAMPLES_POWER = 0 };
enum { TEMPERATURE_VERSION = 0x0100000c };
#define CLOCK_LIMIT_TDP 0xffffff01U

struct gpu;

union gpu_value {
    unsigned u32;
    unsigned long long u64;
};

struct gpu_field {
    unsigned id, scope;
    long long unix_us, latency_us;
    int type, status;
    union gpu_value value;
};

struct gpu_sample {
    unsigned long long unix_us;
    union gpu_value value;
};

struct gpu_pci {
    char short_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct gpu_utilization {
    unsigned gpu_pct, memory_pct;
};

struct gpu_temperature {
    unsigned version;
    int sensor, celsius;
};

struct gpu_process_sample {
    unsigned pid;
    unsigned long long unix_us;
    unsigned sm_pct, memory_pct, encoder_pct, decoder_pct;
};

struct gpu_account {
    unsigned gpu_pct, memory_pct;
    unsigned long long most_memory, lifetime_ms, started_unix_us;
    unsigned is_running, reserved[5];
};

int nvmlInit_v2(void);
int nvmlInitWithFlags(unsigned flags);
int nvmlShutdown(void);
const char *nvmlErrorString(int status);
int nvmlSystemGetDriverVersion(char *version, unsigned size);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu);
int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu);

int nvmlDeviceGetIndex(struct gpu *gpu, unsigned *index);
int nvmlDeviceGetName(struct gpu *gpu, char *name, unsigned size);
int nvmlDeviceGetUUID(struct gpu *gpu, char *uuid, unsigned size);
int nvmlDeviceGetPciInfo_v3(struct gpu *gpu, struct gpu_pci *pci);
int nvmlDeviceGetArchitecture(struct gpu *gpu, unsigned *architecture);
int nvmlDeviceGetCudaComputeCapability(struct gpu *gpu, int *major, int *minor);
int nvmlDeviceGetNumGpuCores(struct gpu *gpu, unsigned *cores);
int nvmlDeviceGetMigMode(struct gpu *gpu, unsigned *current, unsigned *pending);
int nvmlDeviceIsMigDeviceHandle(struct gpu *gpu, unsigned *is_slice);
int nvmlDeviceGetMaxMigDeviceCount(struct gpu *gpu, unsigned *count);
int nvmlDeviceGetMigDeviceHandleByIndex(struct gpu *gpu, unsigned index, struct gpu **slice);
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(struct gpu *slice, struct gpu **gpu);

int nvmlDeviceGetTotalEnergyConsumption(struct gpu *gpu, unsigned long long *energy_mj);
int nvmlDeviceGetPowerUsage(struct gpu *gpu, unsigned *power_mw);
int nvmlDeviceGetFieldValues(struct gpu *gpu, int count, struct gpu_field *fields);
int nvmlDeviceGetSamples(struct gpu *gpu, int type, unsigned long long since_us, int *value_type,
                         unsigned *count, struct gpu_sample *samples);

int nvmlDeviceGetClockInfo(struct gpu *gpu, int type, unsigned *mhz);
int nvmlDeviceGetMaxClockInfo(struct gpu *gpu, int type, unsigned *mhz);
int nvmlDeviceGetDefaultApplicationsClock(struct gpu *gpu, int type, unsigned *mhz);
int nvmlDeviceGetCurrentClocksEventReasons(struct gpu *gpu, unsigned long long *reasons);
int nvmlDeviceGetCurrentClocksThrottleReasons(struct gpu *gpu, unsigned long long *reasons);
int nvmlDeviceGetTemperature(struct gpu *gpu, int sensor, unsigned *celsius);
int nvmlDeviceGetTemperatureV(struct gpu *gpu, struct gpu_temperature *temperature);
int nvmlDeviceGetUtilizationRates(struct gpu *gpu, struct gpu_utilization *utilization);
int nvmlDeviceGetPowerManagementLimit(struct gpu *gpu, unsigned *limit_mw);
int nvmlDeviceGetEnforcedPowerLimit(struct gpu *gpu, unsigned *limit_mw);
int nvmlDeviceGetPowerManagementDefaultLimit(struct gpu *gpu, unsigned *limit_mw);
int nvmlDeviceGetPowerManagementLimitConstraints(struct gpu *gpu, unsigned *min_mw, unsigned *max_mw);
int nvmlDeviceSetPowerManagementLimit(struct gpu *gpu, unsigned limit_mw);
int nvmlDeviceSetGpuLockedClocks(struct gpu *gpu, unsigned min_mhz, unsigned max_mhz);
int nvmlDeviceResetGpuLockedClocks(struct gpu *gpu);

/* The size of an entry depends on the version, and on the driver. */
int nvmlDeviceGetComputeRunningProcesses(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetComputeRunningProcesses_v2(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetComputeRunningProcesses_v3(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetGraphicsRunningProcesses(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetGraphicsRunningProcesses_v2(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetGraphicsRunningProcesses_v3(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetMPSComputeRunningProcesses(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetMPSComputeRunningProcesses_v2(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetMPSComputeRunningProcesses_v3(struct gpu *gpu, unsigned *count, void *entries);
int nvmlDeviceGetProcessUtilization(struct gpu *gpu, struct gpu_process_sample *samples, unsigned *count,
                                    unsigned long long since_us);
int nvmlDeviceGetAccountingMode(struct gpu *gpu, unsigned *is_on);
int nvmlDeviceGetAccountingStats(struct gpu *gpu, unsigned pid, struct gpu_account *account);
/* These two only tell drivers apart, by being there. */
int nvmlDeviceGetConfComputeMemSizeInfo(struct gpu *gpu, void *sizes);
int nvmlDeviceGetRunningProcessDetailList(struct gpu *gpu, void *list);

#endif
