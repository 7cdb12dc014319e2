// The model for drizzle.js. It has no number and no NULL, which drizzle-kit misreads on MariaDB.
"use strict";

const { mysqlTable, text } = require("drizzle-orm/mysql-core");

const later = process.env.MODEL === "wider" ? { extra: text() } : {};
exports.log = mysqlTable("log", { n: text().notNull(), message: text().notNull(), ...later });
