"""schemathesis over the whole OpenAPI document, against the demo."""

import subprocess
import sys

import pytest

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize(
    ("phases", "examples"),
    [("fuzzing", 3), pytest.param("examples,coverage,fuzzing", 50, marks=pytest.mark.slow)],
)
def test_no_request_gives_a_server_error_or_an_undocumented_answer(start_service, tmp_path, phases, examples):
    service = start_service(verb="demo", max_queued_jobs=2)
    # Waiting is the caller's choice, and retiring the demo's sensor would leave little else to try.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"query.wait" = 0\n\n'
        '[[operations]]\ninclude-method = "DELETE"\ninclude-path = "/models/{name}/active"\n'
        'parameters = { name = "other" }\n'
    )
    options = ["--checks", CHECKS, "--phases", phases, "--max-examples", str(examples), "--seed", "1"]
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options,
         "--request-timeout", "100", "--suppress-health-check", "all", "--warnings", "off"],
        cwd=tmp_path, capture_output=True, encoding="utf-8",
    )  # fmt: skip
    print(result.stdout[-700:])
    assert result.returncode == 0, result.stdout + result.stderr
    assert "generated" in result.stdout
