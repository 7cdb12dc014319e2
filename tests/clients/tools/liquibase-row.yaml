databaseChangeLog:
  - changeSet:
      id: row ${n}
      author: test
      changes:
        - insert:
            tableName: log
            columns:
              - column: { name: "n", value: "${n}" }
              - column: { name: message, value: "row ${n}" }
