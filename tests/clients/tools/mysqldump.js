// npm's mysqldump, which copies the schema `test` into `copy`. See ../comparison.rs.
"use strict";

const mysql = require("mysql2/promise");
const mysqldump = require("mysqldump");

const login = { host: "127.0.0.1", port: Number(process.env.PORT), user: process.env.ACCOUNT, password: "" };

async function copy() {
  const { dump } = await mysqldump({ connection: { ...login, database: "test" } });
  const connection = await mysql.createConnection({ ...login, database: "copy", multipleStatements: true });
  const failure = await connection.query(`${dump.schema}\n${dump.data}`).then(() => null, (error) => error);
  console.log("restore:", failure ? "fails" : "works");
  await connection.end();
}
copy();
