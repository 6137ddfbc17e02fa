#include "cli/doctor_probe.h"

#include "cli/console.h"
#include "platform/system.h"

bool cli_probe_cards(const jm_options *options) {
    (void)options;
    return cli_refuse("cards cannot be probed on %s", jm_system.name);
}
