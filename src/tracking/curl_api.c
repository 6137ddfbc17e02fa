#include "tracking/curl_api.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/array.h"

static struct jm_curl curl;
static bool is_loaded;

static bool bind_to(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

#define BIND(name) bind_to(library, "curl_" #name, (void *)&curl.name)

static void load(void) {
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"};
    void *library = NULL;
    for (size_t i = 0; library == NULL && i < JM_COUNT_OF(names); i++) {
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    }
    is_loaded = library != NULL && BIND(global_init) && BIND(easy_init) && BIND(easy_setopt) &&
                BIND(easy_perform) && BIND(easy_getinfo) && BIND(easy_strerror) && BIND(easy_cleanup) &&
                BIND(slist_append) && BIND(slist_free_all) && BIND(getdate) &&
                curl.global_init(JM_CURL_GLOBAL_DEFAULT) == 0;
}

const struct jm_curl *jm_curl_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded ? &curl : NULL;
}
