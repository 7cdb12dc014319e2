//! The reason for leaving a table alone, as an error that is no failure.

use anyhow::Result;

#[derive(Debug)]
pub struct Declined(pub String);

impl std::fmt::Display for Declined {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Declined {}

pub fn decline<T>(reason: impl Into<String>) -> Result<T> {
    Err(Declined(reason.into()).into())
}
