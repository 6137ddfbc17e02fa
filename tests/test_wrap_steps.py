"""The figures that wrap gives each step, on a simulated card."""

import json
import re
import xml.etree.ElementTree as ET

import pytest

from harness import JOULEMARK
from simulator import Machine, server, simload
from wrapping import FIELDS, paced, python, wrap

FIGURES = (
    "energy_j",
    "energy_per_step_j",
    "energy_err_j",
    "other_j",
    "duration_s",
    "avg_w",
    "peak_w",
    "devices",
)


def script(*parts):
    """Return a command in which "WATTS:SECONDS" is a load and anything else a line."""
    return simload(
        *(word for p in parts for word in ([p] if re.fullmatch(r"\d+:[\d.]+", p) else ["--print", p]))
    )


def truth_j(machine, row):
    return machine.true_energy({"started_at": row["ended_at"] - row["duration_s"], **row})


def test_each_step_line_gets_its_own_energy(h100):
    done = wrap(h100, script("step 1", "500:0.6", "step 2", "250:0.6", "step 3", "500:0.6", "step 13"))
    assert done.column("steps") == [None, 1, 1, 10]
    assert done.column("line") == [1, 2, 3, 4]
    assert all(done.rows[0][name] is None for name in FIGURES)
    printed = FIELDS.findall(done.stdout)
    assert len(printed) == 3
    for row, (energy, average, peak) in zip(done.rows[1:], printed):
        assert row["energy_j"] == pytest.approx(truth_j(h100, row), rel=0.03)
        assert row["energy_per_step_j"] == pytest.approx(row["energy_j"] / row["steps"])
        assert sum(row["devices"].values()) == pytest.approx(row["energy_j"])
        assert float(energy) == pytest.approx(row["energy_per_step_j"], rel=0.05)
        assert float(average) == pytest.approx(row["avg_w"], rel=0.05)
        assert float(peak) >= float(average)
    assert done.stderr.splitlines()[-1].startswith(b"joulemark_energy gpus:NVIDIA H100")


def test_short_steps_add_up_to_their_stretch(h100):
    done = wrap(h100, simload("--repeat", 60, "570:0.03", "--print", "step {} loss 1.0"))
    start, end = done.rows[0]["ended_at"], done.rows[-1]["ended_at"]
    truth = h100.true_energy({"started_at": start, "duration_s": end - start})
    assert sum(row["energy_j"] or 0 for row in done.rows) == pytest.approx(truth, rel=0.02)


def test_warmup_opens_the_first_window_and_has_no_row(h100):
    done = wrap(h100, script("600:0.3", "warmup_step:20/20", "300:0.5", "step:1/9 train_loss:3.1"))
    assert done.column("steps") == [1]
    assert done.rows[0]["avg_w"] == pytest.approx(300, rel=0.15)
    assert done.stdout.startswith(b"warmup_step:20/20\nstep:1/9 train_loss:3.1 energy:")


@pytest.mark.parametrize("line", ["step 2 val_loss 2.0", "Saved checkpoint to out/2.pt"])
def test_validation_and_checkpoints_are_reported_apart(h100, line):
    done = wrap(h100, script("step 1", "500:0.5", "step 2", "300:1", line, "500:0.5", "step 3"))
    assert done.column("other_j")[1:] == [0, pytest.approx(300, rel=0.15)]
    assert done.rows[2]["energy_j"] == pytest.approx(250, rel=0.15)
    assert line.encode() + b"\n" in done.stdout
    assert b"validation and checkpoints used" in done.stderr


def test_steps_that_ran_before_a_validation_line_are_not_called_validation(h100):
    loads = ("iter 0", "500:0.6", "iter 10", "500:0.6", "300:1", "step 20: val loss 2.0", "iter 20")
    done = wrap(h100, script(*loads))
    assert done.rows[2]["energy_per_step_j"] == pytest.approx(30, rel=0.2)
    assert done.rows[2]["other_j"] == pytest.approx(300, rel=0.2)


def test_a_long_validation_bar_does_not_lose_the_window(h100):
    bar = ["--repeat", 90, "300:0.01", "--eprint", "Test: [{}/90] loss 1.0"]
    job = " ; ".join(
        " ".join(f"'{word}'" for word in simload(*part))
        for part in (
            ["--print", "step 1", "500:0.5", "--print", "step 2"],
            bar,
            ["500:0.5", "--print", "step 3"],
        )
    )
    last = wrap(h100, ["sh", "-c", job]).rows[-1]
    assert last["energy_j"] == pytest.approx(250, rel=0.2)
    assert last["other_j"] > 200


def test_several_ranks_make_one_window(h100):
    lines = [f"[rank{rank}] step {step}\n".encode() for step in (1, 2, 3) for rank in (0, 1)]
    done = wrap(h100, paced(*lines))
    assert done.column("steps") == [None, None, 1, None, 1, None]
    assert len(FIELDS.findall(done.stdout)) == 2


