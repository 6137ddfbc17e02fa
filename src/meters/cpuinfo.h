#ifndef JM_METERS_CPUINFO_H
#define JM_METERS_CPUINFO_H

enum jm_cpu_vendor { JM_CPU_UNKNOWN, JM_CPU_INTEL, JM_CPU_AMD, JM_CPU_HYGON, JM_CPU_ARM };

/* On Arm, model is the part number. What is not reported is 0. */
struct jm_cpu_identity {
    enum jm_cpu_vendor vendor;
    long family, model, stepping;
};

/* The first processor in /proc/cpuinfo. */
struct jm_cpu_identity jm_cpu_identify(void);

#endif
