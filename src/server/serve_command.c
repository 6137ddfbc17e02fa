/* joulemark serve */
#include "base/units.h"
#include "platform/clock.h"
#include "server/jobs.h"
#include "server/server.h"

#define MIB ((size_t)1 << 20)
#define STOP_PATIENCE_NS (3 * JM_S)

enum { USUAL_PORT = 9878, USUAL_UPLOADS_A_MINUTE = 1200 };

static const struct http_limits LIMITS = {.body_bytes = JM_LARGEST_UPLOAD,
                                          .header_bytes = 32768, /* other ports' cookies come along */
                                          .connections = 256,
                                          .unsent_bytes = 128 * MIB,
                                          .request_s = 60,
                                          .idle_s = 60};

/* Together fewer than the connections, so that some are always free to be refused. */
static const size_t MOST_WAITING[LANE_COUNT] = {[LANE_READS] = 64, [LANE_UPLOADS] = 128, [LANE_EXPORTS] = 8};

static bool store_is_usable(void) {
    struct jm_store *store = NULL;
    const jm_status status = jm_store_open(NULL, JM_STORE_READ, &store);
    jm_store_close(store);
    return status == JM_OK || status == JM_NOT_FOUND || cli_refuse("%s", jm_last_error());
}

static void advise(const struct server *server) {
    if (!http_is_on_loopback(server->http)) {
        cli_say(
            "keys and runs travel unencrypted: unless you trust this network, put a proxy with TLS in front");
    } else if (!server->requires_key) {
        return;
    }
    json_t *keys = keys_list();
    if (keys == NULL) {
        cli_say("%s", jm_last_error());
    } else if (json_array_size(keys) == 0) {
        cli_say("every page needs a key, and there is none yet: make one with joulemark keys add OWNER, or "
                "with joulemark keys add --local for the runs tracked here");
    }
    json_decref(keys);
}

int server_serve_main(const struct cli_args *args) {
    /* Static, as a thread that waits on a locked store outlives this call. */
    static struct server server = {.pace.per_minute = USUAL_UPLOADS_A_MINUTE};
    const char *host = cli_value(args, "host");
    struct http_setup setup = {
        "the server", host != NULL ? host : "127.0.0.1", USUAL_PORT, LIMITS, server_handle, &server};
    server.requires_key = cli_has(args, "require-key");
    if (!http_parse_port(cli_value(args, "port"), &setup.port) ||
        !cli_count(args, "upload-rate", 1, &server.pace.per_minute)) {
        return CLI_EXIT_USAGE;
    }
    if (!store_is_usable() || (server.http = http_open(&setup)) == NULL) {
        return CLI_EXIT_FAILURE;
    }
    for (size_t i = 0; i < LANE_COUNT; i++) {
        if (!lane_start(&server.lanes[i], server.http, MOST_WAITING[i])) {
            cli_say("cannot start a thread: raise the limit on processes");
            return CLI_EXIT_FAILURE;
        }
    }
    advise(&server);
    http_run(server.http);

    /* Work that does not end in time was never acknowledged, and the store undoes it. */
    const int64_t deadline_ns = jm_now_ns() + STOP_PATIENCE_NS;
    bool have_ended = true;
    for (size_t i = 0; i < LANE_COUNT; i++) {
        have_ended &= lane_stop(&server.lanes[i], deadline_ns);
    }
    if (have_ended) {
        http_close(server.http);
    }
    return 0;
}
