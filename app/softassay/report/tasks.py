"""What the API runs in a child process. The imports are inside, so the parent stays free of scipy."""

from softassay.settings import Settings
from softassay.store.database import database_of


def render(settings: Settings, name: str, number: int) -> str:
    """Return a version's report."""
    from softassay.report import evidence, page

    return page.render(evidence.gather(database_of(settings), name, number))
