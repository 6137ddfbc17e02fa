"""Keys, and who may see what."""

import contextlib
import json
import re
import socket
import sqlite3

import pytest

from harness import ROOT, assert_refused
from server_rig import Server, make_run, serving

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
RUN = make_run(project="secret", name="hidden")
ROUTES = [
    "projects",
    "project?project=secret",
    "names?project=secret",
    "runs?project=secret",
    "runs.csv?project=secret",
    "report.pdf?project=secret",
    "compare?project=secret&a=hidden&b=other",
    *(f"runs/{RUN['id']}{part}" for part in ("", "/phases.csv", "/steps.csv", "/report.pdf")),
]
PATHS = [
    *("/", "/history?project=secret", "/compare", f"/runs/{RUN['id']}", "/sign-in", "/nothing", "/api/v1/me"),
    *(f"/assets/{file.name}" for file in (ROOT / "web").iterdir()),
    *(f"/api/v1/{route}" for route in ROUTES),
]


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as running:
        running.upload([RUN, make_run(project="secret", name="other")])
        yield running


def sign_in(server, key, path="/", **headers):
    return server.ask(path, "POST", f"key={key}", {**FORM, **headers}, key=None)


def cookie_of(reply):
    return {"Cookie": "theme=x; " + reply.headers["Set-Cookie"].partition(";")[0] + "; other=y"}


def test_a_key_is_shown_once_and_only_its_hash_is_kept(tmp_path):
    server = Server(tmp_path)
    key = server.add_key("Zoë")
    server.add_key("--local")
    assert re.fullmatch("jm_[0-9a-f]{64}", key)
    stored = (tmp_path / "keys.db").read_bytes()
    assert key[11:].encode() not in stored
    assert bytes.fromhex(key[11:]) not in stored
    assert (tmp_path / "keys.db").stat().st_mode & 0o777 == 0o600
    listed = json.loads(server.command("keys", "list", "--json").stdout)["keys"]
    assert [(it["owner"], it["revoked_at"]) for it in listed] == [("Zoë", None), (None, None)]
    assert re.search(rf"^{key[3:11]} .* Zoë$", server.command("keys", "list").stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        (["keys", "add"], 2, "OWNER"),
        (["keys", "add", ""], 2, "owner"),
        (["keys", "add", "a\nb"], 2, "owner"),
        (["keys", "add", "x" * 129], 2, "128"),
        (["keys", "add", "--local", "ada"], 2, "--local"),
        (["keys", "remove", "ada"], 2, "revoke"),
        (["keys", "revoke", "12345678"], 1, "12345678"),
        (["serve", "--port", "65536"], 2, "65536"),
        (["serve", "--upload-rate", "0"], 2, "--upload-rate"),
    ],
)
def test_wrong_usage_is_named(tmp_path, words, status, named):
    assert_refused(Server(tmp_path).command(*words), status, named)


def test_damaged_or_newer_keys_let_nobody_in(server):
    with contextlib.closing(sqlite3.connect(server.home / "keys.db")) as keys:
        keys.execute("PRAGMA user_version = 2")
    assert_refused(server.command("keys", "list"), 1, "newer")
    assert server.ask("/api/v1/projects").status == 503
    (server.home / "keys.db").write_bytes(b"not a database" * 100)
    assert_refused(server.command("keys", "add", "bo"), 1, "keys.db")
    assert server.ask("/api/v1/projects").status == 503


def test_an_empty_home_needs_no_set_up_and_stays_empty(tmp_path):
    with Server(tmp_path).running() as server:
        page = server.ask("/")
        assert page.status == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert server.get("projects") == {"projects": [], "more": False}
        assert server.ask("/api/v1/runs", project="p").status == 404
        assert server.post(RUN).status == 401
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flags", [["--host", "0.0.0.0"], ["--require-key"]])
def test_every_page_and_route_needs_a_key(tmp_path, flags):
    with serving(tmp_path, *flags, owner="--local") as server:
        server.upload([RUN])
        wrong = server.key[:-1] + ("0" if server.key[-1] != "0" else "1")
        for path in PATHS:
            for key in (None, wrong, server.key[:11]):
                reply = server.ask(path, key=key)
                assert reply.status == 401, path
                assert b"secret" not in reply.data
        assert server.ask("/assets/app.js").data == (ROOT / "web/app.js").read_bytes()


