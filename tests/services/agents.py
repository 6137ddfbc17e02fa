"""Agents inside a Sandbox."""

import json
import sys

from harness import JOULEMARK, wait_until

FETCH = """import sys, urllib.request
body = sys.stdin.buffer.read() or None
request = urllib.request.Request(sys.argv[1], body, {"Content-Type": "application/json"})
sys.stdout.buffer.write(urllib.request.urlopen(request).read())"""


def fetch(box, port, path, body=None):
    text = "" if body is None else json.dumps(body)
    return box.run(sys.executable, "-ISc", FETCH, f"http://127.0.0.1:{port}{path}", input=text).stdout


def start_agent(box, node, port, machine):
    """Returns a function that stops it."""
    log, pid_file = box.folder / f"agent-{node}.log", box.folder / f"agent-{node}.pid"
    log.unlink(missing_ok=True)
    command = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file, JOULEMARK, "agent", "--port", port]
    server = box.start(
        log.stem, *command, "--interval", 0.25, env=machine.variables | {"SLURMD_NODENAME": node}
    )
    wait_until(lambda: "listens on" in log.read_text() or server.poll() is not None)
    assert server.poll() is None, log.read_text()

    def stop():
        box.run("sh", "-c", 'kill "$0"', pid_file.read_text().strip())
        assert server.wait() == 0

    return stop
