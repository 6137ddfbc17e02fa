/* joulemark-manual FORMAT FILE: a step of the build. */
#include "manual/manual.h"

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*write)(FILE *out);
    } formats[] = {{"man", manual_write_man},
                   {"bash", manual_write_bash},
                   {"zsh", manual_write_zsh},
                   {"fish", manual_write_fish}};
    for (size_t i = 0; argc == 3 && i < JM_COUNT_OF(formats); i++) {
        if (strcmp(argv[1], formats[i].name) != 0) {
            continue;
        }
        FILE *out = fopen(argv[2], "w");
        if (out != NULL) {
            formats[i].write(out);
            const bool was_written = !ferror(out);
            if (fclose(out) == 0 && was_written) {
                return 0;
            }
        }
        perror(argv[2]);
        return CLI_EXIT_FAILURE;
    }
    fputs("usage: joulemark-manual man|bash|zsh|fish FILE\n", stderr);
    return CLI_EXIT_USAGE;
}
