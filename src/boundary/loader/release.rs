//! The label that tells which version of pk_guard a library is.

use std::fs;
use std::hint::black_box;
use std::path::Path;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// pk-guard-check and pk-guard-build take the first such text in the file, so there is no other.
const LABEL: &str = concat!("pk_guard release ", env!("CARGO_PKG_VERSION"), "\0");

/// Reads the file, since opening a library that fits the server would keep it mapped for good.
pub fn check_same(library: &Path) -> Result<(), String> {
    let bytes = fs::read(library).map_err(|error| error.to_string())?;
    match memchr::memmem::find(&bytes, black_box(LABEL).as_bytes()) {
        Some(_) => Ok(()),
        None => Err(format!(
            "{} is not a build of pk_guard {RELEASE}. Run pk-guard-build",
            library.display()
        )),
    }
}
