#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* One row of the table. The format gives work, measured, comparison and target, with tabs between them. */
JM_PRINTF(2, 3) static inline void report(bool is_met, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\t%s\n", is_met ? "ok" : "MISS");
    fflush(stdout);
}

#endif
