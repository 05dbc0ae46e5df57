"""A webhook's receiver on loopback, which checks signatures with the code in the manual."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from tests.service.plant_data import body_of

_MANUAL = (Path(__file__).parents[2] / "docs/alarms.md").read_text("utf-8")
_RECIPE = {}
exec(re.search(r"```python\n(.*?)```", _MANUAL, re.DOTALL)[1], _RECIPE)


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` and then with 204, but only while `is_open` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hush"
        self.attempts, self.statuses, self.is_open, self.secret = [], [], threading.Event(), None
        self.is_open.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.is_open.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that was killed, or that gave up waiting, is no fault here."""

    def subscribe(self, client):
        self.secret = body_of(client.put("/webhook", json={"url": self.url}))["secret"]

    def about(self, model):
        return [each for each in self.attempts if (each.message["data"] or {}).get("model") == model]

    def is_signed(self, attempt, body=None):
        return _RECIPE["is_from_softassay"](attempt.headers, body or attempt.body, self.secret)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        status = server.statuses.pop(0) if server.statuses else 204
        message = json.loads(body)
        server.attempts.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, message=message, status=status)
        )
        server.is_open.wait()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
