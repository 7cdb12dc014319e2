//! A name with wildcards.

/// The literal pieces before, between and after the wildcards.
#[derive(Debug)]
pub struct Pattern {
    prefix: String,
    after_wildcards: Vec<String>,
}

impl Pattern {
    pub fn new() -> Self {
        Self { prefix: String::new(), after_wildcards: Vec::new() }
    }

    pub fn push(&mut self, character: char) {
        self.after_wildcards.last_mut().unwrap_or(&mut self.prefix).push(character);
    }

    pub fn push_wildcard(&mut self) {
        self.after_wildcards.push(String::new());
    }

    pub fn is_empty(&self) -> bool {
        self.prefix.is_empty() && self.after_wildcards.is_empty()
    }

    pub fn has_literal_percent(&self) -> bool {
        self.after_wildcards.iter().chain([&self.prefix]).any(|piece| piece.contains('%'))
    }

    /// Taking each piece at its first place loses no match, so nothing is ever tried twice.
    pub fn matches(&self, name: &str) -> bool {
        let Some(rest) = name.strip_prefix(&self.prefix) else { return false };
        let Some((suffix, middle)) = self.after_wildcards.split_last() else {
            return rest.is_empty();
        };
        let rest = middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
        rest.is_some_and(|rest| rest.ends_with(suffix))
    }
}