def test_projects_are_private_to_their_owner(server):
    stranger = server.add_key("bo")
    for route in ROUTES:
        assert server.ask(f"/api/v1/{route}").status == 200, route
        for key in (stranger, None):
            reply = server.ask(f"/api/v1/{route}", key=key)
            assert reply.status == 404 or reply.json == {"projects": [], "more": False}, route
    # The same project and id are another run for another owner, and a run cannot name its owner.
    server.upload([{**RUN, "name": "mine", "owner": "ada"}], key=stranger)
    assert server.get(f"runs/{RUN['id']}", key=stranger)["name"] == "mine"
    assert server.get(f"runs/{RUN['id']}", key=server.add_key("ada"))["name"] == "hidden"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1234"}, 200),  # through ssh -L
        ({"Host": "[::1]:9878"}, 200),
        ({"Host": "rebound.example:9878"}, 401),
        ({"Host": "127.0.0.1.rebound.example"}, 401),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"x-forwarded-proto": "https"}, 401),
        ({"Forwarded": "for=192.0.2.1"}, 401),
        ({"X-Real-IP": "192.0.2.1"}, 401),
        ({"Via": "1.1 proxy"}, 401),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
    ids=str,
)
def test_loopback_needs_no_key_only_when_asked_directly(tmp_path, headers, status):
    with serving(tmp_path, owner="--local") as server:
        server.upload([RUN])
        reply = server.ask("/api/v1/projects", headers=headers, key=None)
        assert (reply.status, b"secret" in reply.data) == (status, status == 200)
        assert server.ask("/api/v1/projects", headers=headers).status == (403 if status == 403 else 200)


def test_a_proxy_that_adds_no_header_is_known_by_its_protocol(server):
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        link.sendall(b"GET /api/v1/projects HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 401 " in link.makefile("rb").readline()


def test_a_link_from_another_site_opens_the_page(server):
    assert server.ask("/history?project=p", headers={"Sec-Fetch-Site": "cross-site"}, key=None).status == 200


def test_a_browser_signs_in_and_out(server):
    assert b"unknown, or was revoked" in sign_in(server, "jm_wrong").data
    assert sign_in(server, server.key, Origin="http://other.example").status == 403
    reply = sign_in(server, f"+{server.key}+", "/history?project=secret", Origin=server.url)
    assert (reply.status, reply.headers["Location"]) == (303, "/history?project=secret")
    assert re.search("HttpOnly; SameSite=Lax$", reply.headers["Set-Cookie"])
    assert server.key[11:] not in reply.headers["Set-Cookie"]
    cookie = cookie_of(reply)
    assert server.get("me", key=None, headers=cookie)["owner"] == "ada"
    upload = server.ask(
        "/api/v1/runs", "POST", "{}", {**cookie, "Content-Type": "application/json"}, key=None
    )
    assert upload.status == 401
    assert server.ask("/sign-out", "POST", headers=cookie, key=None).status == 303
    assert server.get("me", key=None, headers=cookie)["owner"] is None


def test_behind_tls_the_cookie_is_secure(server):
    reply = sign_in(server, server.key, **{"Origin": "https://jm.example", "Sec-Fetch-Site": "same-origin"})
    assert reply.headers["Set-Cookie"].endswith("; Secure")


def test_one_keys_sign_ins_push_out_only_its_own(server):
    other = cookie_of(sign_in(server, server.add_key("bo")))
    cookies = [cookie_of(sign_in(server, server.key)) for _ in range(33)]
    owners = [server.get("me", key=None, headers=cookie)["owner"] for cookie in (other, *cookies[:2])]
    assert owners == ["bo", None, "ada"]


def test_revoking_ends_a_key_and_its_browsers_at_once(server):
    cookie = cookie_of(sign_in(server, server.key))
    second = server.add_key("ada")
    assert server.command("keys", "revoke", server.get("me")["key_id"]).returncode == 0
    assert server.ask("/api/v1/me").status == 401
    assert server.ask("/api/v1/runs", project="secret", headers=cookie, key=None).status == 404
    assert len(server.get("runs", project="secret", key=second)["runs"]) == 2
    assert server.command("keys", "revoke", second).returncode == 0
    assert server.post(make_run(), key=second).status == 401
