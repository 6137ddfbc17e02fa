/* The records of Windows' Energy Meter Interface, as emi.h of its SDK lays them out. */
#ifndef JM_METERS_EMI_H
#define JM_METERS_EMI_H

#include "meters/rapl.h"

enum { JM_EMI_MOST_CHANNELS = 512, JM_EMI_MEASUREMENT_BYTES = 16 };

struct jm_emi_channel {
    char name[64];          /* ASCII */
    bool is_picowatt_hours; /* the only unit that is defined */
};

/* Gives the number of channels in a device's metadata; 0 if it is cut short or of an unknown version. */
size_t jm_emi_channels(unsigned version, const unsigned char *metadata, size_t size,
                       struct jm_emi_channel channels[JM_EMI_MOST_CHANNELS]);

/* measurements holds JM_EMI_MEASUREMENT_BYTES for each channel. */
uint64_t jm_emi_energy_uj(const unsigned char *measurements, size_t channel);

/* From a name such as "RAPL_Package0_PKG". False for one core's channel, of which there may be hundreds. */
bool jm_emi_domain(const char *name, struct jm_rapl_domain *domain);

#endif
