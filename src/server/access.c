#include "server/access.h"

#include <event2/http_struct.h>

#include "base/text.h"
#include "server/assets.h"

enum { HTTP_SEE_OTHER = 303, LONGEST_FORM = 512 };

struct cookie_name {
    char text[24];
};

/* With the port in it, two servers on one host keep their sessions apart. */
static struct cookie_name cookie_name(const struct server *server) {
    struct cookie_name name;
    snprintf(name.text, sizeof name.text, "joulemark_%s=", strrchr(http_url(server->http), ':') + 1);
    return name;
}

static struct session *session_of(const struct server *server, struct evhttp_request *request) {
    const struct cookie_name name = cookie_name(server);
    const char *cookies = http_header(request, "Cookie");
    const char *cookie = cookies != NULL ? strstr(cookies, name.text) : NULL;
    char token[SESSION_TOKEN_LENGTH + 1] = "";
    if (cookie != NULL) {
        jm_copy_text(token, sizeof token, cookie + strlen(name.text));
    }
    return sessions_find(&server->sessions, token);
}

/* A proxy connects from loopback on anyone's behalf. Most say so in a header or pass the public Host on, and
 * nginx, which does neither unless told to, has long spoken HTTP/1.0 to its back ends. */
static bool came_through_proxy(struct evhttp_request *request) {
    static const char *const signs[] = {"Forwarded", "X-Forwarded-", "X-Real-IP", "Via"};
    const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;
    for (; header != NULL; header = header->next.tqe_next) {
        for (size_t i = 0; i < JM_COUNT_OF(signs); i++) {
            if (jm_starts_with_ignoring_case(header->key, signs[i])) {
                return true;
            }
        }
    }
    return request->major == 1 && request->minor == 0;
}

static bool needs_no_key(const struct server *server, struct evhttp_request *request) {
    return !server->requires_key && http_is_on_loopback(server->http) && http_is_from_loopback(request) &&
           !http_has_foreign_host(server->http, request) && !came_through_proxy(request);
}

static enum proof proof_of_key(const char *key, struct key_holder *holder) {
    const enum key_outcome outcome = keys_check(key, holder);
    return outcome == KEY_FOUND ? PROOF_KEY : outcome == KEY_FAILED ? PROOF_UNREADABLE : PROOF_WRONG_KEY;
}

enum proof access_identify(const struct server *server, struct evhttp_request *request,
                           struct key_holder *holder) {
    const char *key = http_bearer(request);
    if (key != NULL) {
        return proof_of_key(key, holder);
    }
    const struct session *session = session_of(server, request);
    const enum key_outcome outcome = session != NULL ? keys_find(session->key_id, holder) : KEY_UNKNOWN;
    if (outcome != KEY_UNKNOWN) {
        return outcome == KEY_FOUND ? PROOF_COOKIE : PROOF_UNREADABLE;
    }
    *holder = (struct key_holder){.owner = JM_LOCAL_OWNER};
    return needs_no_key(server, request) ? PROOF_LOOPBACK : PROOF_NONE;
}

bool access_is_cross_site(struct evhttp_request *request, bool is_page) {
    /* Browsers send this to https and to loopback, and it holds whatever a proxy does to Host. */
    const char *site = http_header(request, "Sec-Fetch-Site");
    if (site == NULL) {
        return http_has_foreign_origin(request);
    }
    const bool is_link = is_page && evhttp_request_get_command(request) == EVHTTP_REQ_GET;
    return !is_link && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
}

void access_refuse(struct evhttp_request *request, enum proof proof, bool is_page) {
    if (proof == PROOF_UNREADABLE) {
        cli_say("%s", jm_last_error());
        http_refuse(request, HTTP_SERVUNAVAIL, "the server cannot read its keys; its log says why");
        return;
    }
    http_set_header(request, "WWW-Authenticate", "Bearer realm=\"joulemark\"");
    if (is_page) {
        assets_send_sign_in(request, HTTP_UNAUTHORIZED,
                            proof == PROOF_WRONG_KEY ? "That key is unknown, or was revoked." : "");
    } else if (proof == PROOF_WRONG_KEY) {
        http_refuse(request, HTTP_UNAUTHORIZED, "the key is unknown or was revoked");
    } else {
        http_refuse(request, HTTP_UNAUTHORIZED,
                    "this needs a key, as Authorization: Bearer KEY; make one on the server with: "
                    "joulemark keys add OWNER");
    }
}

static void set_cookie_and_go(const struct server *server, struct evhttp_request *request, const char *token,
                              const char *target) {
    const char *origin = http_header(request, "Origin");
    char cookie[192];
    snprintf(cookie, sizeof cookie, "%s%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Lax%s",
             cookie_name(server).text, token, token[0] != '\0' ? SESSION_LIFE_S : 0,
             origin != NULL && jm_starts_with(origin, "https:") ? "; Secure" : "");
    http_set_header(request, "Set-Cookie", cookie);
    http_set_header(request, "Location", target);
    http_reply_buffer(request, HTTP_SEE_OTHER, "text/plain");
}

static enum proof check_form(struct evhttp_request *request, struct key_holder *holder) {
    char form[LONGEST_FORM] = "", key[LONGEST_FORM] = "";
    struct evkeyvalq fields;
    evbuffer_copyout(evhttp_request_get_input_buffer(request), form, sizeof form - 1);
    if (evhttp_parse_query_str(form, &fields) == 0 && evhttp_find_header(&fields, "key") != NULL) {
        jm_copy_text(key, sizeof key, evhttp_find_header(&fields, "key"));
    }
    evhttp_clear_headers(&fields);
    return proof_of_key(jm_trim(key), holder);
}

void access_sign_in(struct server *server, struct evhttp_request *request, const char *target) {
    struct key_holder holder;
    const enum proof proof = check_form(request, &holder);
    if (proof != PROOF_KEY) {
        access_refuse(request, proof, true);
        return;
    }
    const struct session *session = sessions_begin(&server->sessions, holder.id);
    if (session == NULL) {
        http_reply_json(request, HTTP_INTERNAL, NULL);
        return;
    }
    set_cookie_and_go(server, request, session->token, target);
}

void access_sign_out(struct server *server, struct evhttp_request *request) {
    struct session *session = session_of(server, request);
    if (session != NULL) {
        sessions_end(&server->sessions, session);
    }
    set_cookie_and_go(server, request, "", "/");
}
