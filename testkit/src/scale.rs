//! Randomised tests are quick and repeatable by default. The environment makes them long.

/// The whole number in the environment variable `name`.
#[track_caller]
pub fn setting(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else { return default };
    text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
}

pub fn seed() -> u64 {
    setting("PK_GUARD_TEST_SEED", 1)
}

/// `PK_GUARD_TEST_INPUTS` texts for a parser, each of up to a dozen of these pieces.
pub fn texts_of(pieces: &[&str]) -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(seed());
    (0..setting("PK_GUARD_TEST_INPUTS", 2000))
        .map(move |_| (0..rng.usize(..13)).map(|_| pieces[rng.usize(..pieces.len())]).collect())
}

/// Prints its text if the test fails while it is alive, as when a server crashes.
pub struct OnPanic(pub String);

impl Drop for OnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
