#include "meters/cpuinfo.h"

/* Windows gives every process "Intel64 Family 6 Model 85 Stepping 7, GenuineIntel". */
struct jm_cpu_identity jm_cpu_identify(void) {
    struct jm_cpu_identity cpu = {0};
    char vendor[16] = "";
    const char *text = getenv("PROCESSOR_IDENTIFIER");
    /* NOLINTNEXTLINE(cert-err34-c): nine digits cannot overflow */
    if (text != NULL && sscanf(text, "%*s Family %9ld Model %9ld Stepping %9ld, %15s", &cpu.family,
                               &cpu.model, &cpu.stepping, vendor) == 4) {
        cpu.vendor = strcmp(vendor, "GenuineIntel") == 0   ? JM_CPU_INTEL
                     : strcmp(vendor, "AuthenticAMD") == 0 ? JM_CPU_AMD
                                                           : JM_CPU_UNKNOWN;
    }
    return cpu;
}
