/* A driver for Wine's kernel. Its devices, \\.\emi0 and on, answer the Energy Meter Interface's requests, and
 * each channel draws a constant power. */
#include <ddk/wdm.h>

enum {
    GET_VERSION = 0x224000,
    GET_METADATA_SIZE = 0x224004,
    GET_METADATA = 0x224008,
    GET_MEASUREMENT = 0x22400C
};

static const struct meter {
    USHORT version;
    struct channel {
        const char *name;
        ULONGLONG watts;
    } channels[5];
} METERS[] = {
    {2,
     {{"RAPL_Package0_PP0", 30},
      {"RAPL_Package0_PKG", 45},
      {"RAPL_Package0_DRAM", 6},
      {"RAPL_Package0_PP1", 3}}},
    {2, {{"RAPL_Package0_Core0_CORE", 9}}},
    {2, {{"RAPL_Package1_PKG", 45}}}, /* a second die that shows the first one's counter */
    {2, {{"RAPL_Package1_PKG", 70}}}, /* a second socket */
    {1, {{"Display", 4}}},
    {3, {{"RAPL_Package1_PKG", 70}}}, /* a version to come */
};

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *registry);

static UCHAR *put(UCHAR *to, ULONGLONG value, int bytes) {
    for (int i = 0; i < bytes; i++, value >>= 8) {
        *to++ = (UCHAR)value;
    }
    return to;
}

static UCHAR *put_name(UCHAR *to, const char *name) {
    const size_t count = strlen(name) + 1;
    to = put(to, 2 * count, 2);
    for (size_t i = 0; i < count; i++) {
        to = put(to, (UCHAR)name[i], 2);
    }
    return to;
}

static UCHAR *put_metadata(UCHAR *to, const struct meter *meter) {
    enum { UNIT = 4, MAKER_MODEL_REVISION = 66 };
    if (meter->version == 1) {
        return put_name(put(to, 0, UNIT + MAKER_MODEL_REVISION), meter->channels[0].name);
    }
    UCHAR *count = put(to, 0, MAKER_MODEL_REVISION);
    to = put(count, 0, 2);
    for (const struct channel *channel = meter->channels; channel->name != NULL; channel++, ++*count) {
        to = put_name(put(to, 0, UNIT), channel->name);
    }
    return to;
}

/* As if the machine had been on for a minute more. */
static UCHAR *put_measurement(UCHAR *to, const struct meter *meter) {
    LARGE_INTEGER rate;
    const LONGLONG ticks = KeQueryPerformanceCounter(&rate).QuadPart;
    const ULONGLONG ms = (ULONGLONG)(ticks / (rate.QuadPart / 1000)) + 60000;
    for (const struct channel *channel = meter->channels; channel->name != NULL; channel++) {
        to = put(put(to, channel->watts * ms * 10000000 / 36, 8), ms * 10000, 8);
    }
    return to;
}

static NTSTATUS NTAPI answer(DEVICE_OBJECT *device, IRP *request) {
    const IO_STACK_LOCATION *asked = IoGetCurrentIrpStackLocation(request);
    const struct meter *meter = &METERS[*(size_t *)device->DeviceExtension];
    const ULONG code =
        asked->MajorFunction == IRP_MJ_DEVICE_CONTROL ? asked->Parameters.DeviceIoControl.IoControlCode : 0;
    UCHAR bytes[512], *end = bytes;
    if (code == GET_VERSION) {
        end = put(bytes, meter->version, 2);
    } else if (code == GET_METADATA_SIZE) {
        end = put(bytes, (ULONGLONG)(put_metadata(bytes, meter) - bytes), 4);
    } else if (code == GET_METADATA) {
        end = put_metadata(bytes, meter);
    } else if (code == GET_MEASUREMENT) {
        end = put_measurement(bytes, meter);
    }
    const size_t length = (size_t)(end - bytes);
    const BOOLEAN fits = length == 0 || length <= asked->Parameters.DeviceIoControl.OutputBufferLength;
    const NTSTATUS status = fits ? STATUS_SUCCESS : STATUS_BUFFER_TOO_SMALL;
    request->IoStatus.Status = status;
    request->IoStatus.Information = fits ? length : 0;
    memcpy(request->AssociatedIrp.SystemBuffer, bytes, request->IoStatus.Information);
    IoCompleteRequest(request, IO_NO_INCREMENT);
    return status;
}

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *registry) {
    (void)registry;
    driver->MajorFunction[IRP_MJ_CREATE] = driver->MajorFunction[IRP_MJ_CLOSE] =
        driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = answer;
    for (size_t i = 0; i < sizeof METERS / sizeof *METERS; i++) {
        WCHAR own[] = L"\\Device\\emi0", shown[] = L"\\DosDevices\\emi0";
        own[sizeof own / 2 - 2] = shown[sizeof shown / 2 - 2] = (WCHAR)(L'0' + i);
        UNICODE_STRING name, link;
        DEVICE_OBJECT *device = NULL;
        RtlInitUnicodeString(&name, own);
        RtlInitUnicodeString(&link, shown);
        const NTSTATUS status =
            IoCreateDevice(driver, sizeof i, &name, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
        if (!NT_SUCCESS(status)) {
            return status;
        }
        *(size_t *)device->DeviceExtension = i;
        IoCreateSymbolicLink(&link, &name);
    }
    return STATUS_SUCCESS;
}
