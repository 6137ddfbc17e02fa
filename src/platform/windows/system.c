#include "platform/system.h"

const struct jm_system jm_system = {
    .name = "Windows",
    .shell = "cmd.exe",
    .shell_flag = "/c",
    .has_backslash_paths = true,
    .nvml_library = "nvml.dll",
};
