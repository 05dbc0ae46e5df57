import uuid

import pytest

from softassay.store.database import Database
from softassay.store.migrate import migrate
from tests.service.harness import fresh_database
from tests.service.plant.rig import Rig
from tests.service.plant_data import assay_csv, fit, upload


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def exports(client):
    """Exported sensors: a regression, an over/under classifier, and one with the labels high and low."""
    header, *rows = [line.rpartition(",") for line in assay_csv().splitlines()]
    graded = [f"{tags},{'high' if float(value) > 9.5 else 'low'}" for tags, _, value in rows]
    classifier = {"task": "classification", "method": "pls-ols"}
    recipes = {
        "dxn": {"limit": 9.5},
        "alarm": {"limit": 9.5, **classifier},
        "grade": {"dataset": upload(client, "\n".join(["".join(header), *graded])), **classifier},
    }
    names = {kind: f"m{uuid.uuid4().hex[:10]}" for kind in recipes}
    for kind, recipe in recipes.items():
        fit(client, names[kind], **recipe)
    return {kind: client.get(f"/models/{name}/versions/1/export").content for kind, name in names.items()}


@pytest.fixture
def rig(database, exports):
    return Rig(database, exports)


@pytest.fixture(scope="module")
def module_rig(tmp_path_factory, exports):
    with fresh_database(tmp_path_factory.mktemp("rig")) as url:
        database = Database(url)
        migrate(database)
        yield Rig(database, exports)
        database.close()
