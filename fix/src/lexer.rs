//! Cuts the SQL that a server prints into tokens, and drops its comments.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// In backticks, or in double quotes.
    Quoted,
    Text,
    Sign,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub source: &'a str,
    pub span: Range<usize>,
    /// How many parentheses are open around it. A parenthesis is outside of itself.
    pub depth: usize,
}

impl Token<'_> {
    /// Whether it is this keyword or sign.
    pub fn is(&self, word: &str) -> bool {
        self.source.eq_ignore_ascii_case(word)
    }

    pub fn name(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.source.into()),
            Kind::Quoted => {
                let (quote, rest) = self.source.split_at(1);
                Some(rest.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
            }
            _ => None,
        }
    }

    pub fn names(&self, name: &str) -> bool {
        self.name().is_some_and(|it| rules::names::same_name(&it, name))
    }
}

pub fn tokens(sql: &str) -> Vec<Token<'_>> {
    let is_word = |it: char| it.is_ascii_alphanumeric() || "_$".contains(it) || !it.is_ascii();
    let (mut tokens, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    while let Some(first) = sql[start..].chars().next() {
        let rest = &sql[start..];
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let (kind, length) = match first {
            '`' | '"' => (Some(Kind::Quoted), quoted_length(rest)),
            '\'' => (Some(Kind::Text), quoted_length(rest)),
            '#' => (None, through("\n")),
            '-' if rest.starts_with("-- ") => (None, through("\n")),
            '/' if rest.starts_with("/*") => (None, through("*/")),
            _ if first.is_ascii_whitespace() => (None, 1),
            _ if is_word(first) => {
                (Some(Kind::Word), rest.find(|it| !is_word(it)).unwrap_or(rest.len()))
            }
            _ => (Some(Kind::Sign), 1),
        };
        depth = depth.saturating_sub(usize::from(first == ')'));
        let span = start..start + length;
        tokens.extend(kind.map(|kind| Token { kind, source: &rest[..length], span, depth }));
        depth += usize::from(first == '(');
        start += length;
    }
    tokens
}

fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() {
        match bytes[at] {
            b'\\' if bytes[0] == b'\'' => at += 2,
            byte if byte != bytes[0] => at += 1,
            _ if bytes.get(at + 1) == Some(&bytes[0]) => at += 2,
            _ => return at + 1,
        }
    }
    bytes.len()
}

/// Where these keywords first stand in a row.
pub fn find(tokens: &[Token], words: &[&str]) -> Option<usize> {
    tokens.windows(words.len()).position(|it| it.iter().zip(words).all(|(it, word)| it.is(word)))
}

/// The pieces between the commas of the first list in parentheses, and the text after that list.
pub fn first_list(sql: &str) -> Option<(Vec<&str>, &str)> {
    let tokens = tokens(sql);
    let open = find(&tokens, &["("])?;
    let (mut pieces, mut start) = (Vec::new(), tokens[open].span.end);
    for token in &tokens[open + 1..] {
        if token.depth == 0 || token.depth == 1 && token.is(",") {
            pieces.push(sql[start..token.span.start].trim());
            start = token.span.end;
        }
        if token.depth == 0 {
            return Some((pieces, &sql[start..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hide_their_commas() {
        let sql = "KEY `a(``,` (`b,`(3), 'c\\',''', /* , */ é) x";
        assert_eq!(first_list(sql), Some((vec!["`b,`(3)", "'c\\','''", "/* , */ é"], " x")));
        assert_eq!(tokens(sql)[1].name().unwrap(), "a(`,");
        assert_eq!(first_list("('open"), None);
    }
}
