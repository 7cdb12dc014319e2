//! An ALTER or CREATE TABLE, cut at the commas between its clauses so that some can be left out.

use itertools::Itertools;

use super::meaning::{nesting, normal_form, unqualified};
use super::text::Text;

pub struct Clauses {
    head: Vec<String>,
    pub list: Vec<Clause>,
    tail: Text,
}

pub struct Clause {
    text: Text,
    /// In their normal form, and without a leading ADD.
    pub words: Vec<String>,
}

impl Clauses {
    pub fn of(text: &Text) -> Option<Self> {
        let words = text.words();
        let depths = nesting(&words).collect_vec();
        let mut name = words.iter().position(|it| it == "table")? + 1;
        name += 2 * usize::from(words.get(name + 1).is_some_and(|it| it == "."));
        let (first, end, depth) = match (&*words[0], words.get(name + 1).map(String::as_str)) {
            ("alter", Some(_)) => (name + 1, words.len(), 0),
            ("create", Some("(")) => {
                (name + 2, (name + 2..words.len()).find(|&at| depths[at] == 0)?, 1)
            }
            _ => return None,
        };
        let part = |pieces: &[String]| Text { pieces: pieces.into(), ..*text };
        let commas = (first..end).filter(|&at| words[at] == "," && depths[at] == depth);
        let bounds = [first - 1].into_iter().chain(commas).chain([end]).tuple_windows();
        let list = bounds
            .map(|(before, after)| Clause::new(part(&text.pieces[2 * before + 2..=2 * after])));
        let (head, tail) = (text.pieces[..2 * first].into(), part(&text.pieces[2 * end + 1..]));
        Some(Self { head, list: list.collect(), tail })
    }

    /// The statement with just these clauses.
    pub fn keeping(&self, is_kept: impl Fn(&Clause) -> bool) -> Text {
        let kept = self.list.iter().filter(|it| is_kept(it)).map(|it| it.text.pieces.clone());
        let middle = kept.collect_vec().join(&",".to_owned());
        Text { pieces: [&self.head[..], &middle, &self.tail.pieces].concat(), ..self.tail }
    }
}

impl Clause {
    fn new(text: Text) -> Self {
        let mut words = normal_form(unqualified(text.words()));
        words.drain(..usize::from(words.first().is_some_and(|it| it == "add")));
        Self { text, words }
    }

    /// Other than the primary key.
    pub fn adds_index(&self) -> bool {
        let first = self.text.tokens().find(|it| !it.eq_ignore_ascii_case("add"));
        let kinds = ["key", "index", "unique", "fulltext", "spatial"];
        first.is_some_and(|first| kinds.iter().any(|it| first.eq_ignore_ascii_case(it)))
    }

    /// The index or foreign key that it adds or drops.
    pub fn subject(&self) -> Option<&str> {
        match self.words.iter().map(String::as_str).collect_vec()[..] {
            ["key", name, ..]
            | ["constraint", name, "foreign", ..]
            | ["drop", "key", name]
            | ["drop", "foreign", "key", name] => Some(name),
            _ => None,
        }
    }

    /// As a clause of an ALTER, whichever statement it came from.
    pub fn as_addition(&self) -> String {
        let has_verb = self.text.tokens().next().is_some_and(|it| it.eq_ignore_ascii_case("add"));
        format!("{}{}", if has_verb { "" } else { "ADD " }, self.text)
    }
}
