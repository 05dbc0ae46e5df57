"""Backtests. Like a version, each shares its row with its job."""

from typing import Any

import sqlalchemy as sa

from softassay.errors import NotFoundError
from softassay.schemas.audit import Author
from softassay.schemas.backtests import Backtest, BacktestPlan, BacktestRow, Replayed
from softassay.schemas.pages import Page, Paging
from softassay.store import audit, jobs, schema
from softassay.store.pages import page_of
from softassay.store.schema import backtests
from softassay.wording import quoted

_BACKTESTS = sa.select(*(column for column in backtests.c if column.name != "rows")).order_by(
    backtests.c.created.desc(), backtests.c.id
)


def add(connection: sa.Connection, author: Author, plan: BacktestPlan) -> Backtest:
    """Add a backtest that is yet to run."""
    job = jobs.new_backtest_id()
    values = {"id": job, "status": "queued", "dataset": plan.dataset, "plan": plan.model_dump(mode="json")}
    connection.execute(backtests.insert().values(values))
    audit.record(connection, author, "backtest_started", plan.name, backtest=job, dataset=plan.dataset)
    return get(connection, job)


def complete(connection: sa.Connection, job: str, replayed: Replayed) -> None:
    """Store the findings and the job's success. A backtest that has ended stays as it is."""
    rows = {name: [row.model_dump(mode="json") for row in each] for name, each in replayed.rows.items()}
    results = {"findings": replayed.findings.model_dump(mode="json"), "rows": rows}
    connection.execute(jobs.change(job, status="succeeded", progress=1.0, finished=schema.now(), **results))


def get(connection: sa.Connection, job: str) -> Backtest:
    """Return one backtest."""
    if (row := connection.execute(_BACKTESTS.where(backtests.c.id == job)).first()) is None:
        raise NotFoundError(f"There is no backtest {quoted(job)}.", "no_backtest")
    return _backtest(row)


def listing(connection: sa.Connection, paging: Paging, dataset: str | None = None) -> Page[Backtest]:
    """List backtests, newest first."""
    query = _BACKTESTS if dataset is None else _BACKTESTS.where(backtests.c.dataset == dataset)
    return page_of(connection, query, paging, _backtest)


def rows(connection: sa.Connection, job: str, policy: str) -> list[BacktestRow]:
    """Return the rows of one policy or baseline, oldest first."""
    stored = connection.scalar(sa.select(backtests.c.rows).where(backtests.c.id == job)) or {}
    return [BacktestRow.model_validate(row) for row in stored.get(policy, ())]


def delete(connection: sa.Connection, author: Author, job: str) -> None:
    """Remove a backtest. If it runs, its worker stops at the next heartbeat."""
    name = get(connection, job).name
    connection.execute(backtests.delete().where(backtests.c.id == job))
    audit.record(connection, author, "backtest_deleted", name, backtest=job)


def _backtest(row: Any) -> Backtest:
    return Backtest.model_validate({**row._mapping, **row.plan, **(row.findings or {})})
