"""A stand-in tracking server, and the hardships that tests and the benchmark put the store through."""

import contextlib
import json
import random
import re
import resource
import socket
import sqlite3
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import JOULEMARK, joulemark, json_of

KEY = "jm_0123456789abcdef"
LINK = re.compile(r"https?://\S+/runs/([0-9a-f]{32})$", re.MULTILINE)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(self, body)
        if answer is None:
            self.close_connection = True
            return
        status, reply, headers = answer
        text = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """While it is down, its port is taken but refuses connections.

    `interfere(run)` may give an answer in place of the usual one: (status, body, headers).
    """

    request_queue_size = 64

    def __init__(self, certificate=None, up=True):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        self.env = {"JOULEMARK_URL": self.url, "JOULEMARK_API_KEY": KEY}
        self.requests, self.uploads, self.runs = [], [], {}
        self.interfere = lambda run: None
        self.loses_replies = False
        self.thread = None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        if up:
            self.start()

    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def start(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        self.thread.start()

    def __exit__(self, *_):
        if self.thread:
            self.shutdown()
            self.thread.join()
        self.server_close()

    def answer(self, request, body):
        authorization = request.headers.get("Authorization")
        self.requests.append(
            {"at": time.time(), "key": authorization, "text": f"{request.headers}{body.decode()}"}
        )
        if authorization != f"Bearer {KEY}":
            return 401, {"error": "unknown key"}, {}
        if request.path == "/api/v1/me":
            return 200, {"owner": "ada"}, {}
        assert request.path == "/api/v1/runs"
        run = json.loads(body)
        if answer := self.interfere(run):
            return answer
        self.uploads.append(run["id"])
        is_new = self.runs.setdefault(run["id"], run) is run
        return None if self.loses_replies else (201 if is_new else 200, {"id": run["id"]}, {})

    @property
    def names(self):
        return sorted(run["name"] for run in self.runs.values())


@contextlib.contextmanager
def silent_url():
    """A server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def track(machine, name, project="p", **options):
    return joulemark(machine, "run", "--track", project, "--label", name, "true", **options)


def runs_of(machine, *project):
    return json_of(machine, "runs", *project)["runs"]


@contextlib.contextmanager
def database(machine):
    with contextlib.closing(sqlite3.connect(machine.home / "runs.db", isolation_level=None)) as connection:
        yield connection


def audit(machine, acknowledged):
    """How many of the {name: id} that were acknowledged are lost, and how many runs are there twice."""
    runs = runs_of(machine)
    with database(machine) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for table in ("projects", "names", "days"):
            assert store.execute(f"SELECT total(runs) FROM {table}").fetchone() == (len(runs),)
    kept = {run["name"]: run["id"] for run in runs}
    return sum(kept.get(name) != run_id for name, run_id in acknowledged.items()), len(runs) - len(kept)


def acknowledged_in(errors):
    return {name: link[1] for name, text in errors.items() if (link := LINK.search(text))}


def write_at_once(machine, writers, each, env=None):
    names = [f"writer {number}" for number in range(writers * each)]
    with ThreadPoolExecutor(writers) as pool:
        errors = pool.map(lambda name: track(machine, name, env=env).stderr, names)
        return acknowledged_in(dict(zip(names, errors)))


def kill_during_writes(machine, count):
    """Kills each writer up to 3 ms after its journal appears. Also counts the journals left behind."""
    journal, chance, errors, caught = machine.home / "runs.db-journal", random.Random(7), {}, 0
    for number in range(count):
        name = f"killed {number}"
        command = [JOULEMARK, "run", "--track", "p", "--label", name, "true"]
        with subprocess.Popen(command, env=machine.env, stderr=subprocess.PIPE, text=True) as writer:
            while not journal.exists() and writer.poll() is None:
                time.sleep(0.0001)
            time.sleep(chance.choice([0, chance.uniform(0, 0.003)]))
            writer.kill()
            errors[name] = writer.stderr.read()
        caught += journal.exists()
        errors[f"after {number}"] = track(machine, f"after {number}").stderr
    return acknowledged_in(errors), caught


def no_room_past(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def fill_disk(machine, count):
    """Tracks runs while no file may outgrow the store's first size. Gives those acknowledged, and all."""
    done = {"first": track(machine, "first")}
    limit = no_room_past((machine.home / "runs.db").stat().st_size)
    done |= {f"full {number}": track(machine, f"full {number}", preexec_fn=limit) for number in range(count)}
    done["last"] = track(machine, "last")
    return acknowledged_in({name: outcome.stderr for name, outcome in done.items()}), done


def outlast_outage(machine, server, count):
    """Tracks runs while the server is down, and as many at once when it is back."""
    errors = {f"down {n}": track(machine, f"down {n}", env=server.env).stderr for n in range(count)}
    server.start()
    acknowledged = acknowledged_in(errors) | write_at_once(machine, count, 1, server.env)
    assert joulemark(machine, "runs", "--send", env=server.env).returncode == 0
    return acknowledged
