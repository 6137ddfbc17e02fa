/* From a request to what answers it. Nothing but the sign-in form is given before the asker is known. */
#include "base/text.h"
#include "platform/clock.h"
#include "server/access.h"
#include "server/answers.h"
#include "server/assets.h"
#include "session/json.h"

#define API "/api/v1"
#define ASSETS "/assets/"

/* In a path, * stands for a run's id. */
static const char *const PAGES[] = {"/", "/history", "/compare", "/runs/*", "/sign-in"};

static const struct route {
    const char *path;
    jm_status (*answer)(struct call *call);
    enum lane_kind lane;
} ROUTES[] = {
    {API "/projects", answer_projects, LANE_READS},
    {API "/project", answer_project, LANE_READS},
    {API "/names", answer_names, LANE_READS},
    {API "/runs", answer_runs, LANE_READS},
    {API "/runs/*", answer_run, LANE_READS},
    {API "/compare", answer_compare, LANE_READS},
    {API "/runs.csv", answer_runs_csv, LANE_EXPORTS},
    {API "/report.pdf", answer_project_pdf, LANE_EXPORTS},
    {API "/runs/*/phases.csv", answer_phases_csv, LANE_EXPORTS},
    {API "/runs/*/steps.csv", answer_steps_csv, LANE_EXPORTS},
    {API "/runs/*/report.pdf", answer_run_pdf, LANE_EXPORTS},
};

static bool matches(const char *pattern, const char *path) {
    const size_t start = strcspn(pattern, "*");
    if (pattern[start] == '\0' || strncmp(pattern, path, start) != 0) {
        return strcmp(pattern, path) == 0;
    }
    const size_t id_length = strspn(path + start, "0123456789abcdef");
    return id_length > 0 && id_length < JM_RUN_ID_SIZE &&
           strcmp(pattern + start + 1, path + start + id_length) == 0;
}

static bool is_a_page(const char *path) {
    for (size_t i = 0; i < JM_COUNT_OF(PAGES); i++) {
        if (matches(PAGES[i], path)) {
            return true;
        }
    }
    return false;
}

static const char *query_of(struct evhttp_request *request) {
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    return query != NULL ? query : "";
}

static void ask_to_wait(struct evhttp_request *request, int seconds) {
    char text[16];
    snprintf(text, sizeof text, "%d", seconds);
    http_set_header(request, "Retry-After", text);
}

static void hand_over(struct lane *lane, struct call *call) {
    if (!lane_offer(lane, call)) {
        ask_to_wait(call->request, 1);
        http_refuse(call->request, HTTP_SERVUNAVAIL, "the server has too much work waiting: try again soon");
        call_free(call);
    }
}

/* Ahead of the parser, which would first build all that it is given. */
static bool is_too_deep(struct evbuffer *body) {
    const unsigned char *text = evbuffer_pullup(body, -1);
    const size_t length = text != NULL ? evbuffer_get_length(body) : 0;
    bool is_quoted = false;
    int depth = 0;
    for (size_t i = 0; i < length && depth <= JM_DEEPEST_RUN; i++) {
        if (text[i] == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            i += text[i] == '\\';
        } else {
            depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
        }
    }
    return depth > JM_DEEPEST_RUN;
}

static void take_upload(struct server *server, struct evhttp_request *request, const char *owner) {
    const int wait_s = pace_take(&server->pace, owner, jm_now_ns());
    if (wait_s > 0) {
        ask_to_wait(request, wait_s);
        http_refuse(request, HTTP_TOO_MANY, "the limit of %zu uploads a minute is reached: try again in %d s",
                    server->pace.per_minute, wait_s);
        return;
    }
    if (is_too_deep(evhttp_request_get_input_buffer(request))) {
        http_refuse(request, HTTP_BADREQUEST, "the body is nested too deeply: a run has at most %d levels",
                    JM_DEEPEST_RUN);
        return;
    }
    json_t *run = http_json_body(request);
    if (run == NULL) {
        return;
    }
    struct call *call = NULL;
    if (jm_run_check(run) != JM_OK) {
        http_refuse(request, HTTP_BADREQUEST, "%s", jm_last_error());
    } else if ((call = call_new(request, owner, answer_upload)) == NULL) {
        http_reply_json(request, HTTP_INTERNAL, NULL);
    } else {
        call->body_bytes = evbuffer_get_length(evhttp_request_get_input_buffer(request));
        call->body = run;
        hand_over(&server->lanes[LANE_UPLOADS], call);
        return;
    }
    json_decref(run);
}

