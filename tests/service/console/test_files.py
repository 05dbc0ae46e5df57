import re
import subprocess
import sys

import pytest


def test_the_page_runs_only_the_services_own_scripts(client):
    response = client.get("/")
    policy = dict(each.split(maxsplit=1) for each in response.headers["content-security-policy"].split(";"))

    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["script-src"] == policy["connect-src"] == "'self'"
    assert re.fullmatch(r"'self'( 'sha256-[\w+/=]+')+", policy["style-src"])


@pytest.mark.parametrize("name", ["main.js", "plotly.js"])
def test_a_script_is_sent_once_and_then_only_confirmed(client, name):
    first = client.get(f"/console/{name}")
    again = client.get(f"/console/{name}", headers={"If-None-Match": first.headers["etag"]})
    changed = client.get(f"/console/{name}", headers={"If-None-Match": '"of an earlier release"'})

    assert first.headers["content-type"] == "text/javascript; charset=utf-8"
    assert (again.status_code, again.content) == (304, b"")
    assert changed.content == first.content


@pytest.mark.parametrize("name", ["absent.js", "lib", "..%2Froutes.py", "%00"])
def test_nothing_but_the_consoles_files_is_served(client, name):
    assert client.get(f"/console/{name}").status_code == 404


def test_the_console_is_no_part_of_the_api_document(client):
    assert not [path for path in client.get("/openapi.json").json()["paths"] if re.match("/$|/console", path)]


def test_serving_the_plotting_script_does_not_import_plotly():
    check = "import sys, softassay.console; sys.exit('plotly' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
