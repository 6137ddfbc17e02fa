/* The CPU's RAPL counters, which Windows 11 offers to any user through the Energy Meter Interface. */
#include "meters/emi.h"

#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/found.h"
#include "platform/clock.h"
#include "platform/windows/win32.h"

#include <cfgmgr32.h>

enum {
    GET_VERSION = 0x224000,
    GET_METADATA_SIZE = 0x224004,
    GET_METADATA = 0x224008,
    GET_MEASUREMENT = 0x22400C
};
enum { MOST_METADATA_BYTES = 1 << 20, MIRROR_LOOKS = 40 };

/* No two counters stay this close by chance, after any time at work. */
static const uint64_t NEAR_UJ = 20000000;

struct channel {
    struct jm_meter meter;
    HANDLE device;
    size_t number, count; /* among the device's channels */
    struct jm_rapl_domain domain;
    bool is_mirror;
};

static bool ask(HANDLE device, DWORD question, void *answer, size_t size) {
    DWORD given = 0;
    return DeviceIoControl(device, question, NULL, 0, answer, (DWORD)size, &given, NULL) && given == size;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    const struct channel *channel = (struct channel *)meter;
    unsigned char measurements[JM_EMI_MOST_CHANNELS * JM_EMI_MEASUREMENT_BYTES];
    if (!ask(channel->device, GET_MEASUREMENT, measurements, channel->count * JM_EMI_MEASUREMENT_BYTES)) {
        return jm_meter_failed(meter, "the energy meter gives no measurement");
    }
    *energy_uj = jm_emi_energy_uj(measurements, channel->number);
    return JM_READ_OK;
}

static void close_channel(struct jm_meter *meter) {
    CloseHandle(((struct channel *)meter)->device);
    free(meter);
}

static HANDLE open_device(const wchar_t *path) {
    return CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
}

/* One counter read as a, b, a gives b between the two others, also once it has moved. Copies may be brought
 * up to date one after the other, so most looks are enough. */
static bool mirrors(struct jm_meter *a, struct jm_meter *b) {
    uint64_t first_uj = 0;
    int agreements = 0;
    for (int look = 0; look < MIRROR_LOOKS; look++) {
        uint64_t before_uj = 0, b_uj = 0, after_uj = 0;
        if (read_counter(a, &before_uj) != JM_READ_OK || read_counter(b, &b_uj) != JM_READ_OK ||
            read_counter(a, &after_uj) != JM_READ_OK) {
            continue;
        }
        if (b_uj + NEAR_UJ < before_uj || b_uj > after_uj + NEAR_UJ) {
            return false;
        }
        first_uj = first_uj != 0 ? first_uj : before_uj;
        agreements += before_uj <= b_uj && b_uj <= after_uj;
        jm_sleep_until(jm_now_ns() + JM_MS);
    }
    /* Two counters that have run for long and are still this near are one. */
    return agreements > MIRROR_LOOKS / 2 || first_uj > 1000 * NEAR_UJ;
}

/* The dies of one socket may show one counter, under one package's name or under several. */
static void describe(struct channel *channel, const char *name, const struct jm_found *earlier) {
    struct jm_rapl_domain *domain = &channel->domain;
    int namesakes = 0;
    for (size_t i = 0; i < earlier->meters.count; i++) {
        struct channel *other = (struct channel *)earlier->meters.at[i];
        if (other->domain.role == domain->role) {
            namesakes += other->domain.package == domain->package;
            channel->is_mirror =
                channel->is_mirror || (other->meter.info.counted && mirrors(&other->meter, &channel->meter));
        }
    }
    domain->die = namesakes > 0 ? namesakes : JM_RAPL_NO_DIE;
    struct jm_meter_info *info = &channel->meter.info;
    *info = channel->is_mirror ? jm_rapl_describe_mirror(*domain, false, "emi")
                               : jm_rapl_describe(*domain, "emi");
    if (domain->role == JM_RAPL_UNKNOWN) {
        jm_format_text(info->id, sizeof info->id, "emi:%d:%s", namesakes, name);
        jm_format_text(info->name, sizeof info->name, "Zone %d %s", namesakes, name);
        jm_copy_text(info->note, sizeof info->note, "not counted: what it covers is unknown");
    }
}

