"""What a route can ask for."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from softassay.accounts.keeper import Bookkeeper
from softassay.advice.advisor import Advisor
from softassay.alarms.annunciator import Annunciator
from softassay.api.http.access import Access
from softassay.children import Children
from softassay.schemas.audit import Author
from softassay.schemas.pages import Paging
from softassay.serving.entry import Estimating
from softassay.serving.live import Live
from softassay.serving.sensors import Sensors
from softassay.settings import Settings
from softassay.store.database import Database
from softassay.training.queue import JobQueue


@dataclass(frozen=True)
class Services:
    """The long-lived objects of one API process."""

    settings: Settings
    database: Database
    children: Children
    access: Access
    fits: JobQueue
    sensors: Sensors
    live: Live
    estimating: Estimating
    advisor: Advisor
    alarms: Annunciator
    accounts: Bookkeeper


def services_of(request: Request) -> Services:
    """Return the services that the gate attached."""
    services: Services = request.scope["services"]
    return services


async def _services(request: Request) -> Services:
    return services_of(request)


async def _actor(request: Request) -> str:
    return str(request.scope["actor"])


Actor = Annotated[str, Depends(_actor)]


async def _author(
    actor: Actor,
    reason: Annotated[str | None, Query(max_length=2000, description="For the audit trail.")] = None,
) -> Author:
    return Author(actor, reason)


async def _editor(
    author: Annotated[Author, Depends(_author)],
    if_match: Annotated[
        str | None,
        Header(description="The model's `ETag`. The edit is refused if another has been made since."),
    ] = None,
) -> Author:
    return replace(author, seen=if_match)


async def _paging(
    offset: Annotated[int, Query(ge=0, le=2**31, description="How many items to pass over.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items to return.")] = 100,
) -> Paging:
    return Paging(offset, limit)


App = Annotated[Services, Depends(_services)]
Signed = Annotated[Author, Depends(_author)]
Editor = Annotated[Author, Depends(_editor)]
Paged = Annotated[Paging, Depends(_paging)]
