"""What the lab's assays mean for each version, held in memory and kept in step with the store."""

import threading

from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.served import Served
from softassay.store import assays, audit
from softassay.store.database import Database


class Verdicts:
    """Reading one never waits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._refreshing = threading.Lock()
        self._revision = -1
        self._by_version: dict[tuple[str, str], Verdict] = {}

    def of(self, served: Served) -> Verdict:
        """Return a version's verdict on its line."""
        return self._by_version.get((served.version.job, served.line), NO_VERDICT)

    def refresh(self) -> None:
        """Read them again if they can have changed. Whatever changes one is on the audit trail."""
        with self._refreshing, self._database.read() as connection:
            if (revision := audit.revision(connection)) != self._revision:
                self._by_version, self._revision = assays.verdicts(connection), revision