static size_t list_channels(HANDLE device, struct jm_emi_channel *channels) {
    USHORT version = 0;
    ULONG size = 0;
    if (!ask(device, GET_VERSION, &version, sizeof version) ||
        !ask(device, GET_METADATA_SIZE, &size, sizeof size) || size > MOST_METADATA_BYTES) {
        return 0;
    }
    unsigned char *metadata = malloc(size);
    DWORD given = 0;
    const bool is_read =
        metadata != NULL && DeviceIoControl(device, GET_METADATA, NULL, 0, metadata, size, &given, NULL);
    const size_t count = is_read ? jm_emi_channels(version, metadata, given, channels) : 0;
    free(metadata);
    return count;
}

static jm_status add_device(const wchar_t *path, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_channel};
    const HANDLE device = open_device(path);
    if (device == INVALID_HANDLE_VALUE) {
        return jm_found_notice(found, JM_NOTICE_UNMEASURED, "emi_failed", "CPU",
                               "run joulemark as an administrator",
                               "an energy meter does not open: Windows error %lu", GetLastError());
    }
    struct jm_emi_channel channels[JM_EMI_MOST_CHANNELS];
    const size_t count = list_channels(device, channels);
    CloseHandle(device);
    bool is_understood = count > 0;
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < count; i++) {
        struct jm_rapl_domain domain;
        is_understood &= channels[i].is_picowatt_hours;
        if (!channels[i].is_picowatt_hours || !jm_emi_domain(channels[i].name, &domain)) {
            continue;
        }
        struct channel *channel = malloc(sizeof *channel);
        if (channel == NULL) {
            return jm_fail_memory();
        }
        *channel = (struct channel){
            {.ops = &ops, .fragility = JM_STURDY}, open_device(path), i, count, domain, false};
        describe(channel, channels[i].name, found);
        status = jm_found_add(found, &channel->meter);
    }
    return status != JM_OK || is_understood
               ? status
               : jm_found_notice(found, JM_NOTICE_UNMEASURED, "emi_failed", "CPU",
                                 "update the chipset's driver, or report this",
                                 "an energy meter describes itself in a form that is not known");
}

static bool has_package(const struct jm_found *found) {
    for (size_t i = 0; i < found->meters.count; i++) {
        if (found->meters.at[i]->info.kind == JM_METER_CPU) {
            return true;
        }
    }
    return false;
}

jm_status jm_find_emi(struct jm_found *found) {
    GUID energy_meters = {0x45BD8344, 0x7ED6, 0x49CF, {0xA4, 0x40, 0xC2, 0x76, 0xC9, 0x33, 0xB0, 0x53}};
    ULONG length = 0;
    CM_Get_Device_Interface_List_SizeW(&length, &energy_meters, NULL, CM_GET_DEVICE_INTERFACE_LIST_PRESENT);
    wchar_t *paths = calloc((size_t)length + 2, sizeof *paths);
    if (paths == NULL) {
        return jm_fail_memory();
    }
    const bool is_listed =
        length > 1 && CM_Get_Device_Interface_ListW(&energy_meters, NULL, paths, length,
                                                    CM_GET_DEVICE_INTERFACE_LIST_PRESENT) == CR_SUCCESS;
    struct jm_found own = {0};
    jm_status status = JM_OK;
    for (const wchar_t *path = paths; is_listed && status == JM_OK && *path != L'\0';
         path += wcslen(path) + 1) {
        status = add_device(path, &own);
    }
    free(paths);
    if (status == JM_OK && own.notices.count == 0 && !has_package(&own)) {
        status = jm_found_notice(&own, own.meters.count > 0 ? JM_NOTICE_UNMEASURED : JM_NOTICE_ABSENT,
                                 "no_emi", "CPU", "that takes Windows 11, outside a virtual machine",
                                 "Windows offers no energy meter for the CPU package");
    }
    status = status == JM_OK ? jm_found_move(&own, found) : status;
    jm_found_free(&own);
    return status;
}
