"""Under `run`, a command behaves as it does alone."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (
    JOULEMARK,
    PATIENCE_S,
    assert_refused,
    joulemark,
    python,
    started,
    state_of,
    summary_of,
    wait_until,
)


def script(path, content, mode=0o755):
    path.write_bytes(content)
    path.chmod(mode)
    return path


@pytest.mark.parametrize("code", [0, 1, 42, 125, 127, 255])
def test_the_exit_status_is_the_commands(no_meters, code):
    done = joulemark(no_meters, "run", "--json", "sh", "-c", f"exit {code}")
    assert done.returncode == json.loads(done.stdout)["exit_code"] == code
    assert summary_of(done.stderr)


def test_binary_streams_pass_untouched(h100):
    data = bytes(range(256)) * 4096
    done = joulemark(h100, "run", "sh", "-c", "cat; printf 'own\\n' >&2", input=data, text=False)
    assert done.stdout == data
    assert done.stderr.startswith(b"own\njoulemark_energy ")
    assert done.stderr.count(b"\n") == 2


def test_a_missing_program_is_127_and_destroys_no_file(no_meters, tmp_path):
    earlier = script(tmp_path / "earlier.jsonl", b"precious")
    assert_refused(
        joulemark(no_meters, "run", "--record", earlier, "no-such-program"), 127, "no-such-program"
    )
    assert earlier.read_text() == "precious"


@pytest.mark.parametrize(
    ("word", "hint"), [("python train.py", "sh -c"), ("SEED=1", "env"), ("./absent", "not found"), ("", "''")]
)
def test_a_word_that_is_no_program_gets_a_hint(no_meters, word, hint):
    assert_refused(joulemark(no_meters, "run", word), 127, hint)


def test_what_cannot_be_executed_is_126(no_meters, tmp_path):
    plain = script(tmp_path / "plain", b"echo hello\n", 0o644)
    foreign = script(tmp_path / "foreign", b"\x7fELF\x02\x01\x01\x00" + bytes(200))
    assert_refused(joulemark(no_meters, "run", plain), 126, "Permission denied")
    assert_refused(
        joulemark(no_meters, "run", "plain", env={"PATH": str(tmp_path)}), 126, "Permission denied"
    )
    assert_refused(joulemark(no_meters, "run", tmp_path), 126, "directory")
    done = joulemark(no_meters, "run", foreign)
    assert done.returncode == 126
    assert done.stderr.endswith("Exec format error\n")


def test_a_missing_interpreter_is_127(no_meters, tmp_path):
    done = joulemark(no_meters, "run", script(tmp_path / "job", b"#!/bin/sh\r\necho hello\r\n"))
    assert done.returncode == 127
    assert "#! line" in done.stderr.splitlines()[-1]


def test_a_script_without_a_shebang_runs_in_the_shell(no_meters, tmp_path):
    job = script(tmp_path / "job", b'printf "[%s]" "$@"; exit 3')
    done = joulemark(no_meters, "run", job, "a b", "c")
    assert (done.returncode, done.stdout) == (3, "[a b][c]")


def test_the_search_passes_over_what_is_not_executable(no_meters, tmp_path):
    for folder in ("a", "b", "b/job"):
        (tmp_path / folder).mkdir()
    script(tmp_path / "a/job", b"", 0o644)
    script(tmp_path / "job", b"#!/bin/sh\necho found\n")
    assert joulemark(no_meters, "run", "job", env={"PATH": "a:b:"}, cwd=tmp_path).stdout == "found\n"


def unusual_signals():
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGCHLD, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGCHLD, signal.SIGPIPE})


@pytest.mark.parametrize("before", [None, unusual_signals])
def test_signal_dispositions_and_mask_are_handed_down(h100, before):
    probe = ["grep", "-E", "^(Sig(Blk|Ign)|Umask)", "/proc/self/status"]
    alone = h100.run(probe, preexec_fn=before)
    measured = joulemark(h100, "run", *probe, preexec_fn=before)
    assert "SigIgn" in alone.stdout
    assert (measured.returncode, measured.stdout) == (0, alone.stdout)


def test_environment_and_process_group_are_handed_down(h100):
    assert joulemark(h100, "run", "env").stdout == h100.run(["env"]).stdout
    assert int(joulemark(h100, "run", *python("import os; print(os.getpgrp())")).stdout) == os.getpgrp()


@pytest.mark.parametrize("closed", [(), (0,), (1,), (2,), (0, 1, 2)], ids=str)
def test_the_command_has_its_own_descriptors_and_none_of_ours(h100, tmp_path, closed):
    def close_streams():
        for descriptor in closed:
            os.close(descriptor)

    lister = python(
        "import os, sys\n"
        "found = [n for n in range(256) if os.path.exists(f'/proc/self/fd/{n}')]\n"
        "open(sys.argv[1], 'w').write(str(found))",
        tmp_path / "found",
    )
    files = ["--record", tmp_path / "run.jsonl", "--out", tmp_path / "run.json"]
    with open(os.devnull) as extra:
        done = joulemark(
            h100, "run", *files, *lister, stdin=extra, preexec_fn=close_streams, pass_fds=[extra.fileno()]
        )
        expected = sorted({0, 1, 2, extra.fileno()} - set(closed))
    assert done.returncode == 0
    assert json.loads((tmp_path / "found").read_text()) == expected
    assert json.loads((tmp_path / "run.json").read_text())["exit_code"] == 0
    assert "joulemark_energy" not in (tmp_path / "run.jsonl").read_text()


def test_readers_that_have_gone_do_not_change_the_outcome(no_meters, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["run", "--json", "--out", tmp_path / "run.json", "sh", "-c", "exit 7"]
    done = joulemark(no_meters, *command, capture_output=False, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == json.loads((tmp_path / "run.json").read_text())["exit_code"] == 7


def test_the_command_still_dies_of_a_closed_pipe(no_meters):
    with started(no_meters, [JOULEMARK, "run", "yes"]) as process:
        process.out.expect("y")
        process.stdout.close()
        assert summary_of(process.err.drain())
        assert process.wait(PATIENCE_S) == -signal.SIGPIPE


def test_json_waits_for_a_full_pipe_that_the_command_left_non_blocking(no_meters):
    filler = python(
        "import os, sys\n"
        "os.set_blocking(1, False)\n"
        "try:\n    while True: os.write(1, b'\\n')\n"
        "except BlockingIOError:\n    print(os.getpid(), file=sys.stderr)"
    )
    with started(no_meters, [JOULEMARK, "run", "--json", *filler]) as process:
        pid = process.err.expect(r"(?m)^(\d+)\n")[1]
        wait_until(lambda: state_of(pid) == "")
        assert json.loads(process.out.drain())["exit_code"] == 0


def test_a_crash_is_passed_on_without_a_core_of_ours(no_meters, tmp_path):
    def allow_cores():
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    command = [JOULEMARK, "run", "--json", "sh", "-c", "ulimit -c 0; kill -SEGV $$"]
    options = {"cwd": tmp_path, "preexec_fn": allow_cores, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=no_meters.env, **options) as process:
        result = json.loads(process.stdout.read())
        ended = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    assert (ended.si_code, ended.si_status) == (os.CLD_KILLED, signal.SIGSEGV)
    assert result["exit_code"] == 128 + signal.SIGSEGV


def test_a_daemon_is_neither_waited_for_nor_harmed(no_meters):
    daemon = "exec 3<&0; (read -r word <&3; echo $word) 2>&- &"
    with started(no_meters, [JOULEMARK, "run", "sh", "-c", daemon]) as process:
        assert process.wait(PATIENCE_S) == 0
        process.stdin.write(b"alive\n")
        assert process.out.drain() == "alive\n"


def test_orphans_are_reaped_while_the_command_runs(no_meters):
    with started(no_meters, [JOULEMARK, "run", "sh", "-c", "(true & echo $!); read -r _"]) as process:
        orphan = process.out.expect(r"\d+(?=\n)")[0]
        wait_until(lambda: state_of(orphan) == "")
        assert process.poll() is None


def test_killing_joulemark_leaves_the_command_running_and_nothing_else(no_meters):
    with started(no_meters, [JOULEMARK, "run", "sh", "-c", "echo $$; read -r word; echo $word"]) as process:
        command = process.out.expect(r"\d+(?=\n)")[0]
        tasks = Path(f"/proc/{process.pid}/task")
        children = {pid for path in tasks.glob("*/children") for pid in path.read_text().split()}
        process.kill()
        wait_until(lambda: all(state_of(pid) in ("", "Z") for pid in children - {command}))
        process.stdin.write(b"alive\n")
        assert process.out.expect("alive")
