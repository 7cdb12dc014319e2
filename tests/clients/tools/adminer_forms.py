"""Fills in Adminer's forms as a browser would. See ../comparison.rs.

The arguments are the directories in which PHP and Adminer are unpacked. Adminer's version check is
a script for the browser, and no script is run here.
"""

import html
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import sqlalchemy as sa

ACCOUNT = os.environ["ACCOUNT"]
TOOLS = Path(__file__).parent
ENGINE = sa.create_engine(f"mysql+pymysql://{ACCOUNT}@/test?unix_socket=socket")
BROWSER = urllib.request.build_opener(
    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
)
FIELD = re.compile(r"""<(?:input|textarea)[^>]* name=['"](fields\[\w+\]|token)['"][^>]*>([^<]*)""")


def visit(url: str, form: dict[str, str] | None = None) -> str:
    with BROWSER.open(url, urlencode(form).encode() if form else None) as response:
        return str(response.read().decode())


def submit(step: str, url: str, entries: dict[str, str]) -> None:
    """Sends the page's form with these entries, and its other fields as they are."""
    form = {}
    for field in FIELD.finditer(visit(url)):
        value = re.search(r"""value=['"]([^'"]*)""", field[0])
        form[field[1]] = html.unescape(value[1] if value else field[2].strip())
    page = visit(url, form | entries)
    said = re.search(r"<div class='(message|error)'>([^<]*)", page)
    assert said, page
    print(said[2], file=sys.stderr)
    with ENGINE.connect() as connection:
        rows = connection.scalars(sa.text("SELECT CONCAT(n, '|', message) FROM log")).all()
    print(f"{step}:", said[2].strip() if said[1] == "message" else "fails", *rows)


def edit_rows(site: str) -> None:
    with ENGINE.connect() as connection:
        connection.execute(sa.text("CREATE TABLE log (n INT NOT NULL, message VARCHAR(20))"))
    login = {"driver": "server", "server": "", "username": ACCOUNT, "password": "", "db": "test"}
    visit(site, {f"auth[{name}]": value for name, value in login.items()})
    schema = f"{site}?username={ACCOUNT}&db=test"

    def first_row() -> str:
        link = re.search(
            r"href='[^']*(&amp;edit=log&amp;where[^']*)", visit(f"{schema}&select=log")
        )
        assert link
        return schema + html.unescape(link[1])

    form = f"{schema}&edit=log"
    print("fields:", *re.findall(r"""name=['"]fields\[(\w+)""", visit(form)))
    submit("insert", form, {"fields[n]": "1", "fields[message]": "a"})
    with ENGINE.begin() as connection:
        connection.execute(sa.text("DELETE FROM log"))
        connection.execute(sa.text("INSERT INTO log VALUES (1, 'a'), (2, 'b')"))
    submit("edit", first_row(), {"fields[message]": "new"})
    submit("delete", first_row(), {"delete": "Delete"})


HERE = Path.cwd()
PHP = ["sh", str(TOOLS / "unpacked.sh"), sys.argv[1], "php"]
PHP += ["-d", f"sys_temp_dir={HERE}", "-d", f"session.save_path={HERE}"]
with subprocess.Popen(
    [*PHP, "-q", "-S", "127.0.0.1:0", str(TOOLS / "adminer.php")],
    env=os.environ | {"ADMINER": sys.argv[2], "SOCKET": str(HERE / "socket")},
    stderr=subprocess.PIPE,
    text=True,
) as php:
    try:
        assert php.stderr
        address = re.search(r"http://127\.0\.0\.1:\d+", greeting := php.stderr.readline())
        assert address, greeting
        edit_rows(f"{address[0]}/")
    finally:
        php.terminate()
