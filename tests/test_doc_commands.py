"""The command lines in the README and the docs run as they stand, on stand-ins for the reader's programs."""

import contextlib
import re
import shlex
import shutil

import pytest

from harness import JOULEMARK, ROOT, joulemark, started
from simulator import BUILD_DIR, SIM_DIR

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = ("python", "torchrun", "baseline", "ours", "old", "new", "solver")
TRAINING = """#!/bin/sh
for step in 1 2 3; do simload 400:{seconds}; echo "step $step/3 loss 2.$step"; done
"""
LAUNCHER = re.compile(r"^(\$ |sudo |srun |mpirun -n \d+ |torchrun .*--no-python |build/)")
SYNOPSIS = re.compile(r"\[-|\.\.\.")
SERVER = re.compile(r"joulemark (agent|serve)( &)?$")
# These need a person, another machine or many minutes, so only their flags are checked.
FLAGS_ONLY = re.compile(r"joulemark (login|calibrate|profile|serve --host)\b")


def lines_of(page):
    for block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        for line in block[1].splitlines() if block[0] in ("", "sh") else ():
            command = LAUNCHER.sub("", re.sub(r"\s+#.*", "", line))
            if command.startswith(("joulemark ", "curl ")) and not SYNOPSIS.search(command):
                yield command


WITH_COMMANDS = [page for page in PAGES if any(lines_of(page))]


def test_the_examples_are_found():
    assert len(WITH_COMMANDS) >= 12
    assert sum(len(list(lines_of(page))) for page in PAGES) >= 40


def lay_out_readers_files(machine, folder, page):
    # Only the page on replay needs a run that lasts.
    seconds = 0.4 if page.name == "commands.md" else 0.04
    for name in PROGRAMS:
        (folder / name).write_text(TRAINING.format(seconds=seconds))
        (folder / name).chmod(0o755)
    if page.name == "steps.md":
        for name in ("before.json", "after.json"):
            joulemark(machine, "run", "--out", folder / name, "true", check=True)
    if page.name == "moving.md":
        joulemark(machine, "run", "--track", "paper", "true", check=True)


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_the_command_lines_of_a_page_succeed(h100, tmp_path, page):
    lay_out_readers_files(h100, tmp_path, page)
    env = {"PATH": f"{tmp_path}:{BUILD_DIR}:{SIM_DIR}:{h100.env['PATH']}", "no_proxy": "*"}
    with contextlib.ExitStack() as servers:
        for line in lines_of(page):
            words = shlex.split(line)
            if SERVER.match(line):
                command = [JOULEMARK, words[1], "--port", "0"]
                server = servers.enter_context(started(h100, command, env=h100.env))
                server.err.expect(r"listens on http://127.0.0.1:\d+\D")
                address = re.search(r"127.0.0.1:\d+", server.err.text)[0]
                env["JOULEMARK_AGENT_URL"] = f"http://{address}" if words[1] == "agent" else "off"
            elif FLAGS_ONLY.match(line):
                flags = words[1 : words.index("--")] if "--" in words else words[1:]
                assert joulemark(h100, *flags, "--help").returncode == 0, line
            else:
                if words[0] == "curl":
                    if shutil.which("curl") is None:
                        pytest.skip("curl is missing")
                    line = line.replace("localhost:9877", address) + " --fail --silent"
                done = h100.run(["sh", "-c", line], env=env, cwd=tmp_path)
                assert done.returncode == 0, (line, done.stderr)
                assert done.stdout or done.stderr or re.search("--(pdf|codecarbon)", line), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in titles], anchor
