import json
from typing import NamedTuple

import pytest

from softassay.cli import main
from tests.service.plant_data import LASTING_MODEL, fit


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(service, tmp_path, monkeypatch, capsys):
    """Run `softassay ARGUMENTS` in this process and in an empty folder, against the shared service."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOFTASSAY_URL", service.url)
    monkeypatch.delenv("SOFTASSAY_KEY", raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return Ran(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def model(client):
    """The name of a model of the made-up plant, which tests leave as it is."""
    return fit(client, LASTING_MODEL, limit=9)["name"]
