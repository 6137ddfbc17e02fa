"""No acknowledged run is lost or doubled, and the store opens, whatever befalls its writers."""

import shutil

import pytest

import tracking
from harness import JOULEMARK, ROOT, assert_refused, joulemark, started, summary_of, wait_until
from tracking import Server, audit, database, runs_of, track


def test_32_writers_start_a_store_at_once(no_meters):
    acknowledged = tracking.write_at_once(no_meters, 32, 2)
    assert len(set(acknowledged.values())) == 64
    assert audit(no_meters, acknowledged) == (0, 0)


def test_writers_killed_at_any_moment(no_meters):
    acknowledged, _ = tracking.kill_during_writes(no_meters, 12)
    assert {f"after {number}" for number in range(12)} <= set(acknowledged)
    assert audit(no_meters, acknowledged) == (0, 0)


def test_a_writer_killed_before_its_commit_has_acknowledged_nothing(no_meters):
    track(no_meters, "before")
    with database(no_meters) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        with started(no_meters, [JOULEMARK, "run", "--track", "p", "true"]) as writer:
            wait_until((no_meters.home / "runs.db-journal").exists)
            writer.kill()
            assert "saved" not in writer.err.drain()
    track(no_meters, "after")
    assert [run["name"] for run in runs_of(no_meters)] == ["before", "after"]


def test_a_full_disk_is_told_and_spares_the_command_and_the_store(no_meters):
    acknowledged, done = tracking.fill_disk(no_meters, 8)
    assert {"first", "last"} <= set(acknowledged) < set(done)
    for name, outcome in done.items():
        assert outcome.returncode == 0 and summary_of(outcome.stderr)
        assert (name in acknowledged) != ("was not saved" in outcome.stderr)
    assert audit(no_meters, acknowledged) == (0, 0)
    assert len(runs_of(no_meters)) == len(acknowledged)


def test_a_run_that_the_disk_cannot_take_still_reaches_the_server(no_meters):
    track(no_meters, "first")
    with Server() as server:
        done = track(no_meters, "second", env=server.env, preexec_fn=tracking.no_room_past(1000))
    assert "not saved on this machine" in done.stderr and f"{server.url}/runs/" in done.stderr
    assert server.names == ["second"]


def test_after_an_outage_each_run_is_sent_once(no_meters):
    with Server(up=False) as server:
        acknowledged = tracking.outlast_outage(no_meters, server, 8)
    assert len(acknowledged) == 16
    assert sorted(server.uploads) == sorted(acknowledged.values())
    assert audit(no_meters, acknowledged) == (0, 0)


def test_the_journal_is_one_that_nfs_can_hold(no_meters):
    track(no_meters, "one")
    with database(no_meters) as store:
        assert store.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert (no_meters.home / "runs.db").stat().st_mode & 0o777 == 0o600


def test_a_saved_version_1_store_is_read_and_added_to(no_meters):
    shutil.copyfile(ROOT / "tests/fixtures/store-1.db", no_meters.home / "runs.db")
    track(no_meters, "today", "training")
    runs = {run["name"]: run for run in runs_of(no_meters, "training")}
    assert set(runs) == {"épreuve 試験", "steps", "phases", "today"}
    assert runs["épreuve 試験"]["energy_j"] == pytest.approx(120.12006)
    assert runs["steps"]["steps"]["count"] == 3
    assert runs["phases"]["summary"]["update"]["count"] == 2
    assert audit(no_meters, {}) == (0, 0)


def newer(machine):
    track(machine, "one")
    with database(machine) as store:
        store.execute("PRAGMA user_version = 99")


def foreign(machine):
    with database(machine) as store:
        store.execute("CREATE TABLE recipes (name)")


def garbage(machine):
    (machine.home / "runs.db").write_text("not a database\n" * 100)


@pytest.mark.parametrize(
    ("spoil", "said"), [(newer, "upgrade joulemark"), (foreign, "another program's"), (garbage, "backup")]
)
def test_a_store_that_is_not_ours_to_write_is_refused_untouched(no_meters, spoil, said):
    spoil(no_meters)
    before = (no_meters.home / "runs.db").read_bytes()
    assert_refused(joulemark(no_meters, "run", "--track", "p", "echo", "ran"), 125, "runs.db", said)
    assert_refused(joulemark(no_meters, "runs"), 1, said)
    assert (no_meters.home / "runs.db").read_bytes() == before
    assert joulemark(no_meters, "run", "true").returncode == 0
