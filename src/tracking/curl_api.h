/* The part of libcurl's stable ABI that uploads use. It is loaded on first use, so that neither building nor
 * measuring needs it. */
#ifndef JM_TRACKING_CURL_API_H
#define JM_TRACKING_CURL_API_H

#include <time.h>

enum jm_curl_option {
    JM_CURL_FOLLOWLOCATION = 52,
    JM_CURL_SSL_VERIFYPEER = 64,
    JM_CURL_HTTPGET = 80,
    JM_CURL_SSL_VERIFYHOST = 81,
    JM_CURL_NOSIGNAL = 99,
    JM_CURL_TIMEOUT_MS = 155,
    JM_CURL_CONNECTTIMEOUT_MS = 156,
    JM_CURL_QUICK_EXIT = 322,
    JM_CURL_WRITEDATA = 10001,
    JM_CURL_URL = 10002,
    JM_CURL_PROXY = 10004,
    JM_CURL_ERRORBUFFER = 10010,
    JM_CURL_POSTFIELDS = 10015,
    JM_CURL_USERAGENT = 10018,
    JM_CURL_HTTPHEADER = 10023,
    JM_CURL_HEADERDATA = 10029,
    JM_CURL_CAINFO = 10065,
    JM_CURL_WRITEFUNCTION = 20011,
    JM_CURL_HEADERFUNCTION = 20079
};

enum {
    JM_CURL_GLOBAL_DEFAULT = 3,
    JM_CURL_ERROR_SIZE = 256,
    JM_CURL_RESPONSE_CODE = 0x200002,
    JM_CURL_SSL_CONNECT_ERROR = 35,
    JM_CURL_PEER_FAILED_VERIFICATION = 60
};

struct jm_curl {
    int (*global_init)(long flags);
    void *(*easy_init)(void);
    int (*easy_setopt)(void *easy, enum jm_curl_option option, ...);
    int (*easy_perform)(void *easy);
    int (*easy_getinfo)(void *easy, int info, ...);
    const char *(*easy_strerror)(int code);
    void (*easy_cleanup)(void *easy);
    void *(*slist_append)(void *list, const char *text);
    void (*slist_free_all)(void *list);
    time_t (*getdate)(const char *text, const time_t *unused);
};

/* NULL if it cannot be loaded. */
const struct jm_curl *jm_curl_load(void);

#endif
