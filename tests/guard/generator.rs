//! Random DDL over a few table, column and index names, so that much of it is valid.

use fastrand::Rng;
use testkit::Feature;
use testkit::dialect::{either, is_mariadb, supports};

/// Those that begin with x are exempt, where a test says so.
pub const TABLES: [&str; 5] = ["t0", "t1", "t2", "x0", "x1"];
const COLUMNS: [&str; 3] = ["a", "b", "c"];

type Name = &'static str;

pub struct Statement {
    pub sql: String,
    pub effect: Effect,
    /// Each table that it starts from or reads, and the one that it would leave, which may be the same.
    pub pairs: Vec<(Name, Name)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Creates,
    CreatesIfMissing,
    Alters,
    Other,
}

impl Statement {
    fn on(table: Name, effect: Effect, sql: String) -> Self {
        Self { sql, effect, pairs: vec![(table, table)] }
    }
}

pub struct Generator {
    random: Rng,
    engines: &'static [&'static str],
}

impl Generator {
    pub fn new(seed: u64, engines: &'static [&'static str]) -> Self {
        Self { random: Rng::with_seed(seed), engines }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn sometimes(&mut self, one_in: u8, text: &'static str) -> &'static str {
        if self.random.u8(..one_in) == 0 { text } else { "" }
    }

    /// What a maintenance script would run in one go. Most jobs are a single statement.
    pub fn job(&mut self) -> Vec<Statement> {
        let (table, other) = (self.pick(&TABLES), self.pick(&TABLES));
        let step = |effect, sql: &str| Statement::on(table, effect, sql.replace('#', table));
        let between = |effect, from, to, sql| Statement { sql, effect, pairs: vec![(from, to)] };
        match self.random.u8(..24) {
            0 => vec![
                step(Effect::Other, "CREATE TEMPORARY TABLE kept SELECT DISTINCT * FROM #"),
                step(Effect::Other, "DROP TABLE #"),
                step(Effect::Creates, "CREATE TABLE # SELECT * FROM kept"),
                step(Effect::Other, "DROP TEMPORARY TABLE IF EXISTS kept"),
            ],
            1 => vec![
                Statement::on(other, Effect::Other, format!("DROP TABLE IF EXISTS {other}")),
                between(Effect::Alters, table, other, format!("RENAME TABLE {table} TO {other}")),
                between(
                    Effect::Creates,
                    other,
                    table,
                    format!("CREATE TABLE {table} LIKE {other}"),
                ),
            ],
            2 => vec![
                step(Effect::Other, "DROP TABLE IF EXISTS #"),
                step(Effect::Creates, &format!("CREATE TABLE # {}", self.definition())),
                step(Effect::Other, "INSERT INTO # VALUES (1, 2, 3), (4, 5, 6)"),
            ],
            3 => vec![
                step(Effect::Alters, "ALTER TABLE # DROP PRIMARY KEY"),
                step(Effect::Alters, &format!("ALTER TABLE # ADD {}", self.index())),
            ],
            _ => vec![self.statement()],
        }
    }

    pub fn statement(&mut self) -> Statement {
        let mut statements = std::iter::repeat_with(|| {
            let mut statement =
                if self.random.u8(..12) == 0 { self.chain() } else { self.single() };
            statement.sql = self.wrap(statement.sql);
            statement
        });
        statements.find(|statement| supports(&statement.sql)).unwrap()
    }

    fn if_exists(&mut self) -> &'static str {
        either(self.sometimes(3, "IF EXISTS"), "")
    }

    fn chain(&mut self) -> Statement {
        let count = self.random.u8(2..5);
        let pairs: Vec<_> = (0..count).map(|_| (self.pick(&TABLES), self.pick(&TABLES))).collect();
        let list: Vec<_> = pairs.iter().map(|(from, to)| format!("{from} TO {to}")).collect();
        let if_exists = either(self.pick(&["IF EXISTS", "IF EXISTS", ""]), "");
        // Otherwise a chain that fails is also undone for the pairs that it had passed over.
        let if_exists = if Feature::AtomicDdl.is_present() { if_exists } else { "" };
        let sql = format!("RENAME TABLE {if_exists} {}", list.join(", "));
        Statement { sql, effect: Effect::Alters, pairs }
    }

    fn single(&mut self) -> Statement {
        let (table, other) = (self.pick(&TABLES), self.pick(&TABLES));
        let (sql, effect, result, source) = match self.random.u8(..20) {
            0..6 => {
                let (verb, effect) = match self.random.u8(..4) {
                    0 => ("CREATE TABLE", Effect::Creates),
                    1 => ("CREATE TABLE IF NOT EXISTS", Effect::CreatesIfMissing),
                    _ => (either("CREATE OR REPLACE TABLE", "CREATE TABLE"), Effect::Creates),
                };
                let (body, source) = match self.random.u8(..8) {
                    0 => (format!("LIKE {other}"), other),
                    1 => (format!("SELECT * FROM {other}"), other),
                    2 => (format!("({}) SELECT 1 a, 2 b, 3 c", self.index()), table),
                    _ => (self.definition(), table),
                };
                (format!("{verb} {table} {body}"), effect, table, source)
            }
            6..14 => {
                (format!("ALTER TABLE {table} {}", self.clauses()), Effect::Alters, table, table)
            }
            14 => {
                let sql = match self.random.u8(..3) {
                    0 => format!("RENAME TABLE {} {table} TO {other}", self.if_exists()),
                    1 => format!("ALTER TABLE {} {table} RENAME {other}", self.if_exists()),
                    _ => format!("ALTER TABLE {table} {}, RENAME {other}", self.clauses()),
                };
                (sql, Effect::Alters, other, table)
            }
            15 => (
                format!("DROP INDEX {} ON {table}", self.index_name()),
                Effect::Alters,
                table,
                table,
            ),
            16 => (format!("DROP TABLE {table}"), Effect::Other, table, table),
            17 => (
                format!("DROP TABLE {} {table}, {other}", self.sometimes(2, "IF EXISTS")),
                Effect::Other,
                table,
                other,
            ),
            _ => {
                let [a, b, c] = [(); 3].map(|()| self.random.u16(..1000));
                (format!("INSERT INTO {table} VALUES ({a}, {b}, {c})"), Effect::Other, table, table)
            }
        };
        Statement { sql, effect, pairs: vec![(source, result)] }
    }

    fn wrap(&mut self, sql: String) -> String {
        match self.random.u8(..8) {
            0..3 if !is_mariadb() => format!("/*!40101 {sql} */"),
            0 => format!("EXECUTE IMMEDIATE '{sql}'"),
            1 => format!("BEGIN NOT ATOMIC {sql}; END"),
            2 => format!("SET STATEMENT binlog_alter_two_phase = ON FOR /*!40101 {sql} */"),
            _ => sql,
        }
    }

    fn definition(&mut self) -> String {
        let mut items: Vec<_> =
            COLUMNS.iter().map(|name| format!("{name} {}", self.column())).collect();
        items.extend((0..self.random.u8(..3)).map(|_| self.index()));
        let partitions = self.sometimes(12, "PARTITION BY KEY (a) PARTITIONS 2");
        format!("({}) ENGINE={} {partitions}", items.join(", "), self.pick(self.engines))
    }

    fn column(&mut self) -> String {
        let kind = self.pick(&["INT", "INT", "INT", "BIGINT", "VARCHAR(9)", "VARCHAR(9)", "TEXT"]);
        format!("{kind} {} {}", self.sometimes(2, "NOT NULL"), self.sometimes(9, "PRIMARY KEY"))
    }

    fn index_name(&mut self) -> &'static str {
        self.pick(&["`PRIMARY`", "`PRIMARY`", "u", "v"])
    }

    fn index(&mut self) -> String {
        let kind = self.pick(&["PRIMARY KEY", "PRIMARY KEY", "UNIQUE u", "UNIQUE v", "KEY v"]);
        format!("{kind} ({})", self.pick(&["a", "a", "b", "c", "a, b", "b(3)", "c DESC"]))
    }

    fn clauses(&mut self) -> String {
        (0..self.random.u8(1..3)).map(|_| self.clause()).collect::<Vec<_>>().join(", ")
    }

    fn clause(&mut self) -> String {
        let (name, other) = (self.pick(&COLUMNS), self.pick(&COLUMNS));
        let if_exists = self.if_exists();
        match self.random.u8(..15) {
            0..3 => "DROP PRIMARY KEY".into(),
            3 => format!("DROP KEY {if_exists} {}", self.index_name()),
            4 => format!("DROP CONSTRAINT {if_exists} {}", self.index_name()),
            5 | 6 => format!("ADD {}", self.index()),
            7 => format!("ADD PRIMARY KEY IF NOT EXISTS ({name})"),
            8 => format!("DROP COLUMN {if_exists} {name}"),
            9 | 10 => format!(
                "ADD COLUMN {} {name} {}",
                self.sometimes(2, "IF NOT EXISTS"),
                self.column()
            ),
            11 => format!("MODIFY {if_exists} {name} {}", self.column()),
            12 => format!("CHANGE {if_exists} {name} {other} {}", self.column()),
            13 => format!("RENAME COLUMN {if_exists} {name} TO {other}"),
            _ => format!("ENGINE={}", self.pick(self.engines)),
        }
    }
}
