"""login, and uploads to a stand-in server on loopback."""

import json
import os
import shutil
import signal
import subprocess
import termios
import time
from email.utils import formatdate

import pytest

from harness import JOULEMARK, assert_refused, joulemark, on_terminal, summary_of
from server_rig import serving
from tracking import KEY, LINK, Server, runs_of, silent_url, track


@pytest.fixture
def server():
    with Server() as running:
        yield running


def login(machine, url, key=KEY, **options):
    return joulemark(machine, "login", url, input=f"{key}\r\n", **options)


def send(machine, server, **env):
    return joulemark(machine, "runs", "--send", env={**server.env, **env})


def test_after_login_tracked_runs_go_to_the_server_and_others_do_not(no_meters, server):
    done = login(no_meters, server.url.upper() + "/", preexec_fn=lambda: os.umask(0))
    assert done.returncode == 0 and "as ada" in done.stderr and KEY not in done.stdout + done.stderr
    assert (no_meters.home / "login.json").stat().st_mode & 0o777 == 0o600
    joulemark(no_meters, "run", "true")
    assert len(server.requests) == 1
    done = joulemark(no_meters, "run", "--track", "p", "echo", "s3cret", env={"TOKEN": "s3cret"})
    (run,) = runs_of(no_meters)
    assert LINK.search(done.stderr)[0] == f"{server.url}/runs/{run['id']}"
    assert server.runs[run["id"]]["energy_j"] == pytest.approx(run["energy_j"])
    assert "s3cret" not in str(server.requests)
    assert KEY.encode() not in (no_meters.home / "runs.db").read_bytes()


def test_login_takes_the_key_from_the_environment(no_meters, server):
    assert joulemark(no_meters, "login", server.url, env={"JOULEMARK_API_KEY": KEY}).returncode == 0
    assert json.loads((no_meters.home / "login.json").read_text())["key"] == KEY


def test_a_typed_key_is_not_shown(no_meters, server):
    with on_terminal(no_meters, [JOULEMARK, "login", server.url]) as process:
        process.terminal.expect("Key for")
        process.terminal.type(KEY + "\n")
        shown = process.terminal.drain()
        assert process.wait() == 0 and "logged in" in shown and KEY not in shown


def test_ctrl_c_at_the_prompt_gives_the_echo_back(no_meters, server):
    with on_terminal(no_meters, [JOULEMARK, "login", server.url]) as process:
        process.terminal.expect("Key for")
        assert not termios.tcgetattr(process.terminal.descriptor)[3] & termios.ECHO
        process.terminal.type("\x03")
        assert process.wait() == -signal.SIGINT
        assert termios.tcgetattr(process.terminal.descriptor)[3] & termios.ECHO


@pytest.mark.parametrize("key", ["jm_wrong", "two words", "", "x" * 600], ids=lambda key: key[:9])
def test_a_bad_key_leaves_the_old_login(no_meters, server, key):
    login(no_meters, server.url)
    done = login(no_meters, server.url, key)
    assert_refused(done, 1, "key")
    assert not key or key not in done.stderr
    assert json.loads((no_meters.home / "login.json").read_text())["key"] == KEY


@pytest.mark.parametrize(
    "words",
    [["127.0.0.1:1"], ["ftp://127.0.0.1"], ["http://"], ["http://a:s3cret@127.0.0.1"], ["URL", "s3cret"]],
)
def test_a_bad_address_is_wrong_usage_and_is_not_repeated(no_meters, words):
    done = joulemark(no_meters, "login", *words, input=KEY)
    assert_refused(done, 2, "address")
    assert "s3cret" not in done.stderr


def test_login_to_a_server_that_is_down_keeps_the_key_and_says_so(no_meters):
    with Server(up=False) as server:
        done = login(no_meters, server.url)
        assert done.returncode == 0 and "could not confirm" in done.stderr
        server.start()
        track(no_meters, "a")
    assert server.names == ["a"]


def test_a_damaged_login_is_named_before_anything_runs(no_meters):
    (no_meters.home / "login.json").write_text("{")
    assert_refused(
        joulemark(no_meters, "run", "--track", "p", "echo", "ran"), 125, "login.json", "login again"
    )


def test_the_stored_key_and_the_outbox_go_only_to_their_own_server(no_meters, server):
    login(no_meters, server.url)
    with Server() as other:
        done = track(no_meters, "for the other", env={"JOULEMARK_URL": other.url})
        assert "none is stored for this address" in done.stderr
        assert [request["key"] for request in other.requests] == [None]
        track(no_meters, "for ours")
        assert "sent 1 run" in login(no_meters, other.url).stderr
    assert (server.names, other.names) == (["for ours"], ["for the other"])


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(no_meters, server, status):
    with Server() as other:
        server.interfere = lambda run: (status, "", {"Location": other.url + "/api/v1/runs"})
        done = track(no_meters, "a", env=server.env)
    assert done.returncode == 0 and "redirect" in done.stderr
    assert other.requests == []


