// drizzle-kit, with drizzle-schema.js as its model. See ../comparison.rs.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const mysql = require("mysql2/promise");

const { ACCOUNT, NODE_PATH, PORT } = process.env;
const url = `mysql://${ACCOUNT}@127.0.0.1:${PORT}/test`;

function kit(words, MODEL = "first") {
  const command = [`${NODE_PATH}/drizzle-kit/bin.cjs`, ...words, "--dialect=mysql", `--url=${url}`];
  const { stdout, stderr } = spawnSync("node", command, { env: { ...process.env, MODEL } });
  console.error(`${stdout}${stderr}`.replace(/^.*(Pulling|fetch).*\n/gm, ""));
  return `${stdout}${stderr}`;
}

// Its status does not tell of an error.
function push(model, ...options) {
  const output = kit(["push", `--schema=${__dirname}/drizzle-schema.js`, ...options], model);
  return output.match(/No changes detected|Changes applied/)?.[0] ?? (/Interactive/.test(output) ? "asks" : "fails");
}

async function run(connection) {
  const rows = async () => {
    const [found] = await connection.query("SELECT * FROM log");
    return found.map((row) => Object.values(row).map(String).join("|")).join(" ") || "no rows";
  };
  console.log("push:", push("first"));
  await connection.query("INSERT INTO log VALUES (1, 'a')");
  console.log("push again:", push("first"), await rows());

  kit(["pull", "--out=pulled"]);
  const pulled = fs.readFileSync("pulled/schema.ts", "utf8");
  fs.rmSync("pulled", { recursive: true });
  console.log("pull:", ...Array.from(pulled.matchAll(/^\t(\w+): /gm), (match) => match[1]));

  // As root it drops the key, which the guard leaves undone and MySQL's own key refuses.
  const forced = push("first", "--force");
  console.log("push with --force:", /changes/i.test(forced) ? "succeeds" : forced, await rows());
  console.log("push a new column:", push("wider"), await rows());
}

mysql.createConnection(url).then((connection) => run(connection).finally(() => connection.end()));
