#include "base/text.h"
#include "meters/emi.h"

/* Both versions start with two names of 16 wide characters and a revision; version 1 has its unit before. */
enum { V1_NAME_SIZE_AT = 70, V2_COUNT_AT = 66, V2_CHANNELS_AT = 68, UNIT_BYTES = 4, MOST_PACKAGES = 1024 };

static uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t value = 0;
    while (count-- > 0) {
        value = value << 8 | bytes[count];
    }
    return value;
}

/* A size in bytes, then UTF-16. Returns where it ends, or 0 if that is beyond the record. */
static size_t take_name(const unsigned char *metadata, size_t size, size_t at,
                        struct jm_emi_channel *channel) {
    const size_t end = at + 2 <= size ? at + 2 + (size_t)little_endian(metadata + at, 2) : SIZE_MAX;
    if (end > size) {
        return 0;
    }
    *channel = (struct jm_emi_channel){0};
    for (size_t i = 0; i + 1 < sizeof channel->name && (at += 2) + 2 <= end; i++) {
        const uint64_t unit = little_endian(metadata + at, 2);
        channel->name[i] = (char)(unit == 0 || (unit >= ' ' && unit <= '~') ? unit : '?');
    }
    return end;
}

size_t jm_emi_channels(unsigned version, const unsigned char *metadata, size_t size,
                       struct jm_emi_channel channels[JM_EMI_MOST_CHANNELS]) {
    if (version == 1 && take_name(metadata, size, V1_NAME_SIZE_AT, channels) != 0) {
        channels->is_picowatt_hours = little_endian(metadata, UNIT_BYTES) == 0;
        return 1;
    }
    const size_t count =
        version == 2 && size >= V2_CHANNELS_AT ? little_endian(metadata + V2_COUNT_AT, 2) : 0;
    for (size_t i = 0, at = V2_CHANNELS_AT; i < count; i++) {
        const size_t end =
            count <= JM_EMI_MOST_CHANNELS ? take_name(metadata, size, at + UNIT_BYTES, &channels[i]) : 0;
        if (end == 0) {
            return 0;
        }
        channels[i].is_picowatt_hours = little_endian(metadata + at, UNIT_BYTES) == 0;
        at = end;
    }
    return count;
}

/* A picowatt-hour is 0.0036 microjoules. */
uint64_t jm_emi_energy_uj(const unsigned char *measurements, size_t channel) {
    const uint64_t energy = little_endian(measurements + channel * JM_EMI_MEASUREMENT_BYTES, 8);
    return energy / 2500 * 9 + energy % 2500 * 9 / 2500;
}

bool jm_emi_domain(const char *name, struct jm_rapl_domain *domain) {
    static const char PREFIX[] = "RAPL_Package";
    static const struct {
        const char *ending;
        enum jm_rapl_role role;
    } roles[] = {{"_PKG", JM_RAPL_PACKAGE},
                 {"_DRAM", JM_RAPL_DRAM},
                 {"_PP0", JM_RAPL_CORE},
                 {"_PP1", JM_RAPL_UNCORE},
                 {"_PSYS", JM_RAPL_PSYS}};
    *domain = (struct jm_rapl_domain){JM_RAPL_UNKNOWN, 0, JM_RAPL_NO_DIE};
    if (!jm_starts_with_ignoring_case(name, PREFIX)) {
        return true;
    }
    char *ending = NULL;
    const unsigned long package = strtoul(name + strlen(PREFIX), &ending, 10);
    for (size_t i = 0; package < MOST_PACKAGES && i < JM_COUNT_OF(roles); i++) {
        if (jm_equal_ignoring_case(ending, roles[i].ending)) {
            *domain = (struct jm_rapl_domain){roles[i].role, (int)package, JM_RAPL_NO_DIE};
        }
    }
    return !jm_starts_with_ignoring_case(ending, "_Core");
}
