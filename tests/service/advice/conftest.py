import pytest

from tests.service.live_plant import Plant


@pytest.fixture(scope="module")
def plant(client):
    """A sensor on a log, whose last three hours have come as readings."""
    made = Plant(client)
    made.send(range(len(made.times) - 180, len(made.times)))
    return made
