"""What a child process is asked to do. The imports are inside, so the parent stays small."""

from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.records import Fitted
from softassay_models.validation import Validation


def warm_up() -> None:
    """Import what a fit needs."""
    from softassay.training import rows

    rows.load_estimators()


def fit(settings: Settings, job: str) -> Fitted:
    """Fit a job's version."""
    from softassay.training import rows

    return rows.fit(database_of(settings), job)


def score(settings: Settings, name: str, number: int, dataset: str) -> Validation:
    """Score a version on a dataset."""
    from softassay.training import rows

    return rows.score(database_of(settings), name, number, dataset)
