"""Datasets, models, λ tables, keys and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False, index=True),
        sa.Column("touched", sa.DateTime, nullable=False),
        sa.Column("description", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
    )
    op.create_table(
        "dataset_parts",
        sa.Column("dataset", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("dataset", "position", name="pk_dataset_parts"),
        sa.ForeignKeyConstraint(["dataset"], ["datasets.id"], "fk_dataset_parts_dataset", ondelete="CASCADE"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Parquet is compressed already.
        op.execute("ALTER TABLE dataset_parts ALTER data SET STORAGE EXTERNAL")
    op.create_table(
        "models",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("active_version", sa.Integer),
        sa.Column("has_served", sa.Boolean, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_models"),
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("dataset", sa.Text, index=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Float, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("starts", sa.Integer, nullable=False),
        sa.Column("heartbeats", sa.Integer, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("started", sa.DateTime),
        sa.Column("finished", sa.DateTime),
        sa.Column("recipe", sa.JSON, nullable=False),
        sa.Column("outcome", sa.JSON),
        sa.Column("artifact", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_versions"),
        sa.UniqueConstraint("model", "number", name="uq_versions_model_number"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], "fk_versions_model", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["dataset"], ["datasets.id"], "fk_versions_dataset"),
    )
    op.create_table(
        "lambda_rows",
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("rmse", sa.Double, nullable=False),
        sa.Column("complexity", sa.Integer, nullable=False),
        sa.Column("members", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("version", "position", name="pk_lambda_rows"),
        sa.ForeignKeyConstraint(["version"], ["versions.id"], "fk_lambda_rows_version", ondelete="CASCADE"),
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("revoked", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("digest", name="uq_keys_digest"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("model", sa.Text, index=True),
        sa.Column("version", sa.Integer),
        sa.Column("reason", sa.Text),
        sa.Column("details", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
