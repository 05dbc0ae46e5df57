"""What a child process is asked to do. The imports are inside, so the parent stays small."""

from softassay.schemas.models import Fitted
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay_models.validation.report import Validation


def warm_up() -> None:
    """Import what a fit needs."""
    from softassay.training import fitting

    fitting.load_estimators()


def fit(settings: Settings, job: str) -> Fitted:
    """Fit a job's version."""
    from softassay.training import fitting

    return fitting.fit(database_of(settings), job)


def score(settings: Settings, name: str, number: int, dataset: str) -> Validation:
    """Score a version on a dataset."""
    from softassay.training import fitting

    return fitting.score(database_of(settings), name, number, dataset)
