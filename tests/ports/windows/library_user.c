/* library_user COMMAND: measures it through joulemark.dll, in a locale with decimal commas, and prints the
 * result. With no command, it estimates half a second of its own CPU time. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "joulemark.h"

static void check(jm_status status) {
    if (status != JM_OK) {
        fprintf(stderr, "%s\n", jm_last_error());
        exit(1);
    }
}

static DWORD own_cpu_ms(void) {
    FILETIME started, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &started, &ended, &kernel, &user);
    return (kernel.dwLowDateTime + user.dwLowDateTime) / 10000;
}

int main(int argc, char **argv) {
    jm_options *options = jm_options_new();
    jm_session *session = NULL;
    jm_result *result = NULL;
    jm_phase phase = 0;
    char *json = NULL;
    if (setlocale(LC_ALL, "German") == NULL) {
        return 2;
    }
    check(jm_options_set(options, "price_per_kwh", "0.25"));
    check(jm_options_set(options, "estimate", "fallback"));
    check(jm_session_open(options, &session));
    check(jm_phase_begin(session, "work", &phase));
    /* NOLINTNEXTLINE(cert-env33-c): the test names the work */
    if (argc > 1 && system(argv[1]) != 0) {
        return 3;
    }
    for (const DWORD start_ms = own_cpu_ms(); argc == 1 && own_cpu_ms() - start_ms < 500;) {
    }
    check(jm_phase_end(session, phase, 0));
    check(jm_session_close(session));
    check(jm_phase_result(session, phase, &result));
    check(jm_result_json(result, &json));
    puts(json);
    jm_text_free(json);
    jm_result_free(result);
    jm_session_free(session);
    jm_options_free(options);
    return 0;
}
