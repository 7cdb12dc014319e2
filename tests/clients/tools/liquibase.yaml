databaseChangeLog:
  - changeSet:
      id: log
      author: test
      changes:
        - createTable:
            tableName: log
            columns:
              - column: { name: "n", type: int, constraints: { nullable: false } }
              - column: { name: message, type: varchar(255) }
