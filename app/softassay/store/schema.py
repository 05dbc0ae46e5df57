"""The tables for datasets, models, keys and the audit trail."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class UtcTime(sa.TypeDecorator[datetime]):
    """An instant, stored as UTC without an offset because SQLite would drop one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, _dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, _dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    """Return the present instant."""
    return datetime.now(UTC)


# SQLite numbers rows by itself only in a column declared INTEGER, which is 64 bits wide there.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)

# `description` is null until every part is written; `touched` tells a live upload from a dead one.
datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", UtcTime, nullable=False, default=now, index=True),
    sa.Column("touched", UtcTime, nullable=False, default=now),
    sa.Column("description", Json),
)

dataset_parts = sa.Table(
    "dataset_parts",
    metadata,
    sa.Column("dataset", sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# `last_version` keeps a deleted version's number from being used again. The two `changed` times span the
# changes to the ledger that automatic upkeep has yet to answer.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("created", UtcTime, nullable=False, default=now),
    sa.Column("last_version", sa.Integer, nullable=False, default=0),
    sa.Column("active_version", sa.Integer),
    sa.Column("has_served", sa.Boolean, nullable=False, default=False),
    sa.Column("settings", Json, nullable=False, default=dict),
    sa.Column("first_changed", UtcTime),
    sa.Column("last_changed", UtcTime),
)


def _job_columns() -> list[sa.Column[Any]]:
    """`error` is a failure in words, and `problem` the same as data."""
    return [
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Float, nullable=False, default=0.0),
        sa.Column("error", sa.Text),
        sa.Column("problem", Json),
        sa.Column("starts", sa.Integer, nullable=False, default=0),
        sa.Column("heartbeats", sa.Integer, nullable=False, default=0),
        sa.Column("created", UtcTime, nullable=False, default=now),
        sa.Column("started", UtcTime),
        sa.Column("finished", UtcTime),
    ]


# A version and its job share a row, so the model and the job's success are written together or not at all.
versions = sa.Table(
    "versions",
    metadata,
    *_job_columns(),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("dataset", sa.ForeignKey("datasets.id"), index=True),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("updates", sa.Integer),
    sa.Column("recipe", Json, nullable=False),
    sa.Column("outcome", Json),
    sa.Column("artifact", sa.LargeBinary),
    sa.UniqueConstraint("model", "number"),
)

# No foreign key: the findings outlast the dataset.
backtests = sa.Table(
    "backtests",
    metadata,
    *_job_columns(),
    sa.Column("dataset", sa.Text, nullable=False, index=True),
    sa.Column("plan", Json, nullable=False),
    sa.Column("findings", Json),
    sa.Column("rows", Json),
)

lambda_rows = sa.Table(
    "lambda_rows",
    metadata,
    sa.Column("version", sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("rmse", sa.Double, nullable=False),
    sa.Column("complexity", sa.Integer, nullable=False),
    sa.Column("members", Json, nullable=False),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("created", UtcTime, nullable=False, default=now),
    sa.Column("revoked", UtcTime),
)

# No foreign keys: an entry outlives what it speaks of.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("time", UtcTime, nullable=False, default=now),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("model", sa.Text, index=True),
    sa.Column("version", sa.Integer),
    sa.Column("reason", sa.Text),
    sa.Column("details", Json, nullable=False),
)
