//! The label in a build of the plugin that names the server it was built for.

use std::fs;
use std::ops::Range;
use std::path::Path;

const PREFIX: &[u8] = b"pk_guard built for ";

fn locate(library: &[u8]) -> Range<usize> {
    let start = library.windows(PREFIX.len()).position(|bytes| bytes == PREFIX).expect("a label")
        + PREFIX.len();
    start..start + library[start..].iter().position(|byte| *byte == 0).expect("a terminator")
}

/// Such as `10.11.18-MariaDB-0+deb12u1`.
pub fn built_for(library: &Path) -> String {
    let bytes = fs::read(library).expect("read the plugin");
    let label = String::from_utf8_lossy(&bytes[locate(&bytes)]);
    label.split(' ').next().unwrap_or_default().to_owned()
}

/// Writes a copy of `library` that claims to be built for `version`, which may not be longer than the truth.
pub fn relabel(library: &Path, version: &str, copy: &Path) {
    let mut bytes = fs::read(library).expect("read the plugin");
    let label = locate(&bytes);
    let padded = format!("{version:width$}", width = label.len());
    bytes[label].copy_from_slice(padded.as_bytes());
    fs::write(copy, bytes).expect("write the copy");
}
