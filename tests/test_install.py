"""An installed copy works after it is moved, for the command and for programs built against it."""

import os
import re
import shlex
import subprocess

import pytest

from harness import JOULEMARK, ROOT, summary_of
from simulator import BUILD_DIR

SANITIZED = re.search(r"(?m)^JM_SANITIZE:\w+=.+", (BUILD_DIR / "CMakeCache.txt").read_text())
pytestmark = pytest.mark.skipif(bool(SANITIZED), reason="a sanitized build is not for installing")


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needed_by(program):
    return set(re.findall(r"\(NEEDED\).*\[(lib\w+)", output_of("readelf", "--dynamic", program)))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    # --old-file: the build under test is not built again.
    output_of("make", "--old-file=all", "install", f"PREFIX={folder}/first place", cwd=ROOT)
    return (folder / "first place").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.glob("lib*/**/libjoulemark.a")).parent


def test_the_installed_command_measures_and_needs_only_libc(prefix, h100):
    program = prefix / "bin/joulemark"
    assert summary_of(h100.run([program, "run", "true"]).stderr)["source"] == "measured"
    assert needed_by(program) <= {"libc", "libm", "libdl", "libpthread", "librt"}


def test_no_installed_text_names_the_checkout_or_the_first_prefix(prefix):
    texts = [path for path in prefix.rglob("*") if path.suffix in (".pc", ".cmake", ".h")]
    assert len(texts) == 4
    assert [
        path for path in texts if str(ROOT) in path.read_text() or "first place" in path.read_text()
    ] == []


def test_destdir_stages_an_install(tmp_path):
    output_of("make", "--old-file=all", "install", "PREFIX=/opt/joulemark", f"DESTDIR={tmp_path}", cwd=ROOT)
    assert (tmp_path / "opt/joulemark/bin/joulemark").is_file()


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_c_example_builds_with_pkg_config(libdir, h100, tmp_path, static):
    env = {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", *["--static"] * static, "joulemark", env=env)
    flags = flags.replace("-ljoulemark", "-l:libjoulemark.a") if static else f"{flags} -Wl,-rpath,{libdir}"
    program = tmp_path / "phases"
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of("cc", *strict, ROOT / "examples/phases/phases.c", *shlex.split(flags), "-o", program)
    assert ("libjoulemark" in needed_by(program)) != static

    text = output_of(program, env=h100.env)
    rows = re.findall(r"(?m)^(\w+) +5 times: (\S+) \+- \S+ J in (\S+) s, measured$", text)
    assert [name for name, _, _ in rows] == ["generate", "sort"]
    assert float(rows[1][1]) / float(rows[1][2]) == pytest.approx(70, rel=0.1)


def test_the_cpp_example_builds_with_cmake(prefix, no_meters, tmp_path):
    output_of("cmake", "-S", ROOT / "examples/cmake", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    for program in ("solve", "solve_static"):
        text = output_of(tmp_path / program, env=no_meters.env)
        assert re.fullmatch(r"solve gave 50\.0 for \S+ \+- \S+ J in \S+ s, estimated\n", text)
    assert "libjoulemark" not in needed_by(tmp_path / "solve_static")


def test_the_demo_runs_on_a_machine_without_meters(no_meters, tmp_path):
    (tmp_path / "joulemark").symlink_to(JOULEMARK)
    done = no_meters.run([ROOT / "examples/demo.sh", tmp_path / "joulemark"])
    assert done.returncode == 0
    assert float(summary_of(done.stderr)["total"]) > 0
    assert "<svg" in (tmp_path / "demo.svg").read_text()
