#include "platform/system.h"

const struct jm_system jm_system = {
    .name = "Linux",
    .shell = "/bin/sh",
    .shell_flag = "-c",
    .nvml_library = "libnvidia-ml.so.1",
};
