//! The accelerator inside a real replica. Speed is asserted by counting reads, never by a clock.

mod behind_the_index;
mod budget;
mod builds;
mod cascades;
mod control;
mod costs;
mod coverage;
mod disk;
mod galera;
mod held;
mod look_ahead;
mod pair;
mod read_ahead;
mod scale;
mod searches;
mod streams;
mod survival;
mod warming;
