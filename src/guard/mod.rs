//! The guard: facts about a DDL statement in, a verdict out.

pub mod alteration;
pub mod generate;
pub mod keep;
pub mod numbering;
pub mod policy;
pub mod renames;
pub mod replace;
pub mod report;
pub mod review;
pub mod rewrite;
pub mod settings;
pub mod splice;
pub mod statement;
pub mod vacated;
