//! Changes to a CREATE or ALTER TABLE, by clause. `splice` finds the clauses in its text.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    /// The definition of a column, counted from 0 among those of the statement.
    Column(usize),
    DropColumn(String),
    /// `SET DEFAULT` or `DROP DEFAULT` on this column.
    DefaultOf(String),
    DropPrimaryKey,
    /// The definition of a primary key, apart from any column.
    PrimaryKey,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rewrite {
    /// Clauses to follow the statement's own.
    pub added: Vec<String>,
    pub omitted: Vec<Clause>,
    /// How many columns the server says that the statement defines.
    pub columns: usize,
    /// For a CREATE: a column to precede the statement's own, and a table option.
    pub leading: Option<String>,
    pub option: Option<String>,
}

impl Rewrite {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.omitted.is_empty()
    }
}
