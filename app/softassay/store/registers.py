"""The numbers that a control system is wired to: each sensor's block, and each of its classes."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import BaseModel

from softassay.signals.lines import lines_in_service, sensor_key
from softassay.store.schema import Json, metadata, models, versions

# A row outlives its model, which only empties `model`, so no later sensor can take over its number.
blocks = sa.Table(
    "register_blocks",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("model", sa.ForeignKey("models.name", ondelete="SET NULL")),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("classes", Json, nullable=False),
    sa.Column("line", sa.Text, nullable=False, server_default=""),
    sa.UniqueConstraint("model", "line", name="uq_register_blocks_model"),
)

# The whole outcome, since Postgres cannot pick a field from JSON that holds a NUL anywhere.
_IN_SERVICE = (
    sa.select(models.c.name, models.c.settings, versions.c.outcome)
    .join(versions, (versions.c.model == models.c.name) & (versions.c.number == models.c.active_version))
    .order_by(models.c.created, models.c.name)
)


class Block(BaseModel, frozen=True, from_attributes=True):
    """Blocks count from 0. `classes` holds every label that the sensor has had, and only ever grows."""

    number: int
    name: str
    deleted: bool = False
    classes: tuple[str, ...] = ()
    line: str = ""

    @property
    def key(self) -> str:
        """Name the sensor."""
        return sensor_key(self.name, self.line)


def every(connection: sa.Connection) -> list[Block]:
    """List the blocks in order, those of deleted sensors too."""
    query = sa.select(blocks, blocks.c.model.is_(None).label("deleted")).order_by(blocks.c.number)
    return [Block.model_validate(row) for row in connection.execute(query)]


def assign(connection: sa.Connection) -> list[Block]:
    """Number the sensors in service and their classes, and list all blocks. Hold `models.LOCK`."""
    known = every(connection)
    owned, count = {(block.name, block.line): block for block in known if not block.deleted}, len(known)
    for name, settings, outcome in connection.execute(_IN_SERVICE).all():
        fitted = (outcome.get("preparation") or {}).get("lines", ())
        for line in lines_in_service(fitted, settings.get("lines", ())) or [""]:
            block = owned.get((name, line))
            classes = _extended(block.classes if block else (), outcome.get("labels") or ())
            if block is None:
                row = {"number": count, "model": name, "name": name, "line": line, "classes": classes}
                connection.execute(blocks.insert().values(row))
                count += 1
            elif classes != block.classes:
                connection.execute(
                    blocks.update().where(blocks.c.number == block.number).values(classes=classes)
                )
    return every(connection)


def _extended(classes: Sequence[str], labels: Sequence[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*classes, *map(str, labels)]))
