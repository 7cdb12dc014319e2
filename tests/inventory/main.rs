//! The information_schema tables, the fixes they suggest, and the pages that tell how to use both.

mod engines;
mod indexes;
mod links;
mod listing;
mod manual;
mod runbooks;
mod statements;
