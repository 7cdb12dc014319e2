//! The information_schema tables: facts about a table in, its row and its fix out.

pub mod barriers;
pub mod fix;
pub mod indexes;
pub mod table;
pub mod tables;
pub mod verdicts;
pub mod view;
