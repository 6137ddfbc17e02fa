/* Somebody else's monitor: reads one card's counter at a steady gap, until standard input closes. */
#include "nvml_api.h"
#include "tool.h"

int main(int argc, char **argv) {
    require(argc == 3 || refusal("usage: simpoll GPU GAP_SECONDS"));
    const unsigned index = (unsigned)number_of("GPU", argv[1], 0, 99);
    const int64_t gap_ns = jm_nanoseconds(number_of("GAP_SECONDS", argv[2], 1e-5, 1e6));
    struct gpu *gpu = NULL;
    int status = nvmlInit_v2();
    status = status ? status : nvmlDeviceGetHandleByIndex_v2(index, &gpu);
    require(status == NVML_SUCCESS || refusal("cannot open GPU %u: %s", index, nvmlErrorString(status)));
    say_ready();
    int64_t next_ns = sim_now_ns();
    do {
        unsigned long long energy_mj = 0;
        nvmlDeviceGetTotalEnergyConsumption(gpu, &energy_mj);
        next_ns = jm_max_ns(next_ns + gap_ns, sim_now_ns());
    } while (wait_while_wanted(next_ns - sim_now_ns()));
    return nvmlShutdown();
}
