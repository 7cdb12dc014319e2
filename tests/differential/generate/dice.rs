//! Random choices that several parts of the generator make.

use fastrand::Rng;

pub const PARALLEL_MODES: &[&str] =
    &["optimistic", "optimistic", "aggressive", "conservative", "minimal", "none"];

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
