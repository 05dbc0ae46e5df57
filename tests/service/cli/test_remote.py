import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from softassay.cli.terminal import columns, plain
from softassay.errors import UnauthenticatedError
from tests.service.harness import free_port

OURS = {"X-Request-Id": "1"}


@contextmanager
def answering(status, headers, body):
    """Yield the URL of a server that gives one answer to everything, and the headers that it was sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def test_help_imports_no_numerical_library():
    script = """
import contextlib, sys, typer
from softassay.cli import app, main
for command in [[], *([name] for name in typer.main.get_command(app).commands)]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
heavy = {"numpy", "scipy", "sklearn", "polars", "pandas", "sqlalchemy", "httpx"}
sys.exit(", ".join(heavy & sys.modules.keys()) or 0)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "--target" in ran.stdout


def test_without_a_service_it_says_how_to_start_one(run):
    ran = run("models", "--url", f"127.0.0.1:{free_port()}")
    assert (ran.code, ran.out) == (3, "")
    assert "`softassay serve`" in ran.err


def test_a_remedy_is_a_command_and_not_a_route(run):
    assert run("report", "absent").err.endswith("`softassay models` lists the names.\n")
    assert run("promote", "a/../b", 1).code == 1


def test_loopback_is_reached_past_an_office_proxy(run, monkeypatch):
    with answering(502, {}, b"") as (proxy, seen):
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        for variable in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(variable, proxy)
        assert (run("models").code, seen) == (0, [])


def test_a_proxy_of_an_unknown_kind_does_not_stand_in_the_way_of_loopback(run, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks4://127.0.0.1:{free_port()}")
    assert run("models").code == 0


def test_a_tls_fault_is_named_and_is_no_reason_to_try_again(run, service, monkeypatch):
    url = service.url.replace("http:", "https:")
    ran = run("models", "--url", url)
    assert (ran.code, "secure connection" in ran.err) == (1, True)
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    assert "SSL_CERT_FILE must name a file" in run("models", "--url", url).err


def test_keys_are_listed_whole_and_as_text_on_a_narrow_terminal(run, database_url, monkeypatch):
    monkeypatch.setenv("SOFTASSAY_DATABASE_URL", database_url)
    monkeypatch.setenv("COLUMNS", "20")
    run("keys", "create", "一号\u3000炉\x1b[2J")
    [key] = run("keys", "list", "--json").json
    assert f"{key['id']}  一号\u3000炉\\x1b[2J  read" in run("keys", "list").out


def test_a_folder_that_is_not_there_does_not_become_a_file(run):
    assert (run("backup", "backups/").code, Path("backups").exists()) == (2, False)


def test_the_key_is_sent_and_never_printed(run, monkeypatch):
    monkeypatch.setenv("SOFTASSAY_KEY", " secret\r\n")
    refusal = json.dumps(UnauthenticatedError("This key is unknown.").as_data()).encode()
    with answering(401, OURS | {"Content-Type": "application/problem+json"}, refusal) as (url, seen):
        assert run("models", "--url", url) == (1, "", "Error: This key is unknown.\n")
    assert seen[0]["Authorization"] == "Bearer secret"


@pytest.mark.parametrize(
    ("headers", "cause"), [({}, "is not softassay"), (OURS | {"Content-Length": "1000"}, "broke off")]
)
def test_another_programs_page_or_a_cut_download_never_replaces_a_file(run, headers, cause):
    Path("backup.db").write_text("yesterday's")
    with answering(200, headers, b"<html>") as (url, _):
        ran = run("backup", "backup.db", "--force", "--url", url)
    assert ran.code == 3
    assert cause in ran.err
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("backup.db", "yesterday's")]


def test_an_offered_name_cannot_leave_the_folder(run):
    with answering(200, OURS | {"Content-Disposition": "attachment; filename*=UTF-8''..%2Fup"}, b"x") as (
        url,
        _,
    ):
        assert run("backup", "--url", url, "--json").json["file"] == "_up"


def test_a_tags_name_stays_text_on_a_terminal():
    assert plain("\x1b[2J[bold]Т°\r") == r"\x1b[2J[bold]Т°\r"
    assert columns([["收率", "1"], ["a\nb", "2"]]) == "收率  1\na b   2"
