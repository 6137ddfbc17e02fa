/* The binary gpu_metrics table. The offsets are those of the kernel's kgd_pp_interface.h. */
#include "meters/linux/amd.h"
#include "platform/files.h"

enum { HEADER_BYTES = 4, NO_FIGURE = 0xffff };

/* Of format 1, by content revision. From 4 on, the power is current and no average. */
static const struct {
    size_t energy_at, power_at;
} LAYOUTS[] = {
    [1] = {24, 22}, [2] = {24, 22}, [3] = {24, 22}, [4] = {24, 10}, [5] = {88, 10}, [6] = {16, 10}};

bool jm_amd_read_metrics(const struct jm_folder *device, struct jm_amd_metrics *metrics) {
    char table[4097];
    size_t length = 0;
    *metrics = (struct jm_amd_metrics){0};
    if (!jm_read_file(jm_folder_in(device, "gpu_metrics").path, table, sizeof table, &length) ||
        length < HEADER_BYTES) {
        return false;
    }
    metrics->format = (unsigned char)table[2];
    metrics->content = (unsigned char)table[3];
    if (metrics->format != 1 || metrics->content == 0 || metrics->content >= JM_COUNT_OF(LAYOUTS) ||
        length < LAYOUTS[metrics->content].energy_at + sizeof(uint64_t)) {
        return false;
    }
    uint64_t count = 0;
    uint16_t watts = 0;
    memcpy(&count, table + LAYOUTS[metrics->content].energy_at, sizeof count);
    memcpy(&watts, table + LAYOUTS[metrics->content].power_at, sizeof watts);
    const double energy_uj = (double)count * (1e6 / 65536);
    metrics->has_energy = count != UINT32_MAX && energy_uj < 9e18;
    metrics->energy_uj = metrics->has_energy ? (uint64_t)energy_uj : 0;
    metrics->watts = watts != NO_FIGURE ? watts : 0;
    metrics->is_average = metrics->content < 4;
    return true;
}
