"""Readings, estimates and register blocks by line."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table in ("readings", "estimates", "register_blocks"):
        op.add_column(table, sa.Column("line", sa.Text, nullable=False, server_default=""))
    with op.batch_alter_table("register_blocks") as blocks:
        blocks.drop_constraint("uq_register_blocks_model", type_="unique")
        blocks.create_unique_constraint("uq_register_blocks_model", ["model", "line"])
