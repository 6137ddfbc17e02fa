#ifndef JM_BASE_ERROR_H
#define JM_BASE_ERROR_H

#include "joulemark.h"

/* To MinGW, "printf" is Microsoft's, which we do not use. */
#if defined __MINGW32__ && !defined __clang__
#define JM_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define JM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif

/* Sets the text of jm_last_error(), which may itself be an argument. */
void jm_set_error(const char *format, ...) JM_PRINTF(1, 2);

/* For `return jm_fail(JM_INVALID, "...")`. A macro, so that analysers see the status. */
#define jm_fail(status, ...) (jm_set_error(__VA_ARGS__), (status))
#define jm_fail_memory() jm_fail(JM_NO_MEMORY, "out of memory")

#endif
