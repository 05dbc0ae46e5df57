"""Automatic upkeep, backtests, and a failed job's error as data."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("models", sa.Column("first_changed", sa.DateTime))
    op.add_column("models", sa.Column("last_changed", sa.DateTime))
    op.add_column("versions", sa.Column("problem", sa.JSON))
    op.add_column("versions", sa.Column("updates", sa.Integer))
    op.create_table(
        "backtests",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Float, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("problem", sa.JSON),
        sa.Column("starts", sa.Integer, nullable=False),
        sa.Column("heartbeats", sa.Integer, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("started", sa.DateTime),
        sa.Column("finished", sa.DateTime),
        sa.Column("dataset", sa.Text, nullable=False, index=True),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("findings", sa.JSON),
        sa.Column("rows", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_backtests"),
    )
