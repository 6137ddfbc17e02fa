"""Uploads: once, durably, and within the stated limits."""

import contextlib
import http.client
import json
import resource
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from server_rig import Server, make_run, serving


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as running:
        yield running


def stored_ids(server):
    return sorted(run["id"] for run in server.get("runs", project="p", limit=1000)["runs"])


def nested(depth):
    """A run whose JSON has that many levels."""
    return json.dumps(make_run(extra="X")).replace('"X"', "[" * (depth - 1) + "]" * (depth - 1)).encode()


def test_a_run_sent_twice_is_kept_once(server):
    run = make_run(summary={"load": {"count": 1}}, from_a_newer_client=[1])
    replies = [server.post(run), server.post({**run, "energy_j": 5})]
    assert [(it.status, it.json) for it in replies] == [(201, {"id": run["id"]}), (200, {"id": run["id"]})]
    assert server.get(f"runs/{run['id']}") == run
    assert server.get("project", project="p")["energy_j"] == 100


def test_32_writers_that_all_repeat_each_other_double_nothing(server):
    runs = [make_run() for _ in range(16)]
    with ThreadPoolExecutor(32) as pool:
        statuses = [reply.status for reply in pool.map(server.post, [run for run in runs for _ in range(4)])]
    assert (statuses.count(201), statuses.count(200)) == (16, 48)
    assert stored_ids(server) == sorted(run["id"] for run in runs)


def test_what_was_acknowledged_survives_kill_9(tmp_path):
    acknowledged = []

    def write(_):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for _ in range(100):
                acknowledged.append(server.upload([make_run()])[0]["id"])

    with serving(tmp_path) as server, ThreadPoolExecutor(8) as pool:
        writers = pool.map(write, range(8))
        wait_until(lambda: len(acknowledged) >= 20)
        server.process.kill()
        server.process.wait()
        list(writers)
    with server.running():
        stored = stored_ids(server)
        assert set(acknowledged) <= set(stored)
        assert len(set(stored)) == server.get("project", project="p")["runs"]


def test_a_full_disk_acknowledges_nothing(tmp_path):
    with serving(tmp_path) as server:
        kept = server.upload([make_run()])[0]
        size = (tmp_path / "runs.db").stat().st_size
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        big = make_run(padding="x" * 100_000)
        reply = server.post(big)
        assert (reply.status, "store" in reply.json["error"]) == (503, True)
        assert stored_ids(server) == [kept["id"]]
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        server.upload([big])


def test_a_locked_store_delays_no_refusal(server):
    server.upload([make_run()])
    with contextlib.closing(sqlite3.connect(server.home / "runs.db")) as store, ThreadPoolExecutor(1) as pool:
        store.execute("BEGIN IMMEDIATE")
        waiting = pool.submit(server.post, make_run())
        assert (server.post(nested(9)).status, len(stored_ids(server))) == (400, 1)
        assert not waiting.done()
        store.rollback()
        assert waiting.result().status == 201


def test_size_is_limited_before_the_body_comes(server):
    limit = server.get("me")["limits"]["upload_bytes"]
    assert server.post(json.dumps(make_run()).ljust(limit).encode()).status == 201
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(f"POST /api/v1/runs HTTP/1.1\r\nContent-Length: {limit + 1}\r\n\r\n".encode())
        reply = link.makefile().read()
    assert " 413 " in reply
    assert str(limit) in reply


def test_depth_is_limited(server):
    limit = server.get("me")["limits"]["upload_depth"]
    assert server.post(nested(limit)).status == 201
    server.upload([make_run('"' + "[" * 20 + "\\")])
    for depth in (limit + 1, 1000, 1_000_000):
        reply = server.post(nested(depth))
        assert reply.status == 400
        assert f"{limit} levels" in reply.json["error"]


def test_rate_is_limited_for_each_owner(tmp_path):
    with serving(tmp_path, "--upload-rate", "1") as server:
        server.upload([make_run()])
        reply = server.post(make_run(), key=server.add_key("ada"))
        assert reply.status == 429
        assert 1 <= int(reply.headers["Retry-After"]) <= 60
        assert "1 uploads a minute" in reply.json["error"]
        assert len(stored_ids(server)) == 1
        server.upload([make_run()], key=server.add_key("bo"))


def test_the_allowance_comes_back(tmp_path):
    with serving(tmp_path, "--upload-rate", "60") as server:
        wait_until(lambda: server.post(b"{}").status == 429)
        wait_until(lambda: server.post(make_run()).status == 201)


def test_bad_uploads_are_named_and_not_kept(server):
    for body, named in [
        (b"", "not valid JSON"),
        (b"[]", "object"),
        (b'{"name": "\xff"}', "not valid JSON"),
        (make_run(avg_w=float("nan")), "not valid JSON"),
        (make_run(id="../1"), '"id"'),
        (make_run(source="guessed"), '"source"'),
        (make_run(project=""), "project"),
    ]:
        reply = server.post(body)
        assert (reply.status, named in reply.json["error"]) == (400, True), reply.data
    assert server.ask("/api/v1/runs", "POST", "{}", {"Content-Type": "text/plain"}).status == 415
    assert server.ask("/api/v1/runs", "DELETE").status == 405
    assert server.get("projects")["projects"] == []


def test_a_damaged_store_is_refused_at_the_start(tmp_path):
    (tmp_path / "runs.db").write_bytes(b"not a database" * 100)
    done = Server(tmp_path).command("serve", "--port", "0")
    assert (done.returncode, "runs.db" in done.stderr) == (1, True)
