//! The labels in a build of the plugin, which name its server and its release.

use std::fs;
use std::ops::Range;
use std::path::Path;

const SERVER: &[u8] = b"pk_guard built for ";
const RELEASE: &[u8] = b"pk_guard release ";

fn locate(prefix: &[u8], library: &[u8]) -> Range<usize> {
    let start = library.windows(prefix.len()).position(|bytes| bytes == prefix).expect("a label")
        + prefix.len();
    start..start + library[start..].iter().position(|byte| *byte == 0).expect("a terminator")
}

/// Such as `10.11.18-MariaDB-0+deb12u1`.
pub fn built_for(library: &Path) -> String {
    let bytes = fs::read(library).expect("read the plugin");
    let label = String::from_utf8_lossy(&bytes[locate(SERVER, &bytes)]);
    label.split(' ').next().unwrap_or_default().to_owned()
}

/// Writes a copy of `library` that claims to be built for `version`, which may not be longer than the truth.
pub fn relabel(library: &Path, version: &str, copy: &Path) {
    let mut bytes = fs::read(library).expect("read the plugin");
    let label = locate(SERVER, &bytes);
    let padded = format!("{version:width$}", width = label.len());
    bytes[label].copy_from_slice(padded.as_bytes());
    fs::write(copy, bytes).expect("write the copy");
}

/// Has `library` claim to be another version of pk_guard.
pub fn of_another_release(library: &Path) {
    let mut bytes = fs::read(library).expect("read the plugin");
    let label = locate(RELEASE, &bytes);
    bytes[label.start] = b'9';
    fs::write(library, bytes).expect("write the plugin");
}
