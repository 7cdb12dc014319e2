// TypeORM. The steps are described in ../orms.rs.
// An entity must have a primary column, so a table without one comes from a migration.
"use strict";

const fs = require("node:fs");
const { DataSource, EntitySchema, Table, TableColumn } = require("typeorm");

const [step, database, number] = process.argv.slice(2);
const columns = [
  { name: "n", type: "int" },
  { name: "message", type: "varchar", length: "255", isNullable: true },
];
const place = ({ name }) => columns.findIndex((column) => column.name === name);
const id = { name: "id", type: "int", isPrimary: true };
const keyedEntity = new EntitySchema({
  name: "log",
  columns: { n: { type: "int", primary: true }, message: { type: "varchar", nullable: true } },
});
const source = new DataSource({
  type: process.env.VENDOR,
  socketPath: "socket",
  username: process.env.ACCOUNT,
  database,
  entities: step === "synchronize" ? [keyedEntity] : [],
});

const steps = {
  migrate: (runner) => runner.createTable(new Table({ name: "log", columns })),
  async insert() {
    const values = { n: number, message: `row ${number}` };
    await source.createQueryBuilder().insert().into("log", ["n", "message"]).values(values).execute();
    for (const row of await source.createQueryBuilder().from("log", "log").orderBy("n").getRawMany()) {
      console.log(Object.values(row).join("|"));
    }
  },
  async dump(runner) {
    // TypeORM asks for the columns in no order, and MySQL gives them by name.
    const found = (await runner.getTable("log")).columns.toSorted((a, b) => place(a) - place(b));
    fs.writeFileSync("schema.json", JSON.stringify({ name: "log", columns: found }));
  },
  load: (runner) => runner.createTable(new Table(JSON.parse(fs.readFileSync("schema.json")))),
  async diff(runner) {
    const table = await runner.getTable("log");
    const unknown = table.columns.filter((column) => place(column) < 0);
    await runner.dropColumns(table, unknown);
  },
  "add-key": (runner) => runner.addColumn("log", new TableColumn(id)),
  "add-generated-key": (runner) =>
    runner.addColumn("log", new TableColumn({ ...id, isGenerated: true, generationStrategy: "increment" })),
  synchronize: () => source.synchronize(),
};
source
  .initialize()
  .then(() => steps[step](source.createQueryRunner()))
  .finally(() => source.destroy());
