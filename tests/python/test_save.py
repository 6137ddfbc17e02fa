import json
import os
import stat

import pytest

from .support import read_json, run_program


@pytest.fixture
def session(session):
    session.end(session.begin("work"))
    return session


@pytest.mark.parametrize("bad", ["missing/phases.json", "folder", "new/", "file/phases.json"])
def test_a_bad_path_is_named_and_loses_nothing(session, tmp_path, bad):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OSError) as failure:
        session.save(f"{tmp_path}/{bad}")
    assert failure.value.filename == f"{tmp_path}/{bad}"
    session.save(tmp_path / "good.json")
    assert [result["name"] for result in read_json(tmp_path / "good.json")["phases"]] == ["work"]
    assert sorted(os.listdir(tmp_path)) == ["file", "folder", "good.json"]


def test_a_write_that_fails_halfway_keeps_the_old_file(machine, tmp_path):
    (tmp_path / "phases.json").write_text("old")
    program = """
        import errno, resource, joulemark
        session = joulemark.Session()
        session.end(session.begin("work"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            session.save("phases.json")
        except OSError as error:
            print(errno.errorcode[error.errno])
    """
    assert run_program(machine, program, cwd=tmp_path) == "EFBIG\n"
    assert os.listdir(tmp_path) == ["phases.json"]
    assert (tmp_path / "phases.json").read_text() == "old"


def test_a_link_and_a_mode_survive(session, tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o640)
    link.symlink_to(real)
    session.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert list(read_json(real)["summary"]) == ["work"]


def test_a_path_takes_the_node_and_the_rank(session, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURMD_NODENAME", "n2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    monkeypatch.setenv("RANK", "9")
    session.save(tmp_path / "%h-%r-%%r-5%.json")
    assert os.listdir(tmp_path) == ["n2-9-%r-5%.json"]


def test_a_pipe_is_written_to(machine):
    printed = run_program(machine, "import joulemark; joulemark.Session().save('/dev/stdout')")
    assert json.loads(printed) == {"schema": 1, "phases": [], "summary": {}}
