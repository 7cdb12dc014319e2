//! A replica under load, killed or deprived of its plugin again and again.
//!
//! `PK_GUARD_TEST_KILLS` and `PK_GUARD_TEST_LIFE_CYCLES` set the number of rounds.

mod crashes;
mod life_cycle;
mod traffic;
