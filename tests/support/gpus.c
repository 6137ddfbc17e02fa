#include "support/gpus.h"

#include "base/text.h"

struct sim *gpus_machine;
struct jm_found gpus_found;

int gpus_close(void **state) {
    (void)state;
    jm_found_free(&gpus_found);
    if (gpus_machine != NULL) {
        sim_close(gpus_machine);
        gpus_machine = NULL;
    }
    return 0;
}

void gpus_create(const char *settings) {
    gpus_close(NULL);
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_DEVICE_ORDER");
    gpus_machine = sim_create(NULL, settings);
    if (gpus_machine == NULL) {
        fail_msg("%s", sim_error());
    }
}

void gpus_set(const char *settings) {
    assert_true(sim_set(gpus_machine, settings));
}

jm_status gpus_find(enum jm_gpu_numbering numbering, const char *list) {
    struct jm_meter_request request = {.want_gpu = true, .numbering = numbering};
    jm_copy_text(request.gpus, sizeof request.gpus, list);
    jm_found_free(&gpus_found);
    return jm_find_gpus(&request, &gpus_found);
}
