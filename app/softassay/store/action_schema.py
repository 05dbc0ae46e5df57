"""The tables for alarms, their webhook, and the accounts."""

import sqlalchemy as sa

from softassay.schemas.accounts import Sums
from softassay.store.schema import Json, Serial, UtcTime, metadata

# `raised` is null while an alarm waits out its delay, so that a restart does not begin the wait again.
events = sa.Table(
    "events",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("line", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("start", UtcTime, nullable=False),
    sa.Column("raised", UtcTime),
    sa.Column("end", UtcTime, index=True),
    sa.Column("ended_by", sa.Text),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("level", sa.Double),
    sa.Column("peak", sa.Double),
    sa.Column("peak_time", UtcTime),
    sa.Column("unit", sa.Text),
    sa.Column("tags", Json, nullable=False),
    sa.Column("reasons", Json, nullable=False),
    sa.Column("acknowledged", Json),
    sqlite_autoincrement=True,
)

# At most one row.
webhook = sa.Table(
    "webhook",
    metadata,
    sa.Column("url", sa.Text, primary_key=True),
    sa.Column("secret", sa.Text, nullable=False),
    sa.Column("given_up", sa.Integer, nullable=False, default=0),
    sa.Column("last_delivered", UtcTime),
    sa.Column("last_error", sa.Text),
)

# No foreign key: a message is still sent when its model has been deleted.
messages = sa.Table(
    "messages",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("event", sa.BigInteger, index=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("due", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sqlite_autoincrement=True,
)

# Estimates made afterwards, for times at which none was published. They never touch the table of those.
recomputed = sa.Table(
    "recomputed",
    metadata,
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("published", sa.Double, primary_key=True, index=True),
    sa.Column("until", sa.Double, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("quality", sa.Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("lower", sa.Double),
    sa.Column("upper", sa.Double),
    sa.Column("bias", sa.Double, nullable=False),
    sa.Column("label", Json),
    sa.Column("reasons", Json),
)

# How far the accounts of each sensor have followed the readings and the log of estimates.
books = sa.Table(
    "books",
    metadata,
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("record", Json, nullable=False),
)

# Sums over a quarter of an hour, which every zone's hours and days are made of. They outlast the log.
quarters = sa.Table(
    "quarters",
    metadata,
    sa.Column("model", sa.ForeignKey("models.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("line", sa.Text, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("unit", sa.Text),
    *(sa.Column(name, sa.Double, nullable=False) for name in Sums._fields),
)
