/* Debian's libjansson.a is not built for shared libraries. Its one offending reference is to stdin, in
 * json_loadf(), which we never call; the link of libjoulemark.so points it here. */
#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker picks the name */
__attribute__((visibility("hidden"))) FILE *__wrap_stdin;
