//! The guard: facts about a DDL statement in, a verdict out.
