//! Reads a list such as ``logs.%, `my app`.tmp_%``.

use std::iter::Peekable;
use std::str::Chars;

use super::pattern::Pattern;

type Input<'a> = Peekable<Chars<'a>>;

pub fn parse(list: &str) -> Result<Vec<[Pattern; 2]>, String> {
    let mut entries = Vec::new();
    if list.trim().is_empty() {
        return Ok(entries);
    }
    let mut input = list.chars().peekable();
    loop {
        let start = input.clone();
        entries.push(entry(&mut input).map_err(|cause| {
            let excerpt: String = start.take(40).collect();
            format!("entry {}, at '{}', {cause}", entries.len() + 1, excerpt.trim())
        })?);
        if input.next().is_none() {
            return Ok(entries);
        }
    }
}

/// Stops before the comma that ends the entry.
fn entry(input: &mut Input) -> Result<[Pattern; 2], &'static str> {
    const SPACE: &str = "has a space in a name: use backticks, or a comma between entries";
    let schema = name(input)?;
    match input.next() {
        Some('.') if schema.is_empty() => return Err("has no schema before the dot"),
        Some('.') => {}
        None | Some(',') if schema.is_empty() => return Err("is empty"),
        None | Some(',') => return Err("is not schema.table: write schema.% or %.table"),
        Some(_) => return Err(SPACE),
    }
    let table = name(input)?;
    match input.peek() {
        _ if table.is_empty() => Err("has no table after the dot: write % for all"),
        None | Some(',') => Ok([schema, table]),
        Some('.') => Err("has a second dot: use backticks, or a comma between entries"),
        Some(_) => Err(SPACE),
    }
}

/// With the spaces around it.
fn name(input: &mut Input) -> Result<Pattern, &'static str> {
    let skip_spaces = |input: &mut Input| while input.next_if(|it| it.is_whitespace()).is_some() {};
    let mut pattern = Pattern::new();
    skip_spaces(input);
    while let Some(character) = input.next_if(|it| !matches!(it, '.' | ',') && !it.is_whitespace())
    {
        match character {
            '`' => quoted(input, &mut pattern)?,
            '%' => pattern.push_wildcard(),
            '*' | '?' => return Err("has a * or ?, but the only wildcard is %"),
            '\'' | '"' => return Err("has quotes, but only backticks quote a name"),
            '\\' => return Err("has a backslash, but nothing needs escaping: _ is no wildcard"),
            ';' => return Err("has a semicolon, but commas separate entries"),
            '\0' => return Err(NUL),
            _ => pattern.push(character),
        }
    }
    skip_spaces(input);
    Ok(pattern)
}

const NUL: &str = "has a NUL character";

/// After the opening backtick.
fn quoted(input: &mut Input, pattern: &mut Pattern) -> Result<(), &'static str> {
    loop {
        match input.next() {
            None => return Err("has a backtick that is never closed"),
            Some('\0') => return Err(NUL),
            Some('`') if input.next_if_eq(&'`').is_none() => return Ok(()),
            Some(character) => pattern.push(character),
        }
    }
}
