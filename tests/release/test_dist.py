"""What `make dist` makes, each installed away from the checkout and used as a newcomer would."""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

from harness import PATIENCE_S, ROOT, assert_true_to
from simulator import simload
from surface_live import listening

TOOLS = Path(os.environ.get("TOOLS_DIR") or Path.home() / ".cache/joulemark-dev")
pytestmark = pytest.mark.skipif(
    not (TOOLS / "portable/.installed").exists() or not shutil.which("dpkg"),
    reason="needs dpkg, and the toolchain that scripts/dist-setup.sh installs",
)

LIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux.*")
SESSION = """
import joulemark, json, time
with joulemark.Session(track="p", name="session") as session, session.phase("a") as phase:
    time.sleep(0.3)
print(json.dumps([joulemark.__file__, phase.source, phase.energy_j]))
"""


def output_of(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dpkg(root, *words):
    """On a system of its own, which has no libc6 on record."""
    forced = "--force-depends,not-root,script-chrootless,bad-path"
    return output_of("dpkg", f"--root={root}", f"--log={root}/log", forced, *words)


def install_deb(dist, root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg(root, "--install", *dist.glob("*.deb"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    output_of("make", "dist", f"DIST_DIR={folder}", cwd=ROOT)
    output_of("sha256sum", "--check", "SHA256SUMS", cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["archive", "deb", "wheel"])
def installed(request, dist, tmp_path_factory):
    """Its prefix, its Python, and what that needs on its path."""
    folder = tmp_path_factory.mktemp("some where")
    if request.param == "archive":
        output_of("tar", "xf", *dist.glob("*.tar.gz"), "-C", folder)
        (prefix,) = folder.iterdir()
        return prefix, sys.executable, prefix / "lib/python"
    if request.param == "deb":
        install_deb(dist, folder)
        return folder / "usr", sys.executable, folder / "usr/lib/python3/dist-packages"
    output_of(sys.executable, "-m", "venv", folder)
    output_of(folder / "bin/python", "-m", "pip", "--isolated", "install", "--no-index", *dist.glob("*.whl"))
    return folder, folder / "bin/python", ""


def programs_in(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    return [
        path
        for path in files
        if "joulemark" in str(path.relative_to(prefix)) and path.read_bytes()[:4] == b"\x7fELF"
    ]


def test_it_measures_serves_and_reports(installed, h100, tmp_path, monkeypatch):
    prefix, python, python_path = installed
    monkeypatch.chdir(tmp_path)
    program = tmp_path / "linked"
    program.symlink_to(prefix / "bin/joulemark")

    def json_from(*command, **options):
        return json.loads(output_of(*command, env={**h100.env, **options}))

    result = json_from(program, "run", "--json", "--track", "p", "--label", "été", *simload("500:1"))
    assert_true_to(result, h100.true_energy(result), 0.05)

    commands = [shlex.join(simload(f"{watts}:0.3")) for watts in (600, 200)]
    comparison = json_from(program, "compare", "--json", "--runs", 2, "--warmup", 0, *commands)
    assert comparison["blocks"][0]["commands"][1]["vs_baseline"]["energy_change_pct"] < 0

    module, source, energy_j = json_from(python, "-c", SESSION, PYTHONPATH=str(python_path))
    assert module.startswith(str(prefix)) and source == "measured" and energy_j > 0

    with listening(h100, program, "agent") as agent:
        assert agent.mark("a")["source"] == "measured"
    with listening(h100, program, "serve") as server:
        assert "<html" in server.get("/")
        assert [project["name"] for project in server.get("/api/v1/projects")["projects"]] == ["p"]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{server.url}/api/v1/report.pdf?project=p", timeout=PATIENCE_S) as reply:
            assert reply.read().startswith(b"%PDF")

    output_of(program, "report", "p", "--pdf", "r.pdf", env=h100.env)
    output_of("qpdf", "--check", "r.pdf")
    assert {"été", "session"} <= set(output_of("pdftotext", "r.pdf", "-").split())
    assert list(prefix.glob("share/man/man1/joulemark.1*"))


def test_it_needs_nothing_but_glibc_2_17(installed):
    prefix = installed[0]
    programs = programs_in(prefix)
    assert {"joulemark", "joulemark-agent", "joulemark-server"} < {path.name for path in programs}
    for path in programs:
        listing = output_of("readelf", "--wide", "--dynamic", "--version-info", path)
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", listing)) <= 17, path
        assert "GLIBC_ABI" not in listing and "GLIBC_PRIVATE" not in listing
        assert all(
            place.startswith("$ORIGIN") for place in re.findall(r"(?:path: \[|:(?=/))(\S*)", listing)
        ), path
        others = {name for name in re.findall(r"\(NEEDED\).*\[(.+)\]", listing) if not LIBC.fullmatch(name)}
        found = dict(re.findall(r"(\S+) => (.+) \(", output_of("ldd", path)))
        assert all(found[name].startswith(str(prefix)) for name in others), path
        assert "libexec" in path.parts or not others
        assert str(ROOT).encode() not in path.read_bytes()


def test_it_runs_on_glibc_2_17_itself(installed, no_meters, tmp_path):
    """The toolchain's own copy. This machine's Fontconfig does not load there, which must do no harm."""
    prefix = installed[0]
    (loader,) = TOOLS.glob("portable/*/sysroot/lib64/ld-2.17.so")
    old = [loader, "--inhibit-cache", "--library-path", loader.parent]
    output_of(
        *old, prefix / "bin/joulemark", "run", "--track", "p", "--label", "训练", "true", env=no_meters.env
    )
    server = prefix / "libexec/joulemark/joulemark-server"
    output_of(*old, server, "report", "p", "--pdf", tmp_path / "r.pdf", env=no_meters.env)
    assert "训练" in output_of("pdftotext", tmp_path / "r.pdf", "-")


def test_each_library_comes_with_its_licence(installed):
    prefix = installed[0]
    folders = [path for path in (prefix / "share/doc/joulemark/licences").iterdir() if any(path.iterdir())]
    packages = {"hpdf": "haru", "z": "zlib"}
    bundled = [re.match("lib([a-z]+)", path.name)[1] for path in (prefix / "libexec/joulemark/lib").iterdir()]
    for name in [*bundled, "jansson", "sqlite", "dejavu"]:
        assert any(packages.get(name, name) in folder.name for folder in folders), name


def test_the_wheel_says_where_it_runs(dist):
    (wheel,) = dist.glob("*.whl")
    platforms = [f"manylinux_2_17_{platform.machine()}", f"manylinux2014_{platform.machine()}"]
    assert wheel.name.endswith(f"-py3-none-{'.'.join(platforms)}.whl")
    with zipfile.ZipFile(wheel) as archive:
        (facts,) = [archive.read(name).decode() for name in archive.namelist() if name.endswith("/WHEEL")]
    assert re.findall("Tag: py3-none-(.+)", facts) == platforms


def test_the_package_has_the_service_and_leaves_nothing_behind(dist, tmp_path):
    install_deb(dist, tmp_path)
    unit = (tmp_path / "lib/systemd/system/joulemark-agent.service").read_text()
    assert "\nExecStart=/usr/bin/joulemark agent " in unit
    assert (tmp_path / "usr/share/zsh/vendor-completions/_joulemark").exists()
    output_of(sys.executable, "-m", "compileall", tmp_path / "usr/lib/python3")
    dpkg(tmp_path, "--purge", "joulemark")
    assert list(tmp_path.rglob("*joulemark*")) == []
