"""Readings, published estimates, lab assays and biases."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "readings",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("received", sa.Double, nullable=False, index=True),
        sa.Column("tags", sa.LargeBinary, nullable=False),
        sa.Column("numbers", sa.LargeBinary, nullable=False),
        sa.Column("texts", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_readings"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "estimates",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("published", sa.Double, nullable=False),
        sa.Column("detail", sa.Boolean, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("quality", sa.Text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("lower", sa.Double),
        sa.Column("upper", sa.Double),
        sa.Column("bias", sa.Double, nullable=False),
        sa.Column("label", sa.JSON),
        sa.Column("reasons", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_estimates"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], "fk_estimates_model", ondelete="CASCADE"),
        sa.Index("ix_estimates_model_published", "model", "published"),
        sa.Index("ix_estimates_detail_published", "detail", "published"),
    )
    op.create_table(
        "assays",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model", sa.Text, nullable=False, index=True),
        sa.Column("record", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_assays"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], "fk_assays_model", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "biases",
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("version", name="pk_biases"),
        sa.ForeignKeyConstraint(["version"], ["versions.id"], "fk_biases_version", ondelete="CASCADE"),
    )
