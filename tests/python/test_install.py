"""pip, in fresh virtual environments, with no package index."""

import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

import joulemark
from surface_live import listening

from .support import ROOT, run_program

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "PYTHONPATH": ""}


# Unoptimised, for the tests that are about where the sources come from.
QUICK = {"CMAKE_BUILD_TYPE": "None"}


def run(*command, **options):
    options = {"env": os.environ | OFFLINE, "capture_output": True, "text": True} | options
    done = subprocess.run([str(word) for word in command], check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def call_backend(source, call):
    program = f"import joulemark_backend as backend; print(backend.{call})"
    return {"args": [sys.executable, "-B", "-c", program], "cwd": source / "python/backend", "text": True}


@pytest.fixture
def checkout(tmp_path):
    """A copy of the sources, at a path with a space in it."""

    def left_out(folder, names):
        return [
            name
            for name in names
            if folder == str(ROOT) and name.startswith((".", "build", "dist", "node_modules", "tests"))
        ]

    return shutil.copytree(ROOT, tmp_path / "check out", ignore=left_out, symlinks=True)


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    return tmp_path / "venv"


def check_installed(machine, venv, checkout):
    shutil.rmtree(checkout)
    program = """
        import importlib.metadata, importlib.resources, time, joulemark, joulemark.monitor
        with joulemark.measure() as phase:
            time.sleep(0.3)
        print(round(phase.avg_w, -1), importlib.metadata.version("joulemark"))
        print(importlib.resources.files("joulemark").joinpath("py.typed"))
    """
    figures, marker = run_program(machine, program, venv / "bin/python", env=OFFLINE, cwd=venv).splitlines()
    assert figures == f"400.0 {joulemark.__version__}"
    assert marker.startswith(str(venv))
    assert os.path.exists(marker)

    command = venv / "bin/joulemark"
    assert command.read_bytes().startswith(b"\x7fELF")
    result = json.loads(machine.run([command, "run", "--json", "--", "sleep", "0.3"], cwd=venv).stdout)
    assert result["avg_w"] == pytest.approx(400, rel=0.02)

    with listening(machine, command, "agent") as agent:
        assert agent.mark("a")["source"] == "measured"
    with listening(machine, command, "serve") as server:
        assert "<html" in server.get("/")


def test_the_checkout_installs_and_is_left_clean(machine, venv, checkout):
    before = sorted(os.listdir(checkout))
    run(venv / "bin/pip", "install", checkout)
    assert sorted(os.listdir(checkout)) == before
    check_installed(machine, venv, checkout)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_git_url_installs(machine, venv, checkout):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Sources"]):
        run("git", *arguments, cwd=checkout)
    run(venv / "bin/pip", "install", f"git+{checkout.as_uri()}", env=os.environ | OFFLINE | QUICK)
    check_installed(machine, venv, checkout)


def test_a_wheel_built_from_the_sdist_installs_with_no_compiler_and_uninstalls(
    machine, venv, checkout, tmp_path
):
    name = subprocess.check_output(**call_backend(checkout, f"build_sdist({str(tmp_path)!r})")).strip()
    with tarfile.open(tmp_path / name) as sdist:
        assert f"joulemark-{joulemark.__version__}/PKG-INFO" in sdist.getnames()
    run(venv / "bin/pip", "wheel", "--wheel-dir", tmp_path, tmp_path / name, env=os.environ | OFFLINE | QUICK)
    (wheel,) = tmp_path.glob(f"joulemark-{joulemark.__version__}-py3-none-linux_*.whl")
    run(venv / "bin/pip", "install", wheel, env=os.environ | OFFLINE | {"PATH": str(venv / "bin")})
    check_installed(machine, venv, checkout)
    run(venv / "bin/pip", "uninstall", "--yes", "joulemark")
    assert not list(venv.rglob("*joulemark*"))


def test_missing_build_packages_are_named(tmp_path):
    build = call_backend(ROOT, f"build_wheel({str(tmp_path)!r})")
    done = subprocess.run(**build, env={"PATH": str(tmp_path)}, capture_output=True, check=False)
    assert done.returncode == 1
    assert "apt-get install cmake make gcc libc6-dev libjansson-dev" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_build_that_would_lack_a_helper_program_says_what_to_install(tmp_path):
    build = call_backend(ROOT, f"build_wheel({str(tmp_path)!r})")
    (tmp_path / "without.cmake").write_text('set(HPDF "" CACHE FILEPATH "")')
    env = os.environ | {"CMAKE_TOOLCHAIN_FILE": str(tmp_path / "without.cmake")}
    done = subprocess.run(**build, env=env, capture_output=True, check=False)
    assert done.returncode == 1
    assert "libhpdf-dev" in done.stderr.splitlines()[-1]
    assert "helpers=optional" in done.stderr
