//! The guard: facts about a DDL statement in, a verdict out.

pub mod alteration;
pub mod generated_key;
pub mod policy;
pub mod report;
pub mod settings;
pub mod splice;
pub mod statement;
