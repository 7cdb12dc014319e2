use fastrand::Rng;

use super::*;
use crate::table_name::Identifier;
use crate::table_name::TableName;

fn covers(list: &str, schema: &str, table: &str) -> bool {
    PatternList::parse(list, false).unwrap().covers(&TableName::new(schema, table))
}

#[test]
fn only_an_unquoted_percent_is_a_wildcard() {
    assert!(covers(" a.b ,\n logs . day_% ", "logs", "day_1"));
    assert!(!covers("logs.day_%", "logs", "dayX1"));
    assert!(covers("%.`x, y`%`.z`", "any", "x, y12.z"));
    assert!(covers("d.`100%`", "d", "100%") && !covers("d.`100%`", "d", "1000"));
    assert!(!covers("d.ab%ba", "d", "aba"));
    assert!(!covers(" ", "d", "t"));
}

#[test]
fn case_counts_as_it_does_on_the_server() {
    assert!(!covers("Shop.É%", "shop", "été"));
    assert!(PatternList::parse("Shop.É%", true).unwrap().covers(&TableName::new("SHOP", "été")));
}

#[test]
fn a_malformed_list_is_refused_with_its_cause() {
    for (list, cause) in [
        ("a.b,,c.d", "entry 2, at ',c.d', is empty"),
        ("a.b,", "is empty"),
        ("logs", "is not schema.table"),
        (".t", "no schema"),
        ("d.``", "no table"),
        ("a.b.c", "second dot"),
        ("a.b c.d", "space"),
        ("d.*", "only wildcard is %"),
        ("'d'.'t'", "only backticks"),
        ("d.a\\_b", "backslash"),
        ("a.b;c.d", "semicolon"),
        ("d.`t", "never closed"),
        ("d.`\0`", "NUL"),
        (&"x".repeat(MAX_LENGTH + 1), "limit is 65536"),
    ] {
        let error = PatternList::parse(list, false).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(PatternList::parse(&format!("d.{}", "x".repeat(MAX_LENGTH - 2)), false).is_ok());
}

fn random_text(random: &mut Rng, alphabet: &str, lengths: std::ops::Range<usize>) -> String {
    let alphabet: Vec<_> = alphabet.chars().collect();
    (0..random.usize(lengths)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

const AWKWARD: &str = "aB_%%``..,, \t\n*'\\İß表\u{a0}";

#[test]
fn fuzz_a_list_of_any_text() {
    let pieces =
        ["a.b", "d.", "İß表", "%", "`", "``", ".", ",", " ", "\u{a0}", "*", "'", "\\", "\0"];
    let mut outcomes = [0, 0];
    for (list, ignore_case) in
        testkit::scale::texts_of(&pieces).zip([false, true].into_iter().cycle())
    {
        let parsed = PatternList::parse(&list, ignore_case);
        outcomes[usize::from(parsed.is_ok())] += 1;
        match parsed {
            Ok(patterns) => _ = patterns.covers(&TableName::new(&list, &list)),
            Err(cause) => assert!(cause.starts_with("entry "), "{list:?}: {cause}"),
        }
    }
    assert!(!outcomes.contains(&0), "refused and accepted: {outcomes:?}");
}

#[test]
fn any_quoted_name_covers_itself_and_no_other() {
    let mut random = Rng::with_seed(2);
    for _ in 0..20_000 {
        let [schema, table, other] = [(); 3].map(|()| random_text(&mut random, AWKWARD, 1..5));
        let list = format!("x.y, {}.{} ", Identifier(&schema), Identifier(&table));
        assert!(covers(&list, &schema, &table), "{list}");
        assert_eq!(covers(&list, &schema, &other), other == table, "{list}");
    }
}

#[test]
fn matching_agrees_with_trying_every_way() {
    fn every_way(pattern: &[u8], name: &[u8]) -> bool {
        match pattern {
            [] => name.is_empty(),
            [b'%', rest @ ..] => (0..=name.len()).any(|skip| every_way(rest, &name[skip..])),
            [first, rest @ ..] => name.first() == Some(first) && every_way(rest, &name[1..]),
        }
    }
    let mut random = Rng::with_seed(3);
    for _ in 0..50_000 {
        let pattern = random_text(&mut random, "ab%", 1..7);
        let name = random_text(&mut random, "ab", 0..8);
        let expected = every_way(pattern.as_bytes(), name.as_bytes());
        assert_eq!(covers(&format!("d.{pattern}"), "d", &name), expected, "{pattern} on {name}");
    }
}
