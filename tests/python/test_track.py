"""Session(track=...): one run for each session, however its program ends."""

import sys
import textwrap
import time

import pytest

import joulemark
from harness import assert_true_to
from simulator import server
from tracking import LINK, Server, runs_of


@pytest.fixture
def project(request):
    """These tests share a home folder."""
    return request.node.name


def test_a_session_is_one_run_with_its_phases(machine, project, capsys):
    machine.load(0)
    with joulemark.Session(track=project, name="épreuve", country="FR") as session:
        machine.load(500)
        time.sleep(0.4)  # In no phase, but in the run.
        for _ in range(3):
            with session.phase("update", units=10):
                time.sleep(0.1)
        assert session.link is None
    session.close()
    (run,) = runs_of(machine, project)
    assert LINK.findall(capsys.readouterr().err) == [run["id"]] and session.link.endswith(run["id"])
    assert (run["name"], run["attribution"], run["exit_code"]) == ("épreuve", "whole_gpu", None)
    assert run["duration_s"] >= 0.7 and run["final"] and run["co2_g"] > 0
    assert_true_to(run, machine.true_energy(run), 0.03)
    assert list(run["summary"]) == list(session.summary()) == ["update"]
    for key in ("count", "total_energy_j", "energy_j"):
        assert run["summary"]["update"][key] == pytest.approx(session.summary()["update"][key])


ENDINGS = {
    "never closed": "session = start()",
    "dropped": "start()",
    "an exception": "session = start(); 1 / 0",
    "a forked child": """
        session = start()
        if os.fork() == 0:
            session.close()
            sys.exit()
        os.wait()
    """,
    "a child that only exits": """
        session = start()
        if os.fork() == 0:
            sys.exit()
        os.wait()
    """,
    "a worker": """
        def work():
            global session
            session = start()
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
    """,
    "a change of folder": """
        os.chdir(os.environ["JOULEMARK_HOME"])
        os.environ["JOULEMARK_HOME"] = "."
        session = start()
        os.chdir("/")
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_is_saved_and_sent_once(machine, project, ending):
    start = f"""
        import joulemark, multiprocessing, os, sys
        def start():
            session = joulemark.Session(track={project!r})
            session.begin("left open")
            return session
    """
    with Server() as tracker:
        program = textwrap.dedent(start) + textwrap.dedent(ENDINGS[ending])
        done = machine.run([sys.executable, "-c", program], env=tracker.env)
    (run,) = runs_of(machine, project)
    assert LINK.findall(done.stderr) == tracker.uploads == [run["id"]]
    assert (run["name"], run["summary"]["left open"]["count"]) == ("session", 1)


def test_measure_names_its_run(machine, project):
    with joulemark.measure("one solve", track=project):
        pass
    assert [run["name"] for run in runs_of(machine, project)] == ["one solve"]


def test_a_store_that_cannot_be_written_is_refused_at_the_start(machine, monkeypatch):
    monkeypatch.setenv("JOULEMARK_HOME", "/dev/null/home")
    with pytest.raises(OSError, match="JOULEMARK_HOME"):
        joulemark.Session(track="p")


def test_a_store_that_fails_at_the_end_is_told_and_raises_nothing(machine, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("JOULEMARK_HOME", str(tmp_path))
    with joulemark.Session(track="p") as session:
        (tmp_path / "runs.db").write_text("spoilt" * 1000)
    assert "was not saved" in capsys.readouterr().err and session.link is None


def test_ranks_that_each_count_the_cpu_say_so(make_machine, project, monkeypatch):
    machine = make_machine(gpus=0, zones=server(1))
    for ranks in ("1", "4"):
        monkeypatch.setenv("LOCAL_WORLD_SIZE", ranks)
        joulemark.Session(track=project).close()
    assert ["ranks_shared" in run["warning_codes"] for run in runs_of(machine, project)] == [False, True]