def test_a_proxy_never_sees_a_plain_key(no_meters, server):
    with Server() as proxy:
        track(no_meters, "a", env={**server.env, "http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""})
    assert (proxy.requests, server.names) == ([], ["a"])


def certificate_for(address, folder):
    if not shutil.which("openssl"):
        pytest.skip("openssl is missing")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    names = ["-addext", f"subjectAltName=IP:{address}", "-keyout", "key.pem", "-out", "both.pem"]
    subprocess.run([*make.split(), *names], cwd=folder, check=True, capture_output=True)
    both = folder / "both.pem"
    both.write_text(both.read_text() + (folder / "key.pem").read_text())
    return str(both)


def test_an_unknown_certificate_gets_nothing_until_it_is_trusted(no_meters, tmp_path):
    certificate = certificate_for("127.0.0.1", tmp_path)
    with Server(certificate) as server:
        done = track(no_meters, "a", env=server.env)
        assert done.returncode == 0 and "SSL_CERT_FILE" in done.stderr and server.requests == []
        assert send(no_meters, server, SSL_CERT_FILE=certificate, CURL_CA_BUNDLE="").returncode == 0
    assert server.names == ["a"]


def test_a_trusted_certificate_of_another_host_gets_nothing(no_meters, tmp_path):
    certificate = certificate_for("127.0.0.2", tmp_path)
    with Server(certificate) as server:
        done = track(no_meters, "a", env={**server.env, "CURL_CA_BUNDLE": certificate})
    assert "subject name" in done.stderr and server.requests == []


def test_a_server_that_never_answers_does_not_hold_the_command(no_meters):
    with silent_url() as url:
        done = joulemark(no_meters, "run", "--track", "p", "sh", "-c", "exit 3", env={"JOULEMARK_URL": url})
    assert done.returncode == 3 and "timed out" in done.stderr and summary_of(done.stderr)
    assert "1 run has not reached the server" in joulemark(no_meters, "runs").stderr


@pytest.mark.parametrize(
    "answer",
    [
        (503, {"error": "disk\nfull"}, {}),
        (200, "<html>Sign in</html>", {}),
        (200, {"id": "x"}, {}),
        (404, "", {}),
    ],
    ids=str,
)
def test_a_run_that_was_not_acknowledged_goes_with_the_next(no_meters, server, answer):
    server.interfere = lambda run: answer
    done = track(no_meters, "a", env=server.env)
    assert done.returncode == 0 and f"HTTP {answer[0]}" in done.stderr
    assert "127.0.0.1:9878/runs/" in done.stderr
    server.interfere = lambda run: None
    track(no_meters, "b", env=server.env)
    assert "sent 0 runs" in send(no_meters, server).stderr
    assert server.names == ["a", "b"] and len(server.uploads) == 2


def test_a_lost_acknowledgement_brings_the_same_id_again(no_meters, server):
    server.loses_replies = True
    assert "not sent" in track(no_meters, "a", env=server.env).stderr
    server.loses_replies = False
    assert send(no_meters, server).returncode == 0
    assert server.uploads == [runs_of(no_meters)[0]["id"]] * 2


@pytest.mark.parametrize("as_date", [False, True])
def test_on_429_it_waits_as_long_as_it_is_told(no_meters, server, as_date):
    def once(run):
        server.interfere = lambda run: None
        server.earliest = int(time.time()) + 2
        return 429, {}, {"Retry-After": formatdate(server.earliest, usegmt=True) if as_date else 2}

    server.interfere = once
    track(no_meters, "a", env=server.env)
    send(no_meters, server)
    assert server.names == ["a"] and len(server.requests) == 2
    assert server.requests[1]["at"] >= server.earliest - 0.05


def test_a_long_pause_binds_later_runs_without_holding_them(no_meters, server):
    server.interfere = lambda run: (429, {}, {"retry-after": 3600})
    assert "pause" in track(no_meters, "a", env=server.env).stderr
    assert "2 runs are not sent" in track(no_meters, "b", env=server.env).stderr
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_run_that_the_server_will_not_take_blocks_no_other(no_meters, server, status):
    server.interfere = lambda run: run["name"] == "bad" and (status, {"error": "I do not like it"}, {})
    assert "I do not like it" in track(no_meters, "bad", env=server.env).stderr
    track(no_meters, "good", env=server.env)
    assert server.names == ["good"] and len(server.requests) == (3 if status == 500 else 2)
    assert send(no_meters, server).returncode == 1
    server.interfere = lambda run: None
    assert send(no_meters, server).returncode == 0
    assert server.names == ["bad", "good"]


def test_runs_for_a_former_address_are_named_and_move_only_when_asked(no_meters, server):
    with Server(up=False) as former, Server(up=False) as unrelated:
        track(no_meters, "private", env=unrelated.env)
        track(no_meters, "a", env=former.env)
    cure = f"joulemark runs --send --instead-of {former.url}\n"
    assert cure in login(no_meters, server.url).stderr
    listed = joulemark(no_meters, "runs")
    assert listed.returncode == 0 and cure in listed.stderr and "tries again" not in listed.stderr
    done = joulemark(no_meters, "runs", "--send")
    assert done.returncode == 1 and cure in done.stderr and server.names == []
    done = joulemark(no_meters, "runs", "--send", "--instead-of", former.url + "/")
    assert "sent 1 run" in done.stderr and f"the server at {unrelated.url};" in done.stderr
    assert server.names == ["a"]
    assert_refused(joulemark(no_meters, "runs", "--send", "--instead-of", former.url), 1, "no run waits")
    assert_refused(joulemark(no_meters, "runs", "--instead-of", unrelated.url), 2, "--send")
    assert_refused(joulemark(no_meters, "runs", "--send", "--instead-of", "nowhere"), 2, "address")
    assert joulemark(no_meters, "runs", "--send", "--instead-of", unrelated.url).returncode == 0


def test_https_to_a_plain_server_names_the_cure(no_meters, tmp_path):
    with serving(tmp_path / "server") as plain:
        assert "http:// only" in login(no_meters, plain.url.replace("http", "https")).stderr


@pytest.mark.parametrize("key", ["jm_wrong", ""])
def test_a_refused_key_gets_its_advice_once(no_meters, tmp_path, key):
    with serving(tmp_path / "server") as real:
        done = track(no_meters, "a", env={"JOULEMARK_URL": real.url, "JOULEMARK_API_KEY": key})
    assert "HTTP 401" in done.stderr and done.stderr.count("joulemark login") == 1
    assert "keys add" not in done.stderr
