"""The man page, and completion in the real shells."""

import os
import re
import shutil
import subprocess

import pytest

from harness import JOULEMARK, on_terminal
from simulator import BUILD_DIR
from surface import flags_of, subcommands

SHARE = BUILD_DIR / "share"
MAN_PAGE = SHARE / "man/man1/joulemark.1"
BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def test_the_man_page_is_sound_and_has_every_flag():
    need("mandoc")
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", MAN_PAGE], capture_output=True, text=True)
    # A date would make two builds differ.
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []
    page = re.sub(".\b", "", subprocess.check_output(["mandoc", "-Tascii", MAN_PAGE], text=True))
    sections = dict(re.findall(r"(?m)^JOULEMARK ([A-Z]+)\n((?:(?: .*)?\n)+)", page))
    for name in subcommands():
        assert set(re.findall(r"(?m)^ {7}(?:-\w, )?(--[\w-]+)", sections[name.upper()])) >= set(
            flags_of(name)
        )
    assert "joulemark report thesis --pdf energy.pdf" in page


# Each binds Ctrl-T to print the line as it stands, between markers, and to clear it.
SET_UP = {
    "bash": f"""source {SHARE}/bash-completion/completions/joulemark
show() {{ echo "<<$READLINE_LINE>>"; READLINE_LINE=; }}; bind -x '"\\C-t": show'""",
    "zsh": f"""fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e
show() {{ print -r "<<$BUFFER>>"; BUFFER=; }}; zle -N show; bindkey '^T' show""",
}
SET_UP["bash with bash-completion"] = f"source {BASH_COMPLETION}\n{SET_UP['bash']}"

# What is typed, and what Tab adds.
CASES = [
    ("repo", "rt"),
    ("help doc", "tor"),
    ("--vers", "ion"),
    ("run --coun", "try"),
    ("run --devices g", "pu"),
    ("run --devices=g", "pu"),
    ("run --label 'a b' --json --out resu", "lt.json"),
    ("run --label resu", ""),
    ("run --label=a:b --coun", "try"),
    ("run --label x only-this-pro", "gram"),
    ("run -- only-this-pro", "gram"),
    ("run only-this-program resu", "lt.json"),
    ("run only-this-program --coun", ""),
    ("compare -L n 1,2 --lock-clocks b", "ase"),
    ("report thesis --pd", "f"),
    ("diff result.json resu", "lt.json"),
    ("keys rev", "oke"),
    ("matcha wr", "ap"),
    ("doctor resu", ""),
]


@pytest.fixture
def shell_env(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/joulemark").symlink_to(JOULEMARK)
    (tmp_path / "bin/only-this-program").symlink_to(shutil.which("true"))
    (tmp_path / "result.json").touch()
    monkeypatch.chdir(tmp_path)
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path / "bin"))
    return {**homes, "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin", "INPUTRC": os.devnull}


@pytest.mark.parametrize("shell", SET_UP)
def test_tab_completes(shell, shell_env, no_meters, tmp_path):
    program = shell.split()[0]
    need(program)
    if "bash-completion" in shell and not os.path.exists(BASH_COMPLETION):
        pytest.skip("needs bash-completion")
    (tmp_path / "set-up").write_text(f"{SET_UP[shell]}\nPS1='ready> '\n")
    command = [program, "--norc" if program == "bash" else "-f", "-i"]
    lines = []
    with on_terminal(no_meters, command, columns=200, env=shell_env) as process:
        process.terminal.type("source ./set-up\n")
        process.terminal.expect("ready> ")
        for typed, _ in CASES:
            process.terminal.type(f"joulemark {typed}\t\x14")
            lines.append(process.terminal.expect(r"<<joulemark (.*?)[ =]?>>")[1])
            process.terminal.expect(r"\n")
    assert lines == [typed + added for typed, added in CASES]


def test_fish_completes(shell_env):
    need("fish")

    def offers(typed):
        script = f'source {SHARE}/fish/vendor_completions.d/joulemark.fish; complete -C "joulemark {typed}"'
        done = subprocess.run(["fish", "-c", script], env=shell_env, capture_output=True, text=True)
        assert done.stderr == ""
        return [line.split("\t")[0] for line in done.stdout.splitlines()]

    for typed, added in CASES:
        word = typed.split()[-1]
        assert [it for it in offers(typed) if it.startswith(word)] == [word + added] * bool(added), typed
    assert set(offers("")) == set(subcommands())
    assert set(offers("compare --")) == {"--help", *flags_of("compare")}
