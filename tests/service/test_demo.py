import re
import shlex
import shutil
import subprocess
import sys

import orjson
import pytest

from tests.service.harness import Service, command, free_port, fresh_database
from tests.service.plant_data import body_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with fresh_database(folder) as url:
        service = Service(folder, url, verb="demo", max_queued_jobs=8)
        try:
            yield service.wait_until_up()
        finally:
            service.stop()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_printed_curl_lines_give_estimates(demo):
    lines = re.findall(r"^  (curl .*)$", demo.output, re.MULTILINE)
    live, sample = (
        orjson.loads(subprocess.run([*shlex.split(line), "--noproxy", "*"], capture_output=True).stdout)
        for line in lines
    )
    assert (live["model"], live["unit"]) == ("dxn", "ng TEQ/Nm³")
    assert (live["quality"], sample["quality"]) == ("good", "good"), (live, sample)
    assert sample["value"] == pytest.approx(0.045, rel=0.15)


def test_it_starts_with_a_history_and_lab_assays(demo):
    assert len(body_of(demo.client.get("/models/dxn/trend"))["points"]) > 400
    assert body_of(demo.client.get("/models/dxn/assays"))["total"] >= 3


def test_a_window_model_refuses_inputs_without_as(demo):
    response = demo.client.post("/predict", json={"model": "dxn", "inputs": {}})
    assert body_of(response, 422)["code"] == "role_needed"


def examples_of(documented, schemas):
    """What Swagger UI offers for a parameter or a body."""
    if "examples" in documented:
        return [each["value"] for each in documented["examples"].values()]
    schema = documented["schema"]
    if "example" in documented or "examples" in schema:
        return schema.get("examples") or [documented["example"]]
    fields = schemas.get(schema.get("$ref", "").rpartition("/")[2], {}).get("properties")
    return [{name: field["examples"][0] for name, field in fields.items()}] if fields else []


def test_every_example_in_swagger_ui_succeeds(demo):
    document, tried = demo.client.get("/openapi.json").json(), 0
    schemas = document["components"]["schemas"]
    for pattern, methods in document["paths"].items():
        for method, operation in methods.items():
            needed = [each for each in operation.get("parameters", []) if each.get("required")]
            content = operation.get("requestBody", {}).get("content", {"none": None})
            # Only the user has an id, a file or a receiver to give, and deleting would spoil the rest.
            if (
                method == "delete"
                or pattern.startswith(
                    ("/jobs/{id}", "/backtests/{id}", "/webhook", "/models/{name}/events/{id}")
                )
                or not {"none", "application/json"} & set(content)
            ):
                continue
            values = {each["name"]: examples_of(each, schemas)[0] for each in needed}
            query = {each["name"]: values[each["name"]] for each in needed if each["in"] == "query"}
            for body in (
                examples_of(content["application/json"], schemas) if "none" not in content else [None]
            ):
                response = demo.client.request(method, pattern.format(**values), params=query, json=body)
                assert response.is_success, (method, pattern, response.text)
                tried += 1
    assert tried > 35


def test_it_refuses_a_database_with_real_models(service, name):
    service.client.post("/models", data={"name": name, "target": "b"}, files={"file": "a,b\n1,2\n3,5\n"})
    result = command("demo", "--port", free_port(), database_url=service.database_url)
    assert result.returncode == 1
    assert "not the demo's" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("phases", "examples"), [("fuzzing", 3), ("examples,coverage,fuzzing", 50)])
def test_no_request_gives_a_server_error_or_an_undocumented_answer(demo, tmp_path, phases, examples):
    """schemathesis over the whole OpenAPI document. It changes the demo, so it comes last."""
    # Waiting is the caller's choice, and retiring the demo's sensor would leave little else to try.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"query.wait" = 0\n\n'
        '[[operations]]\ninclude-method = "DELETE"\ninclude-path = "/models/{name}/active"\n'
        'parameters = { name = "other" }\n'
    )
    options = ["--checks", CHECKS, "--phases", phases, "--max-examples", str(examples), "--seed", "1"]
    # A made-up webhook would have the service call a host that is not the test's own.
    options += ["--exclude-path-regex", "^/webhook"]
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{demo.url}/openapi.json", *options,
         "--request-timeout", "100", "--suppress-health-check", "all", "--warnings", "off"],
        cwd=tmp_path, capture_output=True, encoding="utf-8",
    )  # fmt: skip
    print(result.stdout[-700:])
    assert result.returncode == 0, result.stdout + result.stderr
    assert "generated" in result.stdout
