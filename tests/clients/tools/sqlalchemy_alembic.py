"""Alembic and SQLAlchemy. The steps are described in ../orms.rs."""

import os
import sys
from pathlib import Path

import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.operations.ops import CreateTableOp, UpgradeOps
from sqlalchemy.dialects import mysql

MODEL = sa.MetaData()
LOG = sa.Table(
    "log",
    MODEL,
    sa.Column("n", sa.Integer, nullable=False),
    sa.Column("message", sa.String(255)),
)
DUMP = Path("schema.py")


def upgrade(context: MigrationContext, body: str) -> None:
    """Runs the body of a revision's `upgrade`."""
    names = {"op": Operations(context), "sa": sa, "mysql": mysql}
    exec(f"def upgrade():\n    {body}\nupgrade()", names)


def run(connection: sa.Connection, step: str) -> None:
    context = MigrationContext.configure(connection)
    match step:
        case "migrate" | "diff":
            changes = produce_migrations(context, MODEL).upgrade_ops
            assert changes is not None
            upgrade(context, render_python_code(changes, migration_context=context))
        case "insert":
            connection.execute(LOG.insert().values(n=sys.argv[3], message=f"row {sys.argv[3]}"))
            for row in connection.execute(LOG.select().order_by(LOG.c.n)):
                print(*row, sep="|")
        case "dump":
            table = sa.Table("log", sa.MetaData(), autoload_with=connection)
            creation = UpgradeOps([CreateTableOp.from_table(table)])
            DUMP.write_text(render_python_code(creation, migration_context=context))
        case "load":
            upgrade(context, DUMP.read_text())
        case _:
            sys.exit(f"no such step: {step}")


URL = f"mysql+pymysql://{os.environ['ACCOUNT']}@/{sys.argv[2]}?unix_socket=socket"
with sa.create_engine(URL).begin() as opened:
    run(opened, sys.argv[1])
