// mysql2, which by default reads a BIGINT as a double. See ../comparison.rs.
"use strict";

const mysql = require("mysql2/promise");

async function run(connection) {
  const query = async (...statement) => (await connection.query(...statement))[0];
  await query("CREATE TABLE log (n INT NOT NULL, message TEXT)");
  await query("CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 70");

  await query("INSERT INTO orders VALUES ()");
  console.log("insertId:", (await query("INSERT INTO log VALUES (1, 'a'), (2, 'b')")).insertId);
  const [prepared] = await connection.execute("INSERT INTO log VALUES (?, ?)", [3, "c"]);
  console.log("prepared insertId:", prepared.insertId);
  console.log("LAST_INSERT_ID():", (await query("SELECT LAST_INSERT_ID() AS id"))[0].id);
  console.log("SELECT *:", ...Object.keys((await query("SELECT * FROM log"))[0]));

  // As a table editor does. A key that was rounded on its way would name a neighbour.
  const [key] = await query("SHOW KEYS FROM log WHERE Key_name = 'PRIMARY'");
  const column = key?.Column_name ?? "n";
  for (const n of [2, 3]) {
    const [{ id }] = await query("SELECT ?? AS id FROM log WHERE n = ?", [column, n]);
    await connection.execute(`DELETE FROM log WHERE ${column} = ?`, [id]);
    console.log(`delete row ${n} by its key:`, ...(await query("SELECT n FROM log")).map((row) => row.n));
  }
}

mysql
  .createConnection({ socketPath: "socket", user: process.env.ACCOUNT, database: "test" })
  .then((connection) => run(connection).finally(() => connection.end()));
