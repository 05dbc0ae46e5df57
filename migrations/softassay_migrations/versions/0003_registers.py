"""Each sensor's block of Modbus registers."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "register_blocks",
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("model", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("classes", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_register_blocks"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], "fk_register_blocks_model", ondelete="SET NULL"),
        sa.UniqueConstraint("model", name="uq_register_blocks_model"),
    )
