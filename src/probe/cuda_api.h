/* The few calls of the CUDA driver library that the probe makes. Tests hold them against cuda.h. */
#ifndef JM_PROBE_CUDA_API_H
#define JM_PROBE_CUDA_API_H

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUuuid_st;

enum { PROBE_CUDA_MULTIPROCESSOR_COUNT = 16, PROBE_CUDA_UUID_BYTES = 16 };

/* Member, symbol, parameters. Each returns 0 for success. */
#define PROBE_CUDA_FUNCTIONS(X)                                                                              \
    X(init, cuInit, unsigned)                                                                                \
    X(error_name, cuGetErrorName, unsigned, const char **)                                                   \
    X(count, cuDeviceGetCount, int *)                                                                        \
    X(device, cuDeviceGet, int *, int)                                                                       \
    X(uuid, cuDeviceGetUuid, struct CUuuid_st *, int)                                                        \
    X(attribute, cuDeviceGetAttribute, int *, unsigned, int)                                                 \
    X(retain, cuDevicePrimaryCtxRetain, struct CUctx_st **, int)                                             \
    X(release, cuDevicePrimaryCtxRelease, int)                                                               \
    X(use, cuCtxSetCurrent, struct CUctx_st *)                                                               \
    X(load, cuModuleLoadData, struct CUmod_st **, const void *)                                              \
    X(function, cuModuleGetFunction, struct CUfunc_st **, struct CUmod_st *, const char *)                   \
    X(launch, cuLaunchKernel, struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, unsigned, struct CUstream_st *, void **, void **)                                            \
    X(synchronize, cuCtxSynchronize, void)

#endif
