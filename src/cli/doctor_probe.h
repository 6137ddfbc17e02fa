#ifndef JM_CLI_DOCTOR_PROBE_H
#define JM_CLI_DOCTOR_PROBE_H

#include <stdbool.h>

#include "joulemark.h"

/* Probes each chosen NVIDIA card in turn. False, with a message, if there is none or any could not be. */
bool cli_probe_cards(const jm_options *options);

#endif
