"""Models: listing, promotion, settings, deletion and the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, Field

from softassay.api.http.context import App, Editor, Paged
from softassay.api.http.fields import MAX_NUMBER, ModelName
from softassay.api.http.times import with_map_in_utc
from softassay.feedback import promotion
from softassay.schemas.audit import AuditEntry
from softassay.schemas.models import Model, ModelSettings, Promoted
from softassay.schemas.pages import Page
from softassay.store import audit, models

router = APIRouter(tags=["models"])


class Promotion(BaseModel, extra="forbid"):
    """The version that is to serve."""

    version: int = Field(ge=1, le=MAX_NUMBER, examples=[1])
    reason: str | None = Field(None, max_length=2000, examples=["Best on the latest assays"])


@router.get("/models")
def list_models(app: App, paging: Paged) -> Page[Model]:
    """List models by name."""
    with app.database.read() as connection:
        return models.listing(connection, paging)


@router.get("/models/{name}")
def get_model(app: App, name: ModelName, response: Response) -> Model:
    """Show which version serves. Send its `ETag` as `If-Match` to guard an edit against someone else's."""
    with app.database.read() as connection:
        # Read first, so that an edit between the two makes the tag stale, and not the content.
        response.headers["ETag"] = audit.etag(connection, name)
        return models.get(connection, name)


@router.put("/models/{name}/active")
def promote(app: App, author: Editor, name: ModelName, asked: Promotion) -> Promoted:
    """Promote a version, or roll back to an earlier one."""
    model = promotion.promote(app.database, author.because(asked.reason), name, asked.version)
    app.live.verdicts.refresh()
    app.sensors.refresh()
    return model


@router.delete("/models/{name}/active")
def retire(app: App, author: Editor, name: ModelName) -> Model:
    """Take a model out of service. Its versions stay."""
    model = promotion.promote(app.database, author, name, None)
    app.sensors.refresh()
    return model


@router.put("/models/{name}/settings")
def configure(
    app: App,
    author: Editor,
    name: ModelName,
    settings: Annotated[ModelSettings, Body(examples=[{"tag_limits": {"flue_O2": {"low": 0, "high": 21}}}])],
) -> Model:
    """Change the settings that are sent. An empty object restores the defaults."""
    model = promotion.configure(app.database, author, name, with_map_in_utc(settings, app.settings.timezone))
    app.sensors.refresh()
    return model


@router.delete("/models/{name}", status_code=204)
def delete_model(app: App, author: Editor, name: ModelName) -> None:
    """Delete a model that is out of service, with its versions and history."""
    with app.database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        models.delete(connection, author, name)
    app.sensors.refresh()


@router.get("/audit")
def list_audit(app: App, paging: Paged, model: str | None = None) -> Page[AuditEntry]:
    """List who changed what and why, newest first."""
    with app.database.read() as connection:
        return audit.entries(connection, paging, model)
