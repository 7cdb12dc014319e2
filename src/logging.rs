//! What a `log` record becomes in the server's error log: one line, at a bounded rate.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The `log` target for lines that make up an audit trail, none of which may be dropped.
pub const AUDIT: &str = "audit";

/// The `log` target for notes that show at the default verbosity of every server.
pub const ANNOUNCEMENT: &str = "announcement";

const WINDOW: Duration = Duration::from_secs(60);
const LINES_PER_WINDOW: u32 = 100;

/// Escapes control characters, so that a table's name cannot forge a line of its own.
pub fn one_line(message: &str) -> String {
    let mut line = String::from("pk_guard: ");
    for character in message.chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// The file and line that logs. Each has its own allowance, so one flood hides no other message.
pub type Origin = (&'static str, u32);

#[derive(Default)]
pub struct RateLimit(HashMap<Origin, Window>);

struct Window {
    opened: Instant,
    lines: u32,
}

impl RateLimit {
    /// `None` drops the line. Otherwise, how many lines from this origin were dropped before it.
    pub fn admit(&mut self, origin: Origin, now: Instant) -> Option<u32> {
        let window = self.0.entry(origin).or_insert(Window { opened: now, lines: 0 });
        let mut dropped = 0;
        if now.duration_since(window.opened) >= WINDOW {
            dropped = window.lines.saturating_sub(LINES_PER_WINDOW);
            *window = Window { opened: now, lines: 0 };
        }
        window.lines = window.lines.saturating_add(1);
        (window.lines <= LINES_PER_WINDOW).then_some(dropped)
    }

    pub fn clear(&mut self) {
        self.0 = HashMap::new();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newline_stays_inside_the_line() {
        assert_eq!(one_line("`a\nb` 表"), "pk_guard: `a\\nb` 表");
    }

    #[test]
    fn a_flood_is_cut_and_counted_and_hides_nothing_else() {
        let (mut limit, start) = (RateLimit::default(), Instant::now());
        let admitted = (0..130).filter_map(|_| limit.admit(("a", 1), start)).count();
        assert_eq!(admitted, 100);
        assert_eq!(limit.admit(("a", 2), start), Some(0));
        assert_eq!(limit.admit(("a", 1), start + WINDOW), Some(30));
        assert_eq!(limit.admit(("a", 1), start + WINDOW), Some(0));
    }
}
