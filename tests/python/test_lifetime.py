"""Exit, garbage collection, fork and Ctrl-C, each in a program of its own."""

import os
import signal
import subprocess
import sys
import textwrap

import joulemark

from .support import ML_PYTHON, ML_VARIABLES, needs_ml, read_json, run_program


def test_import_loads_little_and_starts_nothing(machine):
    program = """
        import os, sys
        before = set(sys.modules)
        import joulemark
        print(sorted({"typing", "json", "re", "inspect", "dataclasses"} & (set(sys.modules) - before)))
        print(len(os.listdir("/proc/self/task")), joulemark.__version__)
    """
    done = machine.run([sys.executable, "-S", "-c", textwrap.dedent(program)])
    assert done.stdout == f"[]\n1 {joulemark.__version__}\n"
    assert machine.calls("init") == 0


def test_a_session_never_closed_ends_at_exit_and_serves_later_handlers(machine, tmp_path):
    program = """
        import atexit, threading

        def last_words():
            with session.phase("too late") as phase:
                pass
            print(phase.energy_j, phase.warning_codes)
            session.save("phases.json")

        def mark_for_ever():
            while True:
                with session.phase("daemon"):
                    threading.Event().wait(0.001)

        atexit.register(last_words)
        import joulemark
        session = joulemark.Session()
        session.begin("left open")
        threading.Thread(target=mark_for_ever, daemon=True).start()
    """
    assert run_program(machine, program, cwd=tmp_path) == "None ['exiting']\n"
    assert read_json(tmp_path / "phases.json")["summary"]["left open"]["count"] == 1


def test_a_session_goes_with_its_last_phase(machine):
    program = """
        import os, time, joulemark
        threads = lambda: len(os.listdir("/proc/self/task"))
        with joulemark.Session().phase("kept") as phase:
            pass
        print(threads() > 1, phase.name)
        del phase
        while threads() > 1:
            time.sleep(0.01)
    """
    assert run_program(machine, program) == "True kept\n"


def test_a_garbage_cycle_with_an_open_phase_is_collected(machine):
    program = """
        import gc, joulemark

        def stream(cycle):
            with cycle[0].phase("suspended"):
                yield

        cycle = [joulemark.Session()]
        cycle.append(stream(cycle))
        next(cycle[1])
        del cycle
        print(gc.collect() > 0)
    """
    assert run_program(machine, program) == "True\n"


def test_a_forked_child_measures_nothing_and_saves_nothing(machine, tmp_path):
    program = """
        import os, sys, warnings, joulemark
        warnings.filterwarnings("ignore", ".*multi-threaded")
        parent = os.getpid()

        def wait_for_gpu():
            assert os.getpid() == parent

        with joulemark.Session(sync=wait_for_gpu) as session:
            with session.phase("outer") as outer:
                if os.fork() == 0:
                    with session.phase("child") as inner:
                        inner.units = 3
                    first, second = session.begin("a"), session.begin("b")
                    phases = [outer, inner, session.end(first), session.end(second)]
                    print([(phase.name, phase.energy_j, *phase.warning_codes) for phase in phases])
                    print(inner, session, session.summary())
                    session.save("child.json")
                    sys.exit(7)
                assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        session.save("parent.json")
    """
    assert run_program(machine, program, cwd=tmp_path).splitlines() == [
        str([(name, None, "forked") for name in ("outer", "child", "a", "b")]),
        "<Phase 'child': not measured> <Session of the parent process> no phases",
    ]
    assert os.listdir(tmp_path) == ["parent.json"]
    assert [(p["name"], p["final"]) for p in read_json(tmp_path / "parent.json")["phases"]] == [
        ("outer", True)
    ]


def test_a_forked_child_can_open_its_own_session(machine):
    program = """
        import os, time, warnings, joulemark
        warnings.filterwarnings("ignore", ".*multi-threaded")
        session = joulemark.Session()
        if os.fork() == 0:
            with joulemark.measure() as phase:
                time.sleep(0.3)
            print(round(phase.avg_w, -1))
        else:
            os.wait()
    """
    assert run_program(machine, program) == "400.0\n"


@needs_ml
def test_a_real_data_loader_forks_workers_that_mark_phases(machine):
    program = """
        import joulemark, torch
        session = joulemark.Session()

        class Numbers(torch.utils.data.Dataset):
            def __len__(self):
                return 8

            @session.phase("load")
            def __getitem__(self, index):
                return index

        for batch in torch.utils.data.DataLoader(Numbers(), num_workers=2, multiprocessing_context="fork"):
            with session.phase("step", units=batch.sum() + 1):
                pass
        print({name: (row["count"], int(row["units"])) for name, row in session.summary().items()})
    """
    done = machine.run([ML_PYTHON, "-c", textwrap.dedent(program)], env=ML_VARIABLES, timeout=600)
    assert (done.returncode, done.stdout) == (0, "{'step': (8, 36)}\n"), done.stderr


def test_ctrl_c_ends_the_phases_and_the_program(machine, tmp_path):
    program = """
        import signal, time, joulemark
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with joulemark.Session() as session, session.phase("interrupted"):
                print("ready", flush=True)
                while True:
                    time.sleep(0.01)
        finally:
            session.save("phases.json")
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    with subprocess.Popen(command, env=machine.env, cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGINT
    assert stderr.count("Traceback") == 1
    assert read_json(tmp_path / "phases.json")["phases"][0]["final"]


def test_other_threads_run_while_the_library_waits(machine):
    program = """
        import threading, time, joulemark
        opener = threading.Thread(target=joulemark.Session)
        opener.start()
        turns = 0
        while opener.is_alive():
            time.sleep(0.001)
            turns += 1
        print(turns)
    """
    assert int(run_program(machine, program)) >= 10
