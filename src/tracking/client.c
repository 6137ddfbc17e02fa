#include "tracking/client.h"

#include "base/text.h"
#include "report/fields.h"
#include "session/json.h"
#include "tracking/curl_api.h"
#include "tracking/run.h"

#define CONNECT_TIMEOUT_MS 3000L
#define SHORTEST_WAIT_S 1.0
#define LONGEST_WAIT_S 86400.0

struct reply {
    long status;
    double wait_s;
    char body[4096]; /* its start */
    size_t length;
    char error[JM_CURL_ERROR_SIZE];
};

static size_t take_body(const char *bytes, size_t one, size_t count, void *context) {
    struct reply *reply = context;
    const size_t room = sizeof reply->body - reply->length, kept = count < room ? count : room;
    memcpy(reply->body + reply->length, bytes, kept);
    reply->length += kept;
    return one * count;
}

/* Retry-After is seconds or a date. */
static size_t take_header(const char *bytes, size_t one, size_t count, void *context) {
    static const char name[] = "retry-after:";
    struct reply *reply = context;
    char line[96] = "";
    memcpy(line, bytes, count < sizeof line ? count : 0);
    if (jm_starts_with_ignoring_case(line, name)) {
        const char *value = jm_trim(line + strlen(name));
        if (!jm_parse_number(value, &reply->wait_s)) {
            reply->wait_s = difftime(jm_curl_load()->getdate(value, NULL), time(NULL));
        }
    }
    return one * count;
}

static const char *own_authorities(void) {
    static const char *const names[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < JM_COUNT_OF(names); i++) {
        const char *path = getenv(names[i]);
        if (path != NULL && *path != '\0') {
            return path;
        }
    }
    return NULL;
}

static bool add_header(struct jm_client *client, const struct jm_curl *curl, const char *line) {
    void *longer = curl->slist_append(client->headers, line);
    client->headers = longer != NULL ? longer : client->headers;
    return longer != NULL;
}

