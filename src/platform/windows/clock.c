#include "platform/clock.h"

#include "platform/offset.h"
#include "platform/windows/win32.h"

#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

static const int64_t TICKS_FROM_1601_TO_1970 = INT64_C(116444736000000000);

/* Unlike Linux's clock, this one runs on while the machine sleeps. jm_suspended_ns() still tells of that. */
int64_t jm_now_ns(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * JM_S + count.QuadPart % rate.QuadPart * JM_S / rate.QuadPart;
}

static int64_t unix_ns(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return (jm_filetime_ticks(now) - TICKS_FROM_1601_TO_1970) * 100;
}

int64_t jm_unix_offset_ns(void) {
    return jm_offset_of(unix_ns);
}

int64_t jm_suspended_ns(void) {
    ULONGLONG awake = 0;
    QueryUnbiasedInterruptTime(&awake);
    return (int64_t)GetTickCount64() * JM_MS - (int64_t)awake * 100;
}

/* Not timeBeginPeriod(), which makes the whole machine draw more. */
HANDLE jm_timer_new(void) {
    const HANDLE fine =
        CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    return fine != NULL ? fine : CreateWaitableTimerExW(NULL, NULL, 0, TIMER_ALL_ACCESS);
}

void jm_timer_set(HANDLE timer, int64_t after_ns) {
    /* A negative time counts from now. */
    SetWaitableTimer(timer, &(LARGE_INTEGER){.QuadPart = -(after_ns / 100) - 1}, 0, NULL, NULL, FALSE);
}

void jm_sleep_until(int64_t instant_ns) {
    const HANDLE timer = jm_timer_new();
    for (int64_t left_ns = 0; (left_ns = instant_ns - jm_now_ns()) > 0;) {
        if (timer == NULL) {
            Sleep(1);
        } else {
            jm_timer_set(timer, left_ns);
            WaitForSingleObject(timer, INFINITE);
        }
    }
    if (timer != NULL) {
        CloseHandle(timer);
    }
}
