"""The tables for readings, published estimates and lab feedback. Their times are UTC seconds."""

import sqlalchemy as sa

from softassay.store.schema import Json, Serial, UtcTime, metadata

# Processes follow this table by `id`, so an id is never used twice.
readings = sa.Table(
    "readings",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("received", sa.Double, nullable=False, index=True),
    sa.Column("tags", sa.LargeBinary, nullable=False),
    sa.Column("numbers", sa.LargeBinary, nullable=False),
    sa.Column("texts", sa.LargeBinary),
    sa.Column("line", sa.Text, nullable=False, server_default=""),
    sqlite_autoincrement=True,
)

# A `detail` row follows one of the same state by less than a minute, and is kept for a shorter time.
estimates = sa.Table(
    "estimates",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), nullable=False),
    sa.Column("published", sa.Double, nullable=False),
    sa.Column("detail", sa.Boolean, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("quality", sa.Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("lower", sa.Double),
    sa.Column("upper", sa.Double),
    sa.Column("bias", sa.Double, nullable=False),
    sa.Column("label", Json),
    sa.Column("reasons", Json),
    sa.Column("line", sa.Text, nullable=False, server_default=""),
    sa.Index("ix_estimates_model_published", "model", "published"),
    sa.Index("ix_estimates_detail_published", "detail", "published"),
)

# Posted assays, and the rows of first sheets that were corrected or excluded.
assays = sa.Table(
    "assays",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("record", Json, nullable=False),
    sqlite_autoincrement=True,
)

exclusions = sa.Table(
    "exclusions",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("start", UtcTime, nullable=False),
    sa.Column("end", UtcTime, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("line", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)

# What serving needs from the ledger, worked out at each change, and the bias update with its steps.
verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("version", sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("record", Json, nullable=False),
    sa.Column("bias", Json, nullable=False),
)