static bool start(struct jm_client *client, const struct jm_curl *curl) {
    const struct jm_login *login = client->login;
    char authorization[sizeof login->key + 32];
    jm_format_text(authorization, sizeof authorization, "Authorization: Bearer %s", login->key);
    void *easy = client->easy = curl->easy_init();
    if (easy == NULL || !add_header(client, curl, "Content-Type: application/json") ||
        !add_header(client, curl, "Expect:") ||
        (login->key[0] != '\0' && !add_header(client, curl, authorization))) {
        jm_client_close(client);
        return false;
    }
    curl->easy_setopt(easy, JM_CURL_HTTPHEADER, client->headers);
    curl->easy_setopt(easy, JM_CURL_USERAGENT, "joulemark/" JOULEMARK_VERSION);
    curl->easy_setopt(easy, JM_CURL_FOLLOWLOCATION, 0L);
    curl->easy_setopt(easy, JM_CURL_SSL_VERIFYPEER, 1L);
    curl->easy_setopt(easy, JM_CURL_SSL_VERIFYHOST, 2L);
    curl->easy_setopt(easy, JM_CURL_NOSIGNAL, 1L);
    /* A name server that does not answer is not waited for after the time-out. */
    curl->easy_setopt(easy, JM_CURL_QUICK_EXIT, 1L);
    curl->easy_setopt(easy, JM_CURL_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl->easy_setopt(easy, JM_CURL_TIMEOUT_MS, client->timeout_ms);
    curl->easy_setopt(easy, JM_CURL_WRITEFUNCTION, take_body);
    curl->easy_setopt(easy, JM_CURL_HEADERFUNCTION, take_header);
    if (own_authorities() != NULL) {
        curl->easy_setopt(easy, JM_CURL_CAINFO, own_authorities());
    }
    /* A proxy could read the key of a plain request, and cannot reach our loopback. */
    if (!jm_login_is_encrypted(login) || jm_login_is_loopback(login)) {
        curl->easy_setopt(easy, JM_CURL_PROXY, "");
    }
    return true;
}

#define conclude(answer, verdict, ...)                                                                       \
    ((answer)->outcome = (verdict), jm_format_text((answer)->reason, sizeof(answer)->reason, __VA_ARGS__),   \
     (void)jm_make_printable((answer)->reason))

static const char *cure_for(int code) {
    switch (code) {
    case JM_CURL_PEER_FAILED_VERIFICATION:
        return "; if your team has its own certificate authority, name its file in SSL_CERT_FILE";
    case JM_CURL_SSL_CONNECT_ERROR:
        return "; without a proxy in front, joulemark serve speaks http:// only";
    default:
        return "";
    }
}

/* False, with the answer concluded, if no reply came. A NULL body makes it a GET. */
static bool exchange(struct jm_client *client, const char *route, const char *body, struct reply *reply,
                     struct jm_answer *answer) {
    const struct jm_curl *curl = jm_curl_load();
    if (curl == NULL || (client->easy == NULL && !start(client, curl))) {
        conclude(answer, JM_FAILED, "%s",
                 curl == NULL ? "libcurl cannot be loaded: install libcurl4" : "out of memory");
        return false;
    }
    char url[sizeof client->login->url + 32];
    jm_format_text(url, sizeof url, "%s%s", client->login->url, route);
    curl->easy_setopt(client->easy, JM_CURL_URL, url);
    curl->easy_setopt(client->easy, JM_CURL_WRITEDATA, reply);
    curl->easy_setopt(client->easy, JM_CURL_HEADERDATA, reply);
    curl->easy_setopt(client->easy, JM_CURL_ERRORBUFFER, reply->error);
    if (body != NULL) {
        curl->easy_setopt(client->easy, JM_CURL_POSTFIELDS, body);
    } else {
        curl->easy_setopt(client->easy, JM_CURL_HTTPGET, 1L);
    }
    const int code = curl->easy_perform(client->easy);
    curl->easy_setopt(client->easy, JM_CURL_ERRORBUFFER, NULL);
    curl->easy_getinfo(client->easy, JM_CURL_RESPONSE_CODE, &reply->status);
    /* A server may refuse before it has read the whole request, and hang up. */
    if (code == 0 || reply->status >= 400) {
        return true;
    }
    conclude(answer, JM_FAILED, "%s%s", reply->error[0] != '\0' ? reply->error : curl->easy_strerror(code),
             cure_for(code));
    return false;
}

static void judge_refusal(const struct jm_client *client, const struct reply *reply, const char *sentence,
                          struct jm_answer *answer) {
    const long status = reply->status;
    char said[300];
    jm_format_text(said, sizeof said, "HTTP %ld%s%s", status, *sentence != '\0' ? ", " : "", sentence);
    if (status == 401 && client->login->key[0] == '\0') {
        conclude(
            answer, JM_WRONG_KEY,
            "it needs a key, and none is stored for this address (HTTP 401); give one to joulemark login, "
            "or in JOULEMARK_API_KEY");
    } else if (status == 401 || status == 403) {
        conclude(
            answer, JM_WRONG_KEY,
            "it does not accept the key (%s); give a valid one to joulemark login, or in JOULEMARK_API_KEY",
            said);
    } else if (status == 429) {
        answer->wait_s = fmin(fmax(reply->wait_s, SHORTEST_WAIT_S), LONGEST_WAIT_S);
        conclude(answer, JM_TOO_SOON, "it asks for a pause (%s)", said);
    } else if (status == 400 || status == 409 || status == 413 || status == 415 || status == 422) {
        conclude(answer, JM_REFUSED, "%s", said);
    } else if (status / 100 == 3) {
        conclude(answer, JM_FAILED,
                 "it answers with a redirect (%s), which is never followed; log in to the final address",
                 said);
    } else if (status / 100 == 2 || status == 404 || status == 405) {
        conclude(answer, JM_FAILED, "it does not answer as a joulemark server does (%s); check the address",
                 said);
    } else {
        conclude(answer, JM_FAILED, "it answers %s", said);
    }
}

/* A sign-in page answers 200 too, so only a reply of our protocol counts. */
static void request(struct jm_client *client, const char *route, const char *body, const char *id,
                    struct jm_answer *answer) {
    struct reply reply = {0};
    *answer = (struct jm_answer){.outcome = JM_ACCEPTED};
    if (!exchange(client, route, body, &reply, answer)) {
        return;
    }
    json_t *said = json_loadb(reply.body, reply.length, 0, NULL);
    const bool is_ours =
        json_is_object(said) && json_object_get(said, "error") == NULL &&
        (id == NULL || json_object_get(said, "id") == NULL || report_text_is(said, "id", id));
    if (reply.status == 201 || (reply.status == 200 && is_ours)) {
        jm_copy_text(answer->owner, sizeof answer->owner, report_text(said, "owner"));
    } else {
        judge_refusal(client, &reply, report_text(said, "error"), answer);
    }
    json_decref(said);
}

void jm_client_check_key(struct jm_client *client, struct jm_answer *answer) {
    request(client, "/api/v1/me", NULL, NULL, answer);
}

void jm_client_upload(struct jm_client *client, const json_t *run, struct jm_answer *answer) {
    jm_text body = {0};
    if (!jm_text_add_json(&body, json_incref((json_t *)run))) {
        conclude(answer, JM_FAILED, "out of memory");
    } else if (body.count > JM_LARGEST_UPLOAD) {
        conclude(answer, JM_REFUSED, "it is over the limit of %d MiB; use fewer names for phases",
                 JM_LARGEST_UPLOAD >> 20);
    } else {
        request(client, "/api/v1/runs", body.at, report_text(run, "id"), answer);
    }
    jm_array_free(&body);
}

void jm_client_close(struct jm_client *client) {
    if (client->easy != NULL) {
        jm_curl_load()->easy_cleanup(client->easy);
        jm_curl_load()->slist_free_all(client->headers);
    }
    client->easy = client->headers = NULL;
}
