#include "manual/manual.h"

static const char engine[] = "_joulemark_offer() {\n"
                             "    case $1 in\n"
                             "    :file) compopt -o default ;;\n"
                             "    :folder) compopt -o dirnames ;;\n"
                             "    :command) compopt -o bashdefault -o default; [[ $2 == */* ]] || "
                             "COMPREPLY=($(compgen -c -- \"$2\")) ;;\n"
                             "    *) COMPREPLY=($(compgen -W \"$1\" -- \"$2\")) ;;\n"
                             "    esac\n"
                             "}\n\n"
                             "_joulemark() {\n"
                             "    local line=$COMP_LINE words=() places=() i last flags first operands runs "
                             "count value ended= seen=0\n"
                             "    COMPREPLY=()\n"
                             "    # Bash splits words at = and : too.\n"
                             "    for ((i = 0; i <= COMP_CWORD; i++)); do\n"
                             "        if ((i > 0)) && [[ $line != [[:space:]]* ]]; then\n"
                             "            words[${#words[@]} - 1]+=${COMP_WORDS[i]}\n"
                             "        else\n"
                             "            words+=(\"${COMP_WORDS[i]}\") places+=(\"$i\")\n"
                             "        fi\n"
                             "        line=${line#*\"${COMP_WORDS[i]}\"}\n"
                             "    done\n"
                             "    last=$((${#words[@]} - 1))\n"
                             "    if ((last == 1)) || [[ $last == 2 && ${words[1]} == help ]]; then\n"
                             "        _joulemark_offer \"$_joulemark_subcommands\" \"$2\"\n"
                             "        return\n"
                             "    fi\n"
                             "    _joulemark_subcommand \"${words[1]}\" || return\n"
                             "    for ((i = 2; i <= last; i++)); do\n"
                             "        if [[ ! $ended && ${words[i]} == -* ]]; then\n"
                             "            _joulemark_flag \"${words[1]} ${words[i]%%=*}\"\n"
                             "            if [[ ${words[i]} == *=* ]]; then\n"
                             "                ((count == 0)) || count=$((count - 1))\n"
                             "            elif ((i == last)); then\n"
                             "                value=$flags\n"
                             "            fi\n"
                             "            [[ ${words[i]} != -- ]] || ended=yes\n"
                             "            i=$((i + count))\n"
                             "        elif ((seen++ == 0)) && [[ $first ]]; then\n"
                             "            value=$first\n"
                             "        elif [[ $runs ]] && ((i < last)); then\n"
                             "            if declare -F _command_offset >/dev/null; then\n"
                             "                _command_offset \"${places[i]}\"\n"
                             "                return\n"
                             "            fi\n"
                             "            value=:file\n"
                             "            break\n"
                             "        else\n"
                             "            value=$operands\n"
                             "        fi\n"
                             "    done\n"
                             "    _joulemark_offer \"$value\" \"$2\"\n"
                             "}\n\n"
                             "complete -F _joulemark joulemark\n";

static const char *offer_word(const struct manual_offer *offer) {
    static const char *const kinds[] = {[MANUAL_ANYTHING] = "",
                                        [MANUAL_FILE] = ":file",
                                        [MANUAL_FOLDER] = ":folder",
                                        [MANUAL_COMMAND] = ":command"};
    return offer->kind == MANUAL_WORDS ? offer->words : kinds[offer->kind];
}

static void write_subcommand(FILE *out, const struct cli_command *command) {
    const struct manual_offer offer = manual_offer_for(command->operand_names);
    fprintf(out, "    %s) first='%s' operands='%s' runs=%s flags='--help", command->name, offer.words,
            offer.kind == MANUAL_WORDS ? "" : offer_word(&offer), cli_takes_command(command) ? "yes" : "");
    const struct cli_flag *flag;
    for (size_t i = 0; (flag = manual_flag(command, i)) != NULL; i++) {
        fprintf(out, " --%s", flag->name);
    }
    fputs("' ;;\n", out);
}

static void write_values(FILE *out, const struct cli_command *command) {
    const struct cli_flag *flag;
    for (size_t i = 0; (flag = manual_flag(command, i)) != NULL; i++) {
        const struct manual_offer offer = manual_offer_for(flag->value);
        if (manual_value_count(flag) == 0) {
            continue;
        }
        fprintf(out, "    '%s --%s'", command->name, flag->name);
        if (manual_short_form(command, flag) != NULL) {
            fprintf(out, " | '%s %s'", command->name, manual_short_form(command, flag));
        }
        fprintf(out, ") count=%d value='%s' ;;\n", manual_value_count(flag), offer_word(&offer));
    }
}

void manual_write_bash(FILE *out) {
    const struct cli_command *command;
    fputs("# Completion for joulemark, made by its build.\n\n_joulemark_subcommands='help --help --version",
          out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        fprintf(out, " %s", command->name);
    }
    fputs("'\n\n_joulemark_subcommand() {\n    case $1 in\n", out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_subcommand(out, command);
    }
    fputs("    *) return 1 ;;\n    esac\n}\n\n_joulemark_flag() {\n    case $1 in\n", out);
    for (size_t i = 0; (command = manual_command(i)) != NULL; i++) {
        write_values(out, command);
    }
    fputs("    *) count=0 value= ;;\n    esac\n}\n\n", out);
    fputs(engine, out);
}
