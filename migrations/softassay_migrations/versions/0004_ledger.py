"""Excluded periods, verdicts with the biases in them, and what each stored assay measures."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "exclusions",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model", sa.Text, nullable=False, index=True),
        sa.Column("start", sa.DateTime, nullable=False),
        sa.Column("end", sa.DateTime, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_exclusions"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], "fk_exclusions_model", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    verdicts = op.create_table(
        "verdicts",
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.Column("bias", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("version", "line", name="pk_verdicts"),
        sa.ForeignKeyConstraint(["version"], ["versions.id"], "fk_verdicts_version", ondelete="CASCADE"),
    )
    biases = op.get_bind().execute(
        sa.table("biases", sa.column("version"), sa.column("record", sa.JSON)).select()
    )
    rows = [
        {"version": job, "line": "", "record": {"bias": bias["value"]}, "bias": bias} for job, bias in biases
    ]
    op.bulk_insert(verdicts, rows)
    op.drop_table("biases")
    _name_quantities(op.get_bind())


def _name_quantities(connection: sa.Connection) -> None:
    """An assay measures what the version that it was held against estimates, or else the one in service."""
    assays = sa.table("assays", sa.column("id"), sa.column("model"), sa.column("record", sa.JSON))
    versions = sa.table("versions", sa.column("model"), sa.column("number"), sa.column("recipe", sa.JSON))
    models = sa.table("models", sa.column("name"), sa.column("active_version"))
    active = {row.name: row.active_version for row in connection.execute(models.select())}
    recipes = {}
    for model, number, recipe in connection.execute(versions.select().order_by(versions.c.number)):
        recipes[model, number] = recipes[model, None] = recipe
    for number, model, record in connection.execute(assays.select()).all():
        held_against = (record["estimate"] or {}).get("version") or active[model]
        recipe = recipes.get((model, held_against)) or recipes.get((model, None), {})
        quantity = {"target": recipe.get("target", ""), "unit": recipe.get("unit")}
        connection.execute(
            assays.update().where(assays.c.id == number).values(record=record | {"quantity": quantity})
        )
