// Sequelize. The steps are described in ../orms.rs.
"use strict";

const fs = require("node:fs");
const { DataTypes, Sequelize } = require("sequelize");

const [step, database, number] = process.argv.slice(2);
const sequelize = new Sequelize(database, process.env.ACCOUNT, "", {
  dialect: process.env.VENDOR,
  dialectOptions: { socketPath: "socket" },
  logging: false,
});
const schema = sequelize.getQueryInterface();

const Log = sequelize.define(
  "log",
  { n: { type: DataTypes.INTEGER, allowNull: false }, message: DataTypes.STRING },
  { freezeTableName: true, timestamps: false },
);
Log.removeAttribute("id");

const steps = {
  migrate: () => sequelize.sync(),
  async insert() {
    await Log.create({ n: number, message: `row ${number}` });
    for (const row of await Log.findAll({ order: ["n"] })) {
      console.log(Object.values(row.toJSON()).join("|"));
    }
  },
  async dump() {
    // A column without a default is described with a null one, which NOT NULL does not take.
    const omitNull = (_, value) => value ?? undefined;
    fs.writeFileSync("schema.json", JSON.stringify(await schema.describeTable("log"), omitNull));
  },
  load: () => schema.createTable("log", JSON.parse(fs.readFileSync("schema.json"))),
  diff: () => sequelize.sync({ alter: true }),
};
steps[step]().finally(() => sequelize.close());
