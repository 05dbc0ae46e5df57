"""Gives a database the demo's datasets and sensor, by the same steps that a user's files take."""

import tempfile
import time
from pathlib import Path

from softassay.api.http.context import Services
from softassay.api.http.examples import DEMO_ASSAYS, DEMO_DATASET, DEMO_LOG, DEMO_MODEL
from softassay.datasets.aligning import store_aligned
from softassay.datasets.uploading import store_files
from softassay.demo import exports, incinerator
from softassay.demo.incinerator import HOUR
from softassay.errors import ConflictError, NotFoundError
from softassay.feedback import promotion
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.audit import Author
from softassay.schemas.models import UNFINISHED, Recipe
from softassay.schemas.pages import Paging
from softassay.store import audit, datasets, jobs, models

AUTHOR = Author("demo", "Simulated incinerator")


def refuse_real_database(services: Services) -> None:
    """Simulated readings must never reach a real sensor, so the demo takes only a database of its own."""
    with services.database.read() as connection:
        trail = audit.entries(connection, Paging(limit=1), DEMO_MODEL)
        first = audit.entries(connection, Paging(max(trail.total - 1, 0), 1), DEMO_MODEL).items
        is_ours = bool(first) and first[0].actor == AUTHOR.actor
        if models.listing(connection, Paging(limit=1)).total and not is_ours:
            raise ConflictError(
                f"{services.database} holds models that are not the demo's, and the demo would feed them "
                "simulated readings. Unset SOFTASSAY_DATABASE_URL, or point it at an empty database."
            )


def seed(services: Services) -> None:
    """Add whatever part of the demo is missing, and wait for its sensor."""
    services.sensors.refresh()
    if DEMO_MODEL in services.sensors.active:
        return
    print("Simulating an incinerator and fitting its sensor…", flush=True)
    _store_datasets(services)
    recipe = Recipe(target=incinerator.TARGET, limit=incinerator.LIMIT)
    version = services.fits.submit(AUTHOR, DEMO_MODEL, DEMO_DATASET, recipe)
    status = version.status
    while status in UNFINISHED:
        time.sleep(0.05)
        with services.database.read() as connection:
            status = jobs.get(connection, version.job).status
    promotion.promote(services.database, AUTHOR, DEMO_MODEL, version.version)
    services.sensors.refresh()


def _store_datasets(services: Services) -> None:
    shift = time.time() // HOUR * HOUR - exports.PRESENT
    files = {DEMO_LOG: ("log", exports.write_log), DEMO_ASSAYS: ("assays", exports.write_assays)}
    for dataset_id, (kind, write) in files.items():
        if not _exists(services, dataset_id):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"simulated {kind}.csv")
                with path.open("w", newline="", encoding="utf-8") as file:
                    write(file, shift=shift)
                store_files(services.settings, [(path.name, path)], dataset_id=dataset_id)
    if not _exists(services, DEMO_DATASET):
        columns = {"target": incinerator.TARGET, "start": "start", "end": "end", "running": "steam_flow > 20"}
        request = AlignRequest.model_validate({"process": DEMO_LOG, "assays": DEMO_ASSAYS, **columns})
        store_aligned(services.settings, request, DEMO_DATASET)


def _exists(services: Services, dataset_id: str) -> bool:
    try:
        with services.database.read() as connection:
            return bool(datasets.get(connection, dataset_id))
    except NotFoundError:
        return False
