#include "server/assets.h"

#include <sodium.h>
#include <stdio.h>

#include "base/array.h"

#define POLICY_HEADER "Content-Security-Policy"
#define NOTHING_ELSE "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
#define HTML "text/html; charset=utf-8"

static const char *text_of(const char *name) {
    const struct asset *asset = server_assets;
    while (asset->name != NULL && strcmp(asset->name, name) != 0) {
        asset++;
    }
    return (const char *)asset->bytes;
}

void assets_set_policy(struct evhttp_request *request) {
    http_set_header(request, POLICY_HEADER,
                    NOTHING_ELSE "script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
                                 "require-trusted-types-for 'script'");
    http_set_header(request, "X-Content-Type-Options", "nosniff");
    http_set_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    http_set_header(request, "Referrer-Policy", "same-origin");
    http_set_header(request, "Cache-Control", "no-store");
}

void assets_send(struct evhttp_request *request, const char *name) {
    static const char *const types[][2] = {{".html", HTML},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const char *text = text_of(name);
    for (size_t i = 0; text != NULL && i < JM_COUNT_OF(types); i++) {
        if (strstr(name, types[i][0]) != NULL) {
            http_reply(request, HTTP_OK, types[i][1], text, strlen(text));
            return;
        }
    }
    http_refuse(request, HTTP_NOTFOUND, "there is no such file");
}

/* The page holds its own style, which the policy admits by its hash. */
static void admit_style(struct evhttp_request *request, const char *page) {
    const char *style = strstr(page, "<style>") + strlen("<style>");
    unsigned char hash[crypto_hash_sha256_BYTES];
    char encoded[2 * sizeof hash], policy[256];
    crypto_hash_sha256(hash, (const unsigned char *)style, (size_t)(strstr(style, "</style>") - style));
    sodium_bin2base64(encoded, sizeof encoded, hash, sizeof hash, sodium_base64_VARIANT_ORIGINAL);
    snprintf(policy, sizeof policy, NOTHING_ELSE "img-src data:; style-src 'sha256-%s'", encoded);
    evhttp_remove_header(evhttp_request_get_output_headers(request), POLICY_HEADER);
    http_set_header(request, POLICY_HEADER, policy);
}

void assets_send_sign_in(struct evhttp_request *request, int status, const char *complaint) {
    const char *page = text_of("sign-in.html");
    const char *gap = strstr(page, "<!--complaint-->");
    admit_style(request, page);
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%.*s%s%s", (int)(gap - page), page,
                        complaint, gap);
    http_reply_buffer(request, status, HTML);
}
