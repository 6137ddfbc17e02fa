#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { ERROR_SIZE = 1024 };
static _Thread_local char last_error[ERROR_SIZE];

void jm_set_error(const char *format, ...) {
    char text[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
}

const char *jm_last_error(void) {
    return last_error;
}

const char *jm_version(void) {
    return JOULEMARK_VERSION;
}