static void follow(struct server *server, struct evhttp_request *request, const char *owner,
                   const struct route *route) {
    struct call *call = call_new(request, owner, route->answer);
    if (call == NULL) {
        http_reply_json(request, HTTP_INTERNAL, NULL);
        return;
    }
    const char *star = strchr(route->path, '*');
    if (star != NULL) {
        jm_copy_text(call->run_id, sizeof call->run_id, http_path(request) + (star - route->path));
    }
    /* A NUL would cut a name short, and so name another. */
    if (strstr(query_of(request), "%00") != NULL ||
        evhttp_parse_query_str(query_of(request), &call->query) != 0) {
        http_refuse(request, HTTP_BADREQUEST, "the query must be NAME=VALUE pairs joined by &, with no NUL");
        call_free(call);
        return;
    }
    hand_over(&server->lanes[route->lane], call);
}

static void tell_identity(const struct server *server, struct evhttp_request *request,
                          const struct key_holder *holder) {
    http_reply_json(request, HTTP_OK,
                    json_pack("{so so s{si si sI}}",                                                  //
                              "owner", jm_json_text_or_null(holder->owner[0] ? holder->owner : NULL), //
                              "key_id", jm_json_text_or_null(holder->id[0] ? holder->id : NULL),      //
                              "limits", "upload_bytes", JM_LARGEST_UPLOAD, "upload_depth", JM_DEEPEST_RUN,
                              "uploads_per_minute", (json_int_t)server->pace.per_minute));
}

static void read_for(struct server *server, struct evhttp_request *request, const struct key_holder *holder) {
    const char *path = http_path(request);
    for (size_t i = 0; i < JM_COUNT_OF(ROUTES); i++) {
        if (matches(ROUTES[i].path, path)) {
            follow(server, request, holder->owner, &ROUTES[i]);
            return;
        }
    }
    if (strcmp(path, API "/me") == 0) {
        tell_identity(server, request, holder);
    } else if (strcmp(path, "/sign-in") == 0) {
        assets_send_sign_in(request, HTTP_OK, "");
    } else if (is_a_page(path)) {
        assets_send(request, "index.html");
    } else if (jm_starts_with(path, ASSETS)) {
        assets_send(request, path + strlen(ASSETS));
    } else {
        http_refuse(request, HTTP_NOTFOUND, "there is nothing at '%.100s'; the page is at /", path);
    }
}

/* The form stands in for the page that was asked for and posts to it, so a link survives signing in. */
static void sign_in(struct server *server, struct evhttp_request *request) {
    const char *path = http_path(request), *query = query_of(request);
    json_t *target = json_sprintf("%s%s%s", strcmp(path, "/sign-in") == 0 ? "/" : path,
                                  query[0] != '\0' ? "?" : "", query);
    access_sign_in(server, request, target != NULL ? json_string_value(target) : "/");
    json_decref(target);
}

static void admit(struct server *server, struct evhttp_request *request, bool is_page, bool is_upload) {
    const enum evhttp_cmd_type method = evhttp_request_get_command(request);
    struct key_holder holder;
    const enum proof proof = access_identify(server, request, &holder);
    if (proof < (is_upload ? PROOF_KEY : PROOF_LOOPBACK)) {
        access_refuse(request, proof, is_page);
    } else if (is_upload) {
        take_upload(server, request, holder.owner);
    } else if (method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD) {
        read_for(server, request, &holder);
    } else {
        http_set_header(request, "Allow", "GET, HEAD");
        http_refuse(request, HTTP_BADMETHOD, "use GET here, or POST " API "/runs to upload a run");
    }
}

void server_handle(struct evhttp_request *request, void *context) {
    const char *path = http_path(request);
    const bool is_post = evhttp_request_get_command(request) == EVHTTP_REQ_POST;
    const bool is_page = is_a_page(path);
    assets_set_policy(request);
    if (access_is_cross_site(request, is_page)) {
        http_refuse(request, HTTP_REFUSED, "another site's page may not use this server: open it directly");
    } else if (is_post && is_page) {
        sign_in(context, request);
    } else if (is_post && strcmp(path, "/sign-out") == 0) {
        access_sign_out(context, request);
    } else {
        admit(context, request, is_page, is_post && strcmp(path, API "/runs") == 0);
    }
}
