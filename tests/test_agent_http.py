"""What the agent refuses, and how it bears slow, idle and malformed clients."""

import contextlib
import select

import pytest

from harness import assert_refused, joulemark
from serving import JSON, agent_on, reply_on
from simulator import Machine

TOKEN = "0123456789abcdef0123"
START = b"POST /phase/start HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


@pytest.fixture(scope="module")
def agent():
    with Machine(gpus=0) as machine, agent_on(machine) as running:
        yield running


def assert_error(answer, status, *words):
    assert answer[0] == status, answer
    assert list(answer[1]) == ["error"]
    assert all(word in answer[1]["error"] for word in words), answer


@pytest.mark.parametrize(
    "body",
    [
        "",
        "{",
        "[]",
        '"a"',
        "{}",
        '{"name": 1}',
        '{"name": ""}',
        '{"name": "a\\"b"}',
        '{"name": "a\\nb"}',
        '{"name": "a\\u0000"}',
        '{"name": "\\u00e9"}',
        b'{"name": "\xff"}',
        '{"name": "*"}',
        '{"name": "a"} x',
        '{"name": "%s"}' % ("a" * 65),
        "[" * 4000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_bad_body_or_name_is_a_400(agent, body):
    assert_error(agent.ask("POST", "/phase/start", body, JSON), 400)


def test_every_allowed_character_and_json_type_is_taken(agent):
    name = "aZ09 ._:/+#()=,-".ljust(64, "x")
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert agent.ask("POST", "/phase/start", {"name": name}, headers)[1]["name"] == name
    assert agent.post("/phase/end", id=None, name=name, units=None)["units"] is None


def test_a_refused_end_leaves_the_phase_open(agent):
    phase = agent.start("kept")
    for body in ({"id": phase, "units": -1}, {"id": phase, "units": "3"}, {"id": 1}, {}):
        assert_error(agent.ask("POST", "/phase/end", body), 400)
    for body in ({"id": "p0"}, {"id": phase + "000"}, {"id": phase[1:]}, {"name": "never"}):
        assert_error(agent.ask("POST", "/phase/end", body), 404)
    agent.end(phase)
    assert_error(agent.ask("POST", "/phase/end", {"id": phase}), 404, phase)


@pytest.mark.parametrize(
    "kind", [None, "text/plain", "application/x-www-form-urlencoded", "application/jsonl"]
)
@pytest.mark.parametrize("path", ["/phase/start", "/phase/end", "/phase/reset"])
def test_a_body_of_another_type_is_a_415(agent, path, kind):
    assert_error(
        agent.ask("POST", path, '{"name": "a"}', kind and {"Content-Type": kind}), 415, "Content-Type"
    )


def test_browsers_are_refused(agent):
    for method, path in (
        ("POST", "/phase/start"),
        ("OPTIONS", "/phase/end"),
        ("POST", "/phase/reset"),
        ("GET", "/phases"),
    ):
        for origin in ("http://page.example", "null", "", agent.url):
            assert_error(agent.ask(method, path, {"name": "a"}, {"Origin": origin}), 403, "Origin")
    for host in ("page.example", "localhost.page.example:80", "127.0.0.1.page.example"):
        assert_error(agent.ask("GET", "/jobs", headers={"Host": host}), 403, "Host")
    for host in ("LOCALHOST", "localhost:1", "[::1]:9877", "127.0.0.2"):
        agent.get("/metrics", headers={"Host": host})


def test_unknown_routes_and_methods_are_explained(agent):
    assert_error(agent.ask("GET", "/"), 404, "/metrics")
    assert_error(agent.ask("GET", "/phase/reset"), 405, "POST")
    assert_error(agent.ask("DELETE", "/phases"), 405, "GET")
    assert_error(agent.ask("GET", "/cpu?after_ns=x"), 400, "after_ns")
    with agent.client() as kept:
        assert agent.ask("HEAD", "/metrics", over=kept) == (200, "")
        assert "joules_agent_info" in agent.get("/metrics?x=1", over=kept)


def test_a_large_body_is_a_413_whether_or_not_it_is_sent(agent):
    assert agent.ask("POST", "/phase/start", '{"name": "a"}'.ljust(4096), JSON)[0] == 200
    for size in (4097, 2_000_000):
        assert_error(agent.ask("POST", "/phase/start", " " * size, JSON), 413, "4096 bytes")


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (START + b"Content-Length: 99999999999\r\n\r\n", 413),
        (START + b"Content-Length: 5000\r\nExpect: 100-continue\r\n\r\n", 413),
        (START + b"Transfer-Encoding: chunked\r\n\r\n" + (b"800\r\n" + b" " * 2048 + b"\r\n") * 3, 413),
        (START + b"Transfer-Encoding: chunked\r\n\r\n" + b"0" * 100_000, 413),
        (START + b"Content-Length: -1\r\n\r\n", 400),
        (START + b"X: " + b"a" * 9000 + b"\r\n\r\n", 400),
        (b"GET /" + b"a" * 9000, 400),
        (b"\x16\x03\x01\x00\xff\r\n\r\n", 400),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_malformed_requests_get_json_too(agent, request_bytes, status):
    with agent.connect() as connection:
        connection.sendall(request_bytes)
        assert_error(reply_on(connection), status)
    agent.get("/metrics")


def test_continue_chunks_and_pipelines_work(agent):
    with agent.connect() as connection:
        connection.sendall(START + b"Content-Length: 12\r\nExpect: 100-continue\r\n\r\n")
        assert b" 100 " in connection.recv(100)
        connection.sendall(b'{"name":"a"}')
        assert reply_on(connection)[0] == 200
        connection.sendall(START + b'Transfer-Encoding: chunked\r\n\r\nc\r\n{"name":"b"}\r\n0\r\n\r\n')
        assert reply_on(connection)[1]["name"] == "b"
        connection.sendall(b"GET /energy HTTP/1.1\r\n\r\n" * 20 + b"GET /phases HTTP/1.0\r\n\r\n")
        assert b"".join(iter(lambda: connection.recv(65536), b"")).count(b" 200 OK") == 21


def test_clients_that_leave_before_their_reply_harm_nothing(agent):
    for path in [b"/phases", b"/metrics", b"/energy", b"/jobs"] * 20:
        with agent.connect() as connection:
            connection.sendall(b"GET " + path + b" HTTP/1.1\r\n\r\n")
    agent.get("/phases")


def test_idle_clients_push_out_their_own_kind(agent):
    with agent.client() as kept, contextlib.ExitStack() as stack:
        phase = agent.start("kept", over=kept)
        idle = [stack.enter_context(agent.connect()) for _ in range(600)]
        agent.get("/metrics")
        assert_error(reply_on(idle[0]), 503, "512 connections")
        agent.end(phase, over=kept)


def test_a_request_that_drips_is_cut_off(agent):
    with agent.connect() as connection:
        connection.sendall(START + b"X: ")
        for _ in range(120):
            if select.select([connection], [], [], 0.5)[0]:
                break
            connection.sendall(b"a")
        assert_error(reply_on(connection), 408, "10 s")


def test_a_token_guards_marks_but_not_reads_from_this_machine(no_meters, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    with agent_on(no_meters, "--token-file", tmp_path / "token") as guarded:
        for given in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", f"Basic {TOKEN}"):
            assert_error(guarded.ask("POST", "/phase/reset", headers={"Authorization": given}), 401, "Bearer")
        assert guarded.ask("POST", "/phase/reset", headers={"Authorization": f"bearer {TOKEN}"})[0] == 200
        guarded.get("/metrics")


@pytest.mark.parametrize(
    "text", ["", "short", f"{TOKEN} {TOKEN}", f"{TOKEN}\n{TOKEN}", "\ufeff" + TOKEN, "a" * 999], ids=len
)
def test_a_bad_token_never_leaves_the_agent_open(no_meters, tmp_path, text):
    (tmp_path / "token").write_text(text)
    assert_refused(joulemark(no_meters, "agent", "--port", 0, "--token-file", tmp_path / "token"), 2, "token")
    assert_refused(
        joulemark(no_meters, "agent", "--port", 0, env={"JOULEMARK_AGENT_TOKEN": text}), 2, "TOKEN"
    )
