"""wrap leaves the job alone: its bytes, its terminal, its status."""

import os
import random
import re
import resource
import signal
import subprocess

import pytest

from harness import JOULEMARK, PATIENCE_S, on_terminal, started, wait_until
from wrapping import FIELDS, OURS, paced, python, read_rows, wrap


def start(machine, *words, **options):
    return started(machine, [JOULEMARK, "wrap", *words], **options)


@pytest.mark.parametrize("flags", [[], ["--pty"]])
def test_fields_go_before_the_line_ending(h100, flags):
    done = wrap(h100, paced(b"step 1\r\n", b"step 2\r\n", b"step 3\r", b"\n", b"\0\xff\n", b"step 4"), *flags)
    assert FIELDS.sub(b"+", done.stdout) == b"step 1\r\nstep 2+\r\nstep 3+\r\n\0\xff\nstep 4+"


@pytest.mark.parametrize("flags", [[], ["--pty"]])
def test_any_bytes_pass_unchanged_on_their_own_stream(h100, tmp_path, flags):
    chance = random.Random(1)
    pieces = [b"step %d loss 1.0" % n for n in range(99)] + [b"\r", b"\n", b"\r\n", b"\x1b["] * 30
    for name in ("out", "err"):
        data = b"".join(
            chance.choice(pieces) + chance.randbytes(chance.choice([0, 0, 90])) for _ in range(99999)
        )
        (tmp_path / name).write_bytes(data + b"\n")
    done = wrap(h100, ["sh", "-c", "cat out & cat err >&2; wait"], *flags, cwd=tmp_path)
    assert FIELDS.sub(b"", done.stdout) == (tmp_path / "out").read_bytes()
    assert OURS.sub(b"", FIELDS.sub(b"", done.stderr)) == (tmp_path / "err").read_bytes()
    assert set(done.column("stream")) == {"stdout", "stderr"}


def test_a_100_mb_step_line_passes(h100):
    job = "print('step 1'); time.sleep(0.2); print('step 2 loss 1.0 ' + 'x' * 100_000_000); print('end')"
    stdout = wrap(h100, python(job)).stdout
    assert re.fullmatch(b"x+" + FIELDS.pattern + b"\nend\n", stdout[-200:])
    assert stdout.count(b"x") == 100_000_000


def test_streams_that_share_a_file_keep_their_order(h100):
    job = python("for n in range(400): os.write(1 + n % 2, b'step %d\\n' % n); time.sleep(0.001)")
    done = wrap(h100, job, capture_output=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert OURS.sub(b"", FIELDS.sub(b"", done.stdout)) == b"".join(b"step %d\n" % n for n in range(400))


def test_a_line_leaves_though_the_counter_never_answers(h100):
    job = python("print('step 1'); input(); print('step 2'); print('prompt', end=''); input()")
    with start(h100, *job) as process:
        assert process.stdout.readline() == b"step 1\n"
        h100.set(hang="all")
        process.stdin.write(b"\n")
        assert process.stdout.readline().startswith(b"step 2")
        assert process.stdout.read(6) == b"prompt"
        process.stdin.write(b"\n")
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(("job", "status"), [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_status_is_the_jobs(h100, job, status):
    done = wrap(h100, ["sh", "-c", f"echo step 1; sleep 0.2; echo step 2; {job}"])
    assert (done.status, done.column("steps")) == (status, [None, 1])
    assert FIELDS.search(done.stdout)


def test_a_closed_reader_does_not_end_the_job(h100, tmp_path):
    job = python("for n in range(99999): print('step', n)\nopen('finished', 'w')")
    with start(h100, *job, cwd=tmp_path) as process:
        process.stdout.close()
        assert process.wait(PATIENCE_S) == 0
    assert (tmp_path / "finished").exists()


def test_a_stalled_reader_does_not_block_a_signal(h100, tmp_path):
    job = python("print('x' * 300_000); open('ready', 'w'); time.sleep(600)")
    with start(h100, "--out", "result", *job, cwd=tmp_path) as process:
        wait_until((tmp_path / "ready").exists)
        process.terminate()
        assert process.wait(PATIENCE_S) == -signal.SIGTERM
    assert '"exit_code": 143' in (tmp_path / "result").read_text()


def test_a_full_disk_leaves_whole_rows_and_a_warning(h100):
    job = paced(*(b"step %d\n" % n for n in range(8)))
    rows = h100.folder / "rows"
    with start(h100, "--steps-out", rows, *job) as process:
        first = process.stdout.readline()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        assert (first + process.stdout.read()).count(b"\n") == 8
        assert b"is incomplete" in process.stderr.read()
        assert process.wait(PATIENCE_S) == 0
    assert 0 < len(read_rows(rows)) < 8


@pytest.mark.parametrize("target", ["/dev/full", "fifo"])
def test_a_step_file_that_takes_nothing_does_not_hold_the_job(h100, tmp_path, target):
    os.mkfifo(tmp_path / "fifo")
    job = python("for n in range(20000): print('step', n)")
    done = h100.run([JOULEMARK, "wrap", "--steps-out", target, *job], cwd=tmp_path)
    assert (done.returncode, done.stdout.count("\n")) == (0, 20000)
    assert "is incomplete" in done.stderr


def test_what_the_job_leaves_behind_is_not_waited_for_and_can_still_write(h100, tmp_path):
    os.mkfifo(tmp_path / "go")
    with start(h100, "sh", "-c", "(read x < go; echo late) & echo early", cwd=tmp_path) as process:
        assert process.wait(PATIENCE_S) == 0
        (tmp_path / "go").write_text("\n")
        assert process.out.drain() == "early\nlate\n"


def test_the_job_keeps_its_terminal(h100):
    job = python(
        "import getpass\n"
        "print('ttys', *map(os.isatty, range(3)), os.get_terminal_size(1).columns)\n"
        "def resized(*_): os.write(1, b'now %d\\n' % os.get_terminal_size(1).columns)\n"
        "signal.signal(signal.SIGWINCH, resized)\n"
        "print('\\033[32mhello\\033[0m', input('name? '), len(getpass.getpass('secret? ')))\n"
        "try: print('waiting'); time.sleep(600)\n"
        "except KeyboardInterrupt: time.sleep(0.3); print('saved'); sys.exit(3)\n"
    )
    with on_terminal(h100, [JOULEMARK, "wrap", *job], columns=100) as process:
        terminal = process.terminal
        terminal.expect("ttys True True True 100\r\nname. ")
        terminal.type("ada\n")
        terminal.expect("secret. ")
        terminal.type("hidden\n")
        terminal.expect(re.escape("\033[32mhello\033[0m ada 6\r\nwaiting"))
        terminal.resize(24, 61)
        terminal.expect("now 61")
        terminal.type("\x03")
        terminal.expect("saved")
        assert "hidden" not in terminal.drain()
        assert process.wait(PATIENCE_S) == 3


@pytest.mark.parametrize(("width", "gets_fields"), [(1, True), (75, False)])
def test_a_bar_stays_on_one_row_of_the_terminal(h100, width, gets_fields):
    draws = [b"\r 9%%|%s| %d/3 [00:01<00:09]" % (b"#" * width, count) for count in range(4)]
    job = paced(*draws, b"\n", descriptor=2)
    with on_terminal(h100, [JOULEMARK, "wrap", *job], columns=100) as process:
        line = process.terminal.drain().encode().split(b"\r\n")[0]
    assert FIELDS.subn(b"", line) == (b"".join(draws), gets_fields)
    assert max(map(len, line.split(b"\r"))) <= 100
