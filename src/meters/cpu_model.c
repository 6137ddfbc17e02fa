/* CPU coefficients from Cloud Carbon Footprint (Apache-2.0), derived from SPECpower_ssj2008 results.
 * https://github.com/cloud-carbon-footprint/ccf-coefficients
 * Changed from the source: rounded to 0.01; EPYC 5th Gen and Neoverse N1 recomputed from its SPECpower table;
 * "unknown" is the median of the others. SPECpower is a trademark of SPEC. */
#include "meters/cpu_model.h"

#include "base/array.h"

enum row {
    SANDY_BRIDGE,
    IVY_BRIDGE,
    HASWELL,
    BROADWELL,
    SKYLAKE,
    COFFEE_LAKE,
    CASCADE_LAKE,
    ICE_LAKE,
    SAPPHIRE_RAPIDS,
    EMERALD_RAPIDS,
    GRANITE_RAPIDS,
    EPYC_1ST_GEN,
    EPYC_2ND_GEN,
    EPYC_3RD_GEN,
    EPYC_4TH_GEN,
    EPYC_5TH_GEN,
    NEOVERSE_N1,
    UNKNOWN,
};

const struct jm_cpu_model jm_cpu_models[] = {
    [SANDY_BRIDGE] = {"Sandy Bridge", 2.21, 8.63},
    [IVY_BRIDGE] = {"Ivy Bridge", 1.71, 5.56},
    [HASWELL] = {"Haswell", 1.86, 5.60},
    [BROADWELL] = {"Broadwell", 0.71, 3.69},
    [SKYLAKE] = {"Skylake", 0.61, 4.10},
    [COFFEE_LAKE] = {"Coffee Lake", 1.14, 5.42},
    [CASCADE_LAKE] = {"Cascade Lake", 0.69, 4.06},
    [ICE_LAKE] = {"Ice Lake", 0.77, 3.76},
    [SAPPHIRE_RAPIDS] = {"Sapphire Rapids", 1.04, 4.16},
    [EMERALD_RAPIDS] = {"Emerald Rapids", 0.81, 4.48},
    [GRANITE_RAPIDS] = {"Granite Rapids", 0.58, 2.53},
    [EPYC_1ST_GEN] = {"EPYC 1st Gen", 0.85, 2.60},
    [EPYC_2ND_GEN] = {"EPYC 2nd Gen", 0.47, 1.69},
    [EPYC_3RD_GEN] = {"EPYC 3rd Gen", 0.46, 1.96},
    [EPYC_4TH_GEN] = {"EPYC 4th Gen", 0.74, 2.28},
    [EPYC_5TH_GEN] = {"EPYC 5th Gen", 0.26, 1.46},
    [NEOVERSE_N1] = {"Neoverse N1", 0.74, 1.71},
    [UNKNOWN] = {"unknown", 0.74, 3.76},
};

const size_t jm_cpu_model_count = JM_COUNT_OF(jm_cpu_models);

/* The first match wins. The figures are from servers, so laptop and recent desktop models are left out. */
static const struct {
    enum jm_cpu_vendor vendor;
    int family, first_model, last_model, first_stepping;
    enum row row;
} PARTS[] = {
    {JM_CPU_INTEL, 6, 0x2A, 0x2A, 0, SANDY_BRIDGE},    {JM_CPU_INTEL, 6, 0x2D, 0x2D, 0, SANDY_BRIDGE},
    {JM_CPU_INTEL, 6, 0x3A, 0x3A, 0, IVY_BRIDGE},      {JM_CPU_INTEL, 6, 0x3E, 0x3E, 0, IVY_BRIDGE},
    {JM_CPU_INTEL, 6, 0x3C, 0x3C, 0, HASWELL},         {JM_CPU_INTEL, 6, 0x3F, 0x3F, 0, HASWELL},
    {JM_CPU_INTEL, 6, 0x47, 0x47, 0, BROADWELL},       {JM_CPU_INTEL, 6, 0x4F, 0x4F, 0, BROADWELL},
    {JM_CPU_INTEL, 6, 0x56, 0x56, 0, BROADWELL},       {JM_CPU_INTEL, 6, 0x55, 0x55, 5, CASCADE_LAKE},
    {JM_CPU_INTEL, 6, 0x55, 0x55, 0, SKYLAKE},         {JM_CPU_INTEL, 6, 0x5E, 0x5E, 0, SKYLAKE},
    {JM_CPU_INTEL, 6, 0x9E, 0x9E, 10, COFFEE_LAKE},    {JM_CPU_INTEL, 6, 0x9E, 0x9E, 0, SKYLAKE},
    {JM_CPU_INTEL, 6, 0x6A, 0x6A, 0, ICE_LAKE},        {JM_CPU_INTEL, 6, 0x6C, 0x6C, 0, ICE_LAKE},
    {JM_CPU_INTEL, 6, 0x8F, 0x8F, 0, SAPPHIRE_RAPIDS}, {JM_CPU_INTEL, 6, 0xCF, 0xCF, 0, EMERALD_RAPIDS},
    {JM_CPU_INTEL, 6, 0xAD, 0xAE, 0, GRANITE_RAPIDS},  {JM_CPU_AMD, 0x17, 0x00, 0x0F, 0, EPYC_1ST_GEN},
    {JM_CPU_AMD, 0x17, 0x30, 0x3F, 0, EPYC_2ND_GEN},   {JM_CPU_AMD, 0x19, 0x00, 0x0F, 0, EPYC_3RD_GEN},
    {JM_CPU_AMD, 0x19, 0x10, 0x1F, 0, EPYC_4TH_GEN},   {JM_CPU_AMD, 0x19, 0xA0, 0xAF, 0, EPYC_4TH_GEN},
    {JM_CPU_AMD, 0x1A, 0x00, 0x1F, 0, EPYC_5TH_GEN},   {JM_CPU_ARM, 0, 0xD0C, 0xD0C, 0, NEOVERSE_N1},
};

const struct jm_cpu_model *jm_cpu_model_of(struct jm_cpu_identity cpu) {
    for (size_t i = 0; i < JM_COUNT_OF(PARTS); i++) {
        if (cpu.vendor == PARTS[i].vendor && cpu.family == PARTS[i].family &&
            cpu.model >= PARTS[i].first_model && cpu.model <= PARTS[i].last_model &&
            cpu.stepping >= PARTS[i].first_stepping) {
            return &jm_cpu_models[PARTS[i].row];
        }
    }
    return &jm_cpu_models[UNKNOWN];
}
