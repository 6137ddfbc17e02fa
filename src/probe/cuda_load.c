#include <dlfcn.h>
#include <stdio.h>

#include "base/array.h"
#include "base/text.h"
#include "probe/cuda_api.h"
#include "probe/load.h"

static const char LIBRARY[] = "libcuda.so.1";

/* Every card holds 1,024 threads on each multiprocessor, so all blocks run at once and end together. */
enum { BLOCKS_PER_MULTIPROCESSOR = 2, THREADS_PER_BLOCK = 512 };

/* Multiplies and adds until length_ns have passed on the card's clock. x*x - 1.9 is chaotic, so many bits
 * flip, and stays below 2, so the trap only keeps the compiler from dropping the work. */
static const char KERNEL[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry spin(.param .u64 length_ns) .maxntid 512, 1, 1 .minnctapersm 2 {\n"
    "  .reg .pred %p; .reg .u32 %left; .reg .u64 %end, %now; .reg .f32 %x<4>;\n"
    "  ld.param.u64 %end, [length_ns];\n"
    "  mov.u64 %now, %globaltimer;\n"
    "  add.u64 %end, %end, %now;\n"
    "  mov.u32 %left, %tid.x;\n"
    "  cvt.rn.f32.u32 %x0, %left;\n"
    "  mul.f32 %x0, %x0, 0.001;\n"
    "  add.f32 %x1, %x0, 0.3; add.f32 %x2, %x0, 0.6; add.f32 %x3, %x0, 0.9;\n"
    "BATCH:\n"
    "  mov.u32 %left, 256;\n"
    "ROUND:\n"
    "  fma.rn.f32 %x0, %x0, %x0, -1.9; fma.rn.f32 %x1, %x1, %x1, -1.9;\n"
    "  fma.rn.f32 %x2, %x2, %x2, -1.9; fma.rn.f32 %x3, %x3, %x3, -1.9;\n"
    "  sub.u32 %left, %left, 1;\n"
    "  setp.ne.u32 %p, %left, 0;\n"
    "  @%p bra ROUND;\n"
    "  mov.u64 %now, %globaltimer;\n"
    "  setp.lt.u64 %p, %now, %end;\n"
    "  @%p bra BATCH;\n"
    "  add.f32 %x0, %x0, %x1; add.f32 %x2, %x2, %x3; add.f32 %x0, %x0, %x2;\n"
    "  setp.gt.f32 %p, %x0, 100.0;\n"
    "  @%p trap;\n"
    "  ret;\n"
    "}\n";

struct cuda {
#define MEMBER(member, symbol, ...)                                                                          \
    unsigned (*member)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses)                                   \
                                      */
    PROBE_CUDA_FUNCTIONS(MEMBER)
#undef MEMBER
};

struct cuda_load {
    struct probe_load load;
    struct cuda cuda;
    int device, multiprocessors;
    struct CUctx_st *context;
    struct CUfunc_st *kernel;
};

static jm_status check(const struct cuda *cuda, unsigned code, const char *action) {
    const char *name = NULL;
    if (code == 0) {
        return JM_OK;
    }
    if (cuda->error_name(code, &name) != 0 || name == NULL) {
        name = "an unknown error";
    }
    return jm_fail(JM_IO, "CUDA could not %s (%s): check that CUDA programs run on this card", action, name);
}

/* function is the address of a function pointer, which ISO C does not let dlsym() fill by a cast. */
static bool find_symbol(void *library, const char *symbol, void *function) {
    void *address = dlsym(library, symbol);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

/* It is never unloaded, since it has threads of its own. */
static jm_status start_driver(struct cuda *cuda) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return jm_fail(JM_IO,
                       "cannot load %s, which comes with NVIDIA's driver: install it, or give the "
                       "container the driver's compute capability",
                       LIBRARY);
    }
    const char *missing = NULL;
#define FIND(member, symbol, ...)                                                                            \
    missing = find_symbol(library, #symbol, (void *)&cuda->member) ? missing : #symbol;
    PROBE_CUDA_FUNCTIONS(FIND)
#undef FIND
    if (missing != NULL) {
        return jm_fail(JM_IO, "%s lacks %s: update NVIDIA's driver", LIBRARY, missing);
    }
    return check(cuda, cuda->init(0), "start");
}

static bool has_uuid(const struct cuda *cuda, int device, const char *uuid) {
    unsigned char bytes[PROBE_CUDA_UUID_BYTES];
    if (cuda->uuid((struct CUuuid_st *)bytes, device) != 0) {
        return false;
    }
    char text[48] = "GPU";
    for (size_t i = 0; i < sizeof bytes; i++) {
        const size_t used = strlen(text);
        const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        snprintf(text + used, sizeof text - used, "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
    return jm_equal_ignoring_case(text, uuid);
}

/* By UUID, since CUDA numbers the cards in its own way. */
static jm_status find_device(const struct cuda *cuda, const char *uuid, int *device) {
    int count = 0;
    const jm_status status = check(cuda, cuda->count(&count), "count the cards");
    for (int i = 0; status == JM_OK && i < count; i++) {
        if (cuda->device(device, i) == 0 && has_uuid(cuda, *device, uuid)) {
            return JM_OK;
        }
    }
    return status != JM_OK
               ? status
               : jm_fail(JM_NOT_FOUND, "CUDA does not offer this card: put it in CUDA_VISIBLE_DEVICES");
}

static jm_status start_work(struct probe_load *base, int64_t length_ns) {
    const struct cuda_load *load = (const struct cuda_load *)base;
    uint64_t argument = (uint64_t)length_ns;
    void *arguments[] = {&argument};
    const unsigned blocks = (unsigned)load->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return check(
        &load->cuda,
        load->cuda.launch(load->kernel, blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, NULL, arguments, NULL),
        "start the test kernel");
}

static jm_status finish_work(struct probe_load *base) {
    const struct cuda_load *load = (const struct cuda_load *)base;
    return check(&load->cuda, load->cuda.synchronize(), "finish the test kernel");
}

static void close_load(struct probe_load *base) {
    struct cuda_load *load = (struct cuda_load *)base;
    if (load->context != NULL) {
        load->cuda.release(load->device);
    }
    free(load);
}

static jm_status prepare(struct cuda_load *load, const char *uuid) {
    const struct cuda *cuda = &load->cuda;
    struct CUmod_st *module = NULL;
    jm_status status = start_driver(&load->cuda);
    status = status != JM_OK ? status : find_device(cuda, uuid, &load->device);
    status =
        status != JM_OK
            ? status
            : check(cuda,
                    cuda->attribute(&load->multiprocessors, PROBE_CUDA_MULTIPROCESSOR_COUNT, load->device),
                    "describe the card");
    status =
        status != JM_OK ? status : check(cuda, cuda->retain(&load->context, load->device), "open the card");
    status = status != JM_OK ? status : check(cuda, cuda->use(load->context), "open the card");
    status = status != JM_OK ? status : check(cuda, cuda->load(&module, KERNEL), "compile the test kernel");
    return status != JM_OK
               ? status
               : check(cuda, cuda->function(&load->kernel, module, "spin"), "find the test kernel");
}

jm_status probe_cuda_load(const char *uuid, struct probe_load **load) {
    struct cuda_load *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return jm_fail_memory();
    }
    made->load = (struct probe_load){start_work, finish_work, close_load};
    const jm_status status = prepare(made, uuid);
    if (status != JM_OK) {
        close_load(&made->load);
        return status;
    }
    *load = &made->load;
    return JM_OK;
}
