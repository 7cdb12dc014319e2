//! Whether a table of the installed server has a generated key, told from its files alone.

use crate::server::Server;
use anyhow::Result;
use memchr::memmem::Finder;
use rules::plain_key::MARKER;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub fn has_generated_keys(server: &Server) -> Result<bool> {
    marks_a_column(&server.data_directory()?)
}

/// MariaDB keeps a column's comment in the table's `.frm`, and MySQL in its data dictionary. That may
/// still hold the comment of a table that is gone, which only holds an update back.
fn marks_a_column(data: &Path) -> Result<bool> {
    let files = walkdir::WalkDir::new(data).max_depth(2).follow_links(true);
    for file in files.into_iter().filter_entry(|it| it.file_name() != "lost+found") {
        let has_marker = file.map_err(io::Error::from).and_then(|file| {
            let path = file.path();
            let has_comments =
                path.extension().is_some_and(|it| it == "frm") || path.ends_with("mysql.ibd");
            if has_comments { holds_marker(File::open(path)?) } else { Ok(false) }
        });
        // The server is running, and may drop a table meanwhile.
        if !has_marker.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::NotFound) && has_marker?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn holds_marker(mut file: impl Read) -> io::Result<bool> {
    let (finder, mut window) = (Finder::new(MARKER), Vec::new());
    while file.by_ref().take(1 << 20).read_to_end(&mut window)? > 0 {
        if finder.find(&window).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(MARKER.len()));
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marker_counts_in_definitions_alone_and_across_reads() {
        let data = tempfile::tempdir().unwrap();
        std::fs::write(data.path().join("binlog.000001"), MARKER).unwrap();
        assert!(!marks_a_column(data.path()).unwrap());
        std::fs::write(data.path().join("mysql.ibd"), "x".repeat((1 << 20) - 5) + MARKER).unwrap();
        assert!(marks_a_column(data.path()).unwrap());
    }
}
