#include "platform/system.h"

const struct jm_system jm_system = {
    .name = "macOS",
    .shell = "/bin/sh",
    .shell_flag = "-c",
    .nvml_library = "libnvidia-ml.dylib",
};
