"""Runs the service with the simulated incinerator feeding it."""

import json
import sys
from collections.abc import Sequence

from softassay.api.http.examples import DEMO_INPUTS, DEMO_MODEL
from softassay.demo import feed, seed
from softassay.server import run, wiring
from softassay.settings import Settings, sqlite_url


def run_demo(settings: Settings, companions: Sequence[wiring.BackgroundService] = ()) -> None:
    """Serve the demo, by default from a database of its own."""
    if "database_url" not in settings.model_fields_set:
        settings = settings.model_copy(update={"database_url": sqlite_url("demo.db")})

    def prepare() -> str:
        services = wiring.services_for(settings)
        seed.refuse_real_database(services)
        seed.seed(services)
        feed.catch_up(services)
        sample = json.dumps(
            {"model": DEMO_MODEL, "as": "sample", "inputs": DEMO_INPUTS}, separators=(",", ":")
        )
        # Windows's command prompt knows only double quotes.
        quoted = json.dumps(sample) if sys.platform == "win32" else f"'{sample}'"
        url = f"{run.address(settings)}/predict"
        return (
            f"\n\nThe sensor {DEMO_MODEL!r} follows a simulated incinerator. Its live estimate:\n\n"
            f'  curl "{url}?model={DEMO_MODEL}"\n\nAn estimate from six-hour means of your own:\n\n'
            f'  curl {url} -H "Content-Type: application/json" -d {quoted}\n'
        )

    run.serve(settings, companions=[feed.streaming, *companions], prepare=prepare)