def test_a_counter_set_forward_gives_no_absurd_gap(h100):
    done = wrap(h100, paced(*(b"step %d\n" % step for step in (1, 2, 3, 90001, 90002))))
    assert done.column("steps") == [None, 1, 1, None, 1]


def test_a_bar_has_a_row_for_each_step_and_fields_at_its_end(h100):
    draws = [b"\r 9%%|#| %d/3 [00:01<00:09]" % count for count in range(4)]
    done = wrap(h100, paced(*draws, b"\n", descriptor=2))
    assert [(r["stream"], r["line"], r["step"]) for r in done.rows] == [("stderr", 1, n) for n in range(4)]
    assert re.match(re.escape(b"".join(draws)) + FIELDS.pattern + b"\n", done.stderr)


def test_python_that_never_flushes_gets_true_times(h100, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = wrap(h100, python("for n in range(4): time.sleep(0.3); print('step', n)"))
    assert all(seconds > 0.15 for seconds in done.column("duration_s")[1:])
    assert b"--pty" not in done.stderr


def test_bursts_get_a_warning_and_their_average(h100):
    bursts = [b"".join(b"step %d\n" % (10 * n + i) for i in range(10)) for n in range(3)]
    done = wrap(h100, paced(*bursts))
    assert done.stderr.count(b"--pty") == 1
    assert done.column("energy_j")[:10] == [None] * 10
    assert len(set(done.column("energy_j")[10:20])) == 1
    assert done.rows[10]["duration_s"] > 0.005


def test_pty_cures_a_program_that_buffers(h100):
    job = ["sh", "-c", "for n in 1 2 3 4 5; do sleep 0.15; echo step $n; done | sed -n p"]
    assert b"--pty" in wrap(h100, job).stderr
    done = wrap(h100, job, "--pty")
    assert b"--pty" not in done.stderr
    assert FIELDS.subn(b"", done.stdout) == (b"".join(b"step %d\n" % n for n in range(1, 6)), 4)


def test_no_step_suggests_a_pattern_and_the_pattern_works(h100):
    job = paced(b"generation 1\n", b"generation 3\n")
    assert b"--pattern" in wrap(h100, job).stderr
    done = wrap(h100, job, "--pattern", r"generation (\d+)")
    assert done.column("steps") == [None, 2]
    assert b"--pattern" not in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--pattern", "no group"],
        ["--steps-out", "missing/steps"],
        ["--steps-out", "a", "--out", "a"],
        ["--steps-out", "-"],
    ],
)
def test_bad_flags_are_refused_before_anything_runs(h100, tmp_path, flags):
    done = h100.run([JOULEMARK, "wrap", *flags, "touch", "ran"], cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (125, 1)
    assert not list(tmp_path.iterdir())


def test_a_run_that_cannot_start_leaves_the_last_step_file(h100):
    (h100.folder / "steps.jsonl").write_text('{"step": 7}\n')
    done = wrap(h100, ["true"], "--gpus", "5")
    assert (done.status, done.column("step")) == (125, [7])


def test_a_short_step_after_validation_keeps_only_its_own_time(h100):
    done = wrap(h100, script("step 1", "500:1", "step 2", "300:0.7", "val_loss 2.0", "500:0.3", "step 3"))
    assert done.rows[2]["energy_j"] == pytest.approx(150, rel=0.2)


def test_the_costliest_steps_are_listed_and_drawn(h100, tmp_path):
    job = script("step 1", "300:0.2", "step 2", "600:0.8", "step 3", "300:0.2", "step 4")
    done = wrap(
        h100, job, "--plot", tmp_path / "steps.svg", "--out", tmp_path / "result.json", "--label", "a<b"
    )
    assert re.findall(rb"joulemark: +step (\d+)", done.stderr)[0] == b"3"
    texts = set(ET.parse(tmp_path / "steps.svg").getroot().itertext())
    assert {"a<b", "Energy per step (J)"} <= texts
    assert json.loads((tmp_path / "result.json").read_text())["energy_j"] > done.rows[2]["energy_j"]


def test_all_counted_devices_are_in_a_step():
    with Machine(gpus=2, zones=server(1)) as machine:
        row = wrap(machine, script("step 1", "500:0.6", "step 2")).rows[1]
        assert len(row["devices"]) == 4
        assert sum(row["devices"].values()) == pytest.approx(row["energy_j"])


def test_an_estimate_is_marked_everywhere():
    with Machine(gpus=0) as machine:
        done = wrap(machine, python("for n in range(3): sum(range(9_000_000)); print('step', n)"))
    assert done.stdout.count(b"W source:estimated\n") == 2
    assert done.column("source") == [None, "estimated", "estimated"]
    assert b"J each on average (estimated)" in done.stderr
