/* cfgmgr32.dll, as far as it lists energy meters: STAND_IN_METERS has a digit for each of emi_driver.c's. */
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

enum { PATH_LENGTH = sizeof "\\\\.\\emi0" };

__declspec(dllexport) DWORD
    CM_Get_Device_Interface_List_SizeW(ULONG *length, GUID *kind, wchar_t *device, ULONG flags);
__declspec(dllexport) DWORD
    CM_Get_Device_Interface_ListW(GUID *kind, wchar_t *device, wchar_t *list, ULONG length, ULONG flags);

static const char *meters_of(const GUID *kind) {
    const char *digits = getenv("STAND_IN_METERS");
    return digits != NULL && kind->Data1 == 0x45BD8344 ? digits : "";
}

DWORD CM_Get_Device_Interface_List_SizeW(ULONG *length, GUID *kind, wchar_t *device, ULONG flags) {
    (void)device;
    (void)flags;
    *length = (ULONG)strlen(meters_of(kind)) * PATH_LENGTH + 1;
    return 0;
}

DWORD CM_Get_Device_Interface_ListW(GUID *kind, wchar_t *device, wchar_t *list, ULONG length, ULONG flags) {
    (void)device;
    (void)flags;
    for (const char *digit = meters_of(kind); *digit != '\0' && length > PATH_LENGTH; digit++) {
        wcscpy(list, L"\\\\.\\emi0");
        list[PATH_LENGTH - 2] = (wchar_t)*digit;
        list += PATH_LENGTH;
        length -= PATH_LENGTH;
    }
    *list = L'\0';
    return 0;
}
