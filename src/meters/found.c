#include "meters/found.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

jm_status jm_found_add(struct jm_found *found, struct jm_meter *meter) {
    /* Drivers may answer with any bytes, and these end up in JSON and in one-line messages. */
    jm_make_printable(meter->info.id);
    jm_make_printable(meter->info.name);
    jm_make_printable(meter->info.driver);
    jm_make_printable(meter->info.note);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    if (!jm_array_push(&found->meters, meter)) {
        meter->ops->close(meter);
        return jm_fail_memory();
    }
    return JM_OK;
}

jm_status jm_found_notice(struct jm_found *found, enum jm_notice_weight weight, const char *code,
                          const char *subject, const char *cure, const char *format, ...) {
    struct jm_notice notice = {.weight = weight};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.reason, sizeof notice.reason, format, arguments);
    va_end(arguments);
    jm_copy_text(notice.code, sizeof notice.code, code);
    jm_copy_text(notice.subject, sizeof notice.subject, subject);
    jm_copy_text(notice.cure, sizeof notice.cure, cure);
    jm_make_printable(notice.subject);
    jm_make_printable(notice.reason);
    jm_make_printable(notice.cure);
    return jm_array_push(&found->notices, notice) ? JM_OK : jm_fail_memory();
}

jm_status jm_found_move(struct jm_found *from, struct jm_found *to) {
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < from->meters.count; i++) {
        status = jm_found_add(to, from->meters.at[i]);
        from->meters.at[i] = NULL;
    }
    for (size_t i = 0; status == JM_OK && i < from->notices.count; i++) {
        status = jm_array_push(&to->notices, from->notices.at[i]) ? JM_OK : jm_fail_memory();
    }
    jm_found_free(from);
    return status;
}

enum jm_read jm_meter_failed(struct jm_meter *meter, const char *why) {
    jm_copy_text(meter->failure, sizeof meter->failure, why);
    jm_make_printable(meter->failure);
    return JM_READ_FAILED;
}

void jm_found_free(struct jm_found *found) {
    for (size_t i = 0; i < found->meters.count; i++) {
        struct jm_meter *meter = found->meters.at[i];
        if (meter != NULL) {
            meter->ops->close(meter);
        }
    }
    jm_array_free(&found->meters);
    jm_array_free(&found->notices);
    found->census = (struct jm_gpu_census){0};
}
