#include "meters/gpu_list.h"

#include <string.h>

#include "base/text.h"

bool jm_next_gpu_entry(const char **rest, struct jm_gpu_entry *entry) {
    const char *start = *rest + strspn(*rest, " \t\r\n");
    if (*start == '\0') {
        return false;
    }
    const size_t length = strcspn(start, ",");
    jm_copy_text(entry->text, length < sizeof entry->text ? length + 1 : sizeof entry->text, start);
    jm_trim(entry->text);
    *rest = start + length + (start[length] == ',');
    return true;
}

bool jm_gpu_list_is_all(const char *list) {
    struct jm_gpu_entry entry;
    return jm_next_gpu_entry(&list, &entry) && jm_equal_ignoring_case(entry.text, "all") &&
           !jm_next_gpu_entry(&list, &entry);
}

bool jm_names_gpus(const struct jm_meter_request *request) {
    return request->numbering != JM_GPUS_VISIBLE && !jm_gpu_list_is_all(request->gpus);
}

/* Slurm writes NoDevFiles. */
bool jm_ends_gpu_list(const char *entry) {
    return *entry == '-' || jm_equal_ignoring_case(entry, "none") || strcmp(entry, "NoDevFiles") == 0;
}

const char *jm_visibility_variable(void) {
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
    for (size_t i = 0; i < JM_COUNT_OF(names); i++) {
        if (getenv(names[i]) != NULL) {
            return names[i];
        }
    }
    return names[0];
}

static bool is_uuid(const char *text) {
    if (jm_starts_with_ignoring_case(text, "GPU-") || jm_starts_with_ignoring_case(text, "MIG-")) {
        return text[4] != '\0';
    }
    /* PyTorch prints UUIDs without the prefix. */
    return strspn(text, "0123456789abcdefABCDEF") == 8 && text[8] == '-';
}

jm_status jm_check_gpu_list(const char *list) {
    if (jm_gpu_list_is_all(list)) {
        return JM_OK;
    }
    struct jm_gpu_entry entry;
    for (const char *rest = list; jm_next_gpu_entry(&rest, &entry);) {
        uint64_t index = 0;
        if (!jm_parse_unsigned(entry.text, &index) && !is_uuid(entry.text)) {
            return jm_refuse_value(list, "is not a list of GPUs: expected indices or UUIDs with commas, such "
                                         "as 0,2 or GPU-8932f937, or all");
        }
    }
    return JM_OK;
}
