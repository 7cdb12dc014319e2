"""pandas, which makes a table without a key for each frame. See ../comparison.rs."""

import os
import sys

import pandas as pd  # type: ignore[import-untyped]
import sqlalchemy as sa

ENGINE = sa.create_engine(f"mysql+pymysql://{os.environ['ACCOUNT']}@/test?unix_socket=socket")
FRAME = pd.DataFrame({"n": [1, 2], "message": ["a", "b"]})


def write(step: str, frame: pd.DataFrame, if_exists: str) -> None:
    try:
        frame.to_sql("log", ENGINE, if_exists=if_exists, index=False)
        rows = pd.read_sql_query("SELECT n, message FROM log", ENGINE).values
        print(f"{step}:", *(f"{n}|{message}" for n, message in rows))
    except (sa.exc.DBAPIError, pd.errors.DatabaseError) as error:
        print(error, file=sys.stderr)
        print(f"{step}: fails")


write("create", FRAME, "fail")
write("append", FRAME, "append")
write("replace", FRAME, "replace")
print("read_sql_query:", *pd.read_sql_query("SELECT * FROM log", ENGINE).columns)
table = pd.read_sql_table("log", ENGINE)
print("read_sql_table:", *table.columns)
write("append what was read", table, "append")
write("replace by what was read", table, "replace")
