"""Routes for those who run the service."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from softassay.api.http import metrics
from softassay.api.http.context import App
from softassay.errors import UnavailableError
from softassay.roles import Role
from softassay.store.readiness import check_writable

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    """The service's state."""

    status: Literal["alive", "ready"]


@router.get("/health")
async def health() -> Health:
    """Answers whenever the process is alive."""
    return Health(status="alive")


@router.get("/ready")
async def ready(app: App) -> Health:
    """Answers 200 when the database takes writes and every model in service has a version loaded."""
    await asyncio.to_thread(check_writable, app.database)
    if absent := app.sensors.unloadable.keys() - app.sensors.by_model.keys():
        raise UnavailableError(
            f"{len(absent)} of the models in service cannot be loaded; the log names them."
        )
    return Health(status="ready")


@router.get("/role")
async def role(app: App, request: Request) -> Role:
    """The role of the caller's key, so that a client can offer only what would be allowed."""
    return await app.access.role_of(dict(request.scope["headers"]))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def prometheus_metrics(app: App) -> Response:
    """Latency, estimate quality, data age and the job queue, for Prometheus."""
    return Response(metrics.exposition(app), media_type=CONTENT_TYPE_LATEST)
