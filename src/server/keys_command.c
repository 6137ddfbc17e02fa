/* joulemark keys */
#include <time.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/library.h"
#include "report/fields.h"
#include "report/figure.h"
#include "server/jobs.h"
#include "server/keys.h"

static int fail(void) {
    cli_say("%s", jm_last_error());
    return CLI_EXIT_FAILURE;
}

static bool is_owner_name(const char *owner) {
    char copy[KEY_LONGEST_OWNER + 1];
    return owner[0] != '\0' && jm_copy_text(copy, sizeof copy, owner) &&
           strcmp(jm_trim(jm_make_printable(copy)), owner) == 0;
}

static int add(const struct cli_args *args) {
    const bool is_local = cli_has(args, "local");
    if (args->operand_count != (is_local ? 1 : 2)) {
        cli_say("keys add takes one OWNER, or --local for the runs tracked on this machine");
        return CLI_EXIT_USAGE;
    }
    const char *owner = is_local ? KEY_LOCAL_OWNER : args->operands[1];
    if (!is_local && !is_owner_name(owner)) {
        cli_say("'%s' cannot be an owner: use 1 to %d bytes of printable text, with no space at either end",
                owner, KEY_LONGEST_OWNER);
        return CLI_EXIT_USAGE;
    }
    char key[KEY_LENGTH + 2];
    if (!keys_add(owner, key)) {
        return fail();
    }
    key[KEY_LENGTH] = '\n';
    const bool is_shown = cli_print(key, KEY_LENGTH + 1);
    key[KEY_LENGTH] = '\0';
    if (!is_shown) {
        keys_revoke(key);
        return CLI_EXIT_FAILURE;
    }
    cli_say("made a key for %s; only its hash is kept, so copy it now",
            is_local ? "the runs tracked on this machine" : owner);
    return 0;
}

static struct report_figure day_of(const json_t *key, const char *field) {
    struct report_figure day = {"-"};
    const time_t instant = (time_t)json_integer_value(json_object_get(key, field));
    struct tm local;
    if (instant != 0 && localtime_r(&instant, &local) != NULL) {
        strftime(day.text, sizeof day.text, "%Y-%m-%d", &local);
    }
    return day;
}

static bool print_table(const json_t *keys) {
    struct cli_draft draft;
    if (json_array_size(keys) == 0) {
        cli_say("there are no keys; make one with: joulemark keys add OWNER");
        return true;
    }
    if (!cli_draft_open(&draft)) {
        return false;
    }
    fputs("id        made        revoked     owner\n", draft.stream);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        const char *owner = report_text(key, "owner");
        fprintf(draft.stream, "%-10s%-12s%-12s%s\n", report_text(key, "id"), day_of(key, "created_at").text,
                day_of(key, "revoked_at").text, owner[0] != '\0' ? report_printable(owner).text : "(local)");
    }
    return cli_draft_print(&draft);
}

static int list(const struct cli_args *args) {
    json_t *keys = keys_list();
    if (keys == NULL) {
        return fail();
    }
    json_t *all = json_pack("{sO}", "keys", keys);
    const bool is_shown = cli_has(args, "json") ? cli_print_json(all) : print_table(keys);
    json_decref(all);
    json_decref(keys);
    return is_shown ? 0 : CLI_EXIT_FAILURE;
}

static int revoke_key(const char *id) {
    switch (keys_revoke(id)) {
    case KEY_FOUND:
        cli_say("the key is revoked; its owner's runs stay");
        return 0;
    case KEY_UNKNOWN:
        cli_say("there is no key '%.*s'; joulemark keys list shows the ids", KEY_ID_LENGTH + 3, id);
        return CLI_EXIT_FAILURE;
    default:
        return fail();
    }
}

int server_keys_main(const struct cli_args *args) {
    const char *verb = args->operand_count > 0 ? args->operands[0] : "";
    const bool is_local = cli_has(args, "local"), is_json = cli_has(args, "json");
    if (strcmp(verb, "add") == 0 && !is_json) {
        return add(args);
    }
    if (strcmp(verb, "list") == 0 && args->operand_count == 1 && !is_local) {
        return list(args);
    }
    if (strcmp(verb, "revoke") == 0 && args->operand_count == 2 && !is_local && !is_json) {
        return revoke_key(args->operands[1]);
    }
    cli_say("use one of: joulemark keys add OWNER, keys add --local, keys list [--json], keys revoke ID");
    return CLI_EXIT_USAGE;
}
