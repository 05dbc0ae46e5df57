"""The numbers that a control system is wired to: each sensor's block, and each of its classes."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import BaseModel

from softassay.store.schema import Json, metadata, models, versions

# A row outlives its model, which only empties `model`, so no later sensor can take over its number.
blocks = sa.Table(
    "register_blocks",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="SET NULL"), unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("classes", Json, nullable=False),
)

# The whole outcome, since Postgres cannot pick a field from JSON that holds a NUL anywhere.
_IN_SERVICE = (
    sa.select(models.c.name, versions.c.outcome)
    .join(versions, (versions.c.model == models.c.name) & (versions.c.number == models.c.active_version))
    .order_by(models.c.created, models.c.name)
)


class Block(BaseModel, frozen=True, from_attributes=True):
    """Blocks count from 0. `classes` holds every label that the sensor has had, and only ever grows."""

    number: int
    name: str
    deleted: bool = False
    classes: tuple[str, ...] = ()


def every(connection: sa.Connection) -> list[Block]:
    """List the blocks in order, those of deleted sensors too."""
    query = sa.select(blocks, blocks.c.model.is_(None).label("deleted")).order_by(blocks.c.number)
    return [Block.model_validate(row) for row in connection.execute(query)]


def assign(connection: sa.Connection) -> list[Block]:
    """Number the sensors in service and their classes, and list all blocks. Hold `models.LOCK`."""
    known = every(connection)
    owned, count = {block.name: block for block in known if not block.deleted}, len(known)
    for name, outcome in connection.execute(_IN_SERVICE).all():
        block = owned.get(name)
        classes = _extended(block.classes if block else (), outcome.get("labels") or ())
        if block is None:
            connection.execute(blocks.insert().values(number=count, model=name, name=name, classes=classes))
            count += 1
        elif classes != block.classes:
            connection.execute(blocks.update().where(blocks.c.model == name).values(classes=classes))
    return every(connection)


def _extended(classes: Sequence[str], labels: Sequence[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*classes, *map(str, labels)]))
