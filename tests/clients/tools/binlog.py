"""Prints the row changes in the server's binary log, as python-mysql-replication reads them."""

import os
import sys

from pymysqlreplication import BinLogStreamReader, row_event  # type: ignore[import-untyped]

stream = BinLogStreamReader(
    connection_settings={"unix_socket": "socket", "user": os.environ["ACCOUNT"]},
    server_id=1_000_000,
    log_file="binlog.000001",
    log_pos=4,
    resume_stream=True,
    only_events=[row_event.WriteRowsEvent, row_event.UpdateRowsEvent, row_event.DeleteRowsEvent],
    use_column_name_cache="--ask-for-names" in sys.argv,
)
for event in stream:
    for row in event.rows:
        for image in ("values", "before_values", "after_values"):
            if image in row:
                values = (f"{name}={value}" for name, value in row[image].items())
                print(type(event).__name__, *values)
stream.close()
