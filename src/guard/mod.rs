//! The guard: facts about a DDL statement in, a verdict out.

pub mod alteration;
pub mod generated_key;
pub mod numbering;
pub mod policy;
pub mod renames;
pub mod report;
pub mod review;
pub mod settings;
pub mod splice;
pub mod statement;
pub mod vacated;
pub mod verdicts;
