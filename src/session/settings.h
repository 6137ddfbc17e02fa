#ifndef JM_SESSION_SETTINGS_H
#define JM_SESSION_SETTINGS_H

#include "session/options.h"

/* Reads the settings file of the home folder. Having none is no failure, and sets nothing. */
jm_status jm_settings_read(struct jm_tariff *tariff);

#endif
