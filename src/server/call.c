#include "server/call.h"

#include "base/text.h"
#include "session/json.h"

struct call *call_new(struct evhttp_request *request, const char *owner, jm_status (*answer)(struct call *)) {
    struct call *call = calloc(1, sizeof *call);
    if (call != NULL) {
        *call =
            (struct call){.task.run = call_reply, .request = request, .answer = answer, .status = HTTP_OK};
        call->query.tqh_last = &call->query.tqh_first;
        jm_copy_text(call->owner, sizeof call->owner, owner);
    }
    return call;
}

void call_free(struct call *call) {
    evhttp_clear_headers(&call->query);
    json_decref(call->body);
    json_decref(call->json);
    free(call->file.text);
    free(call);
}

const char *call_value(const struct call *call, const char *key) {
    return evhttp_find_header(&call->query, key);
}

jm_status call_give_json(struct call *call, json_t *value) {
    call->json = value;
    return value != NULL ? JM_OK : jm_fail_memory();
}

jm_status call_begin_file(struct call *call, const char *type, const char *stem, const char *ending) {
    call->file_type = type;
    jm_format_text(call->file_name, sizeof call->file_name, "%s%s", stem, ending);
    return cli_draft_open(&call->file) ? JM_OK : jm_fail_memory();
}

static void note_failure(struct call *call, jm_status status) {
    char sentence[1024];
    jm_copy_text(sentence, sizeof sentence, jm_last_error());
    call->status = status == JM_INVALID     ? HTTP_BADREQUEST
                   : status == JM_NOT_FOUND ? HTTP_NOTFOUND
                                            : HTTP_SERVUNAVAIL;
    if (call->status == HTTP_SERVUNAVAIL) {
        cli_say("%s", sentence);
    }
    call->file_type = NULL;
    json_decref(call->json);
    call->json = json_pack("{ss}", "error", jm_make_printable(sentence));
}

void call_work(struct call *call) {
    /* Opened for each call, so that a store that is new, restored or repaired needs no restart. */
    const bool writes = call->body != NULL;
    jm_status status = jm_store_open(NULL, writes ? JM_STORE_WRITE : JM_STORE_READ, &call->store);
    if (status == JM_OK || (status == JM_NOT_FOUND && !writes)) {
        status = call->answer(call);
    }
    jm_store_close(call->store);
    if (call->file.stream != NULL && !cli_draft_close(&call->file) && status == JM_OK) {
        status = jm_fail_memory();
    }
    if (status != JM_OK) {
        note_failure(call, status);
    }
}

static void free_sent(const void *bytes, size_t length, void *text) {
    (void)bytes;
    (void)length;
    free(text);
}

static void send_file(struct call *call) {
    char disposition[3 * sizeof call->file_name + 64];
    char *name = evhttp_uriencode(call->file_name, -1, 0);
    snprintf(disposition, sizeof disposition, "attachment; filename*=UTF-8''%s", name != NULL ? name : "");
    free(name);
    if (evbuffer_add_reference(evhttp_request_get_output_buffer(call->request), call->file.text,
                               call->file.length, free_sent, call->file.text) != 0) {
        http_reply_json(call->request, HTTP_INTERNAL, NULL);
        return;
    }
    call->file.text = NULL;
    http_set_header(call->request, "Content-Disposition", disposition);
    http_reply_buffer(call->request, call->status, call->file_type);
}

void call_reply(struct http_task *task) {
    struct call *call = (struct call *)task;
    if (call->file_type != NULL) {
        send_file(call);
    } else {
        http_reply_json(call->request, call->status, json_incref(call->json));
    }
    call_free(call);
}
