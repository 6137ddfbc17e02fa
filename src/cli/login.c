#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/library.h"
#include "cli/signals.h"
#include "tracking/client.h"
#include "tracking/outbox.h"

#define CHECK_TIMEOUT_MS 10000L

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static struct termios with_echo;

static void restore_echo_and_end(int number) {
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &with_echo);
    raise(number);
}

static bool hide_typing(void) {
    if (tcgetattr(STDIN_FILENO, &with_echo) != 0) {
        return false;
    }
    const struct sigaction action = {.sa_handler = restore_echo_and_end, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < JM_COUNT_OF(ENDING_SIGNALS); i++) {
        if (!cli_signal_was_ignored(ENDING_SIGNALS[i])) {
            sigaction(ENDING_SIGNALS[i], &action, NULL);
        }
    }
    /* A shell would turn the echo back on, and leave it so after fg. */
    struct termios hidden = with_echo;
    hidden.c_cc[VSUSP] = _POSIX_VDISABLE;
    hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    return tcsetattr(STDIN_FILENO, TCSANOW, &hidden) == 0;
}

static bool read_key(struct jm_login *login) {
    const char *variable = getenv("JOULEMARK_API_KEY");
    if (variable != NULL && *variable != '\0') {
        return jm_login_set_key(login, variable) == JM_OK ||
               cli_refuse("JOULEMARK_API_KEY: %s", jm_last_error());
    }
    char line[2 * sizeof login->key] = "";
    const bool is_typed = hide_typing();
    if (is_typed) {
        jm_format_text(line, sizeof line, "Key for %s (it will not show): ", login->url);
        cli_write(STDERR_FILENO, line, strlen(line));
    }
    const bool has_line = fgets(line, sizeof line, stdin) != NULL;
    if (is_typed) {
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &with_echo);
    }
    return has_line ? cli_check(jm_login_set_key(login, line))
                    : cli_refuse("no key was given: type it, pipe it in, or set JOULEMARK_API_KEY");
}

static void send_backlog(const struct jm_login *login) {
    struct jm_store *store = NULL;
    struct jm_delivery delivery = {0};
    char others[JM_OUTBOX_SENTENCE_SIZE] = "";
    if (jm_store_open(NULL, JM_STORE_READ, &store) == JM_OK) {
        jm_outbox_send(store, login, JM_IN_PASSING, &delivery);
        jm_outbox_describe_others(store, login->url, others, sizeof others);
    }
    jm_store_close(store);
    if (delivery.sent > 0) {
        cli_say("sent %zu run%s that had been waiting", delivery.sent, delivery.sent == 1 ? "" : "s");
    }
    if (delivery.problem[0] != '\0') {
        cli_say("warning: %s", delivery.problem);
    }
    if (others[0] != '\0') {
        cli_say("warning: %s", others);
    }
}

static void warn_of_other_url(const struct jm_login *login) {
    struct jm_login used;
    if (jm_login_find(&used) == JM_OK && strcmp(used.url, login->url) != 0) {
        cli_say("warning: JOULEMARK_URL is set, so runs go to %s until you unset it", used.url);
    }
}

static int run(const struct cli_args *args) {
    struct jm_login login = {0};
    if (args->operand_count > 1) {
        cli_say("login takes only the address: other users can see arguments, so type the key when asked");
        return CLI_EXIT_USAGE;
    }
    if (!cli_check(jm_login_set_url(&login, args->operands[0]))) {
        return CLI_EXIT_USAGE;
    }
    if (!jm_login_is_encrypted(&login) && !jm_login_is_loopback(&login)) {
        cli_say("warning: over http://, anyone on the network can read the key; prefer https://");
    }
    if (!read_key(&login)) {
        return CLI_EXIT_FAILURE;
    }
    struct jm_client client = {.login = &login, .timeout_ms = CHECK_TIMEOUT_MS};
    struct jm_answer answer;
    jm_client_check_key(&client, &answer);
    jm_client_close(&client);
    if (answer.outcome == JM_WRONG_KEY) {
        cli_say("nothing was stored for %s: %s", login.url, answer.reason);
        return CLI_EXIT_FAILURE;
    }
    if (!cli_check(jm_login_store(&login))) {
        return CLI_EXIT_FAILURE;
    }
    /* On a cluster, the node where one logs in may not be the one that reaches the server. */
    if (answer.outcome != JM_ACCEPTED) {
        cli_say("warning: the key is stored, but %s could not confirm it: %s", login.url, answer.reason);
    } else {
        cli_say("logged in to %s%s%s; tracked runs now go there too", login.url,
                answer.owner[0] != '\0' ? " as " : "", answer.owner);
        send_backlog(&login);
    }
    warn_of_other_url(&login);
    return 0;
}

const struct cli_command cli_login = {
    .name = "login",
    .summary = "Send tracked runs to your team's server too",
    .description =
        "Checks a key with the server at URL, and stores both in a file that only you can read. The key "
        "comes "
        "from JOULEMARK_API_KEY, else from stdin, where a terminal does not show it. From then on, --track "
        "also sends each run there. To stop that, delete login.json in JOULEMARK_HOME or "
        "~/.config/joulemark.",
    .operand_names = "URL",
    .operands = CLI_SOME_OPERANDS, /* so that a key given by mistake is not echoed */
    .groups = (const struct cli_group[]){{0}},
    .examples = (const char *const[]){"joulemark login https://energy.example.org",
                                      "joulemark login https://energy.example.org < key.txt", NULL},
    .main = run,
};
