//! The places at which a test can make the plugin fail. In the library that ships, none ever does.

#[cfg(any(test, feature = "test-faults"))]
mod injected;
#[cfg(any(test, feature = "test-faults"))]
pub use injected::*;

#[cfg(not(any(test, feature = "test-faults")))]
pub use none::*;

#[cfg(not(any(test, feature = "test-faults")))]
mod none {
    pub fn read_environment() {}

    pub fn warn_of_any() {}

    #[inline(always)]
    pub fn strikes(_name: &str) -> bool {
        false
    }

    #[inline(always)]
    pub fn starves() -> bool {
        false
    }

    #[inline(always)]
    pub fn enter(_entry_point: &str) -> Option<std::convert::Infallible> {
        None
    }
}
