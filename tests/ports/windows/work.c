/* A command to measure:
 *   work load WATTS SECONDS    draws that on top of idle
 *   work echo WORD...          prints each word on a line
 *   work fail STATUS           says so on stderr, and exits with it
 *   work wait                  prints "waiting" and never ends */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>

#include "card.h"

static void load(double watts, double seconds) {
    struct card *card = card_open();
    const int64_t now_ns = jm_now_ns(), end_ns = now_ns + jm_nanoseconds(seconds);
    card->loads[card->count] = (struct load){now_ns, end_ns, watts};
    InterlockedIncrement(&card->count);
    jm_sleep_until(end_ns);
}

int main(int argc, char **argv) {
    _setmode(_fileno(stdout), _O_BINARY);
    if (argc == 4 && strcmp(argv[1], "load") == 0) {
        load(strtod(argv[2], NULL), strtod(argv[3], NULL));
    } else if (argc == 3 && strcmp(argv[1], "fail") == 0) {
        fputs("it went wrong\n", stderr);
        return (int)strtoul(argv[2], NULL, 0);
    } else if (argc == 2 && strcmp(argv[1], "wait") == 0) {
        puts("waiting");
        fflush(stdout);
        Sleep(INFINITE);
    } else {
        for (int i = 2; i < argc; i++) {
            puts(argv[i]);
        }
    }
    return 0;
}
