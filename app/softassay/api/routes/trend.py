"""A sensor's history, for plots."""

from typing import Annotated

from fastapi import APIRouter, Query

from softassay.api.http.context import App
from softassay.api.http.fields import Line, ModelName
from softassay.api.http.times import QueryTime, period
from softassay.schemas.history import Trend
from softassay.serving.sensors import line_in
from softassay.store.trend import trend

router = APIRouter(tags=["estimates"])


@router.get("/models/{name}/trend")
def get_trend(
    app: App,
    name: ModelName,
    start: Annotated[QueryTime | None, Query(description="By default a day before `end`.")] = None,
    end: Annotated[QueryTime | None, Query(description="By default now.")] = None,
    points: Annotated[int, Query(ge=2, le=5000)] = 500,
    line: Line = "",
) -> Trend:
    """Thin the estimates of a period to at most `points` stretches, keeping their extremes."""
    first, last = period(start, end, app.settings.timezone, days=1)
    with app.database.read() as connection:
        return trend(connection, name, first, last, points, line_in(connection, name, line))
