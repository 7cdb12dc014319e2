//! The test files that came with the server.

use std::fs;
use std::path::PathBuf;

use testkit::catalogue::Entry;
use testkit::dialect::either;
use testkit::scale;

use crate::script;

/// Without `PK_GUARD_TEST_PERCENT`, the test takes the beginnings of a few files.
const SAMPLE_STATEMENTS: usize = 100;

pub struct File {
    pub name: String,
    pub statements: Vec<String>,
}

/// In the seed's order. `PK_GUARD_TEST_FILES` picks files by parts of their paths, separated by commas.
pub fn files() -> impl Iterator<Item = File> + Send {
    let root = Entry::current().install().root.join(Entry::current().test_suite);
    let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().into_path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "test" || it == "inc"));
    fastrand::Rng::with_seed(scale::seed()).shuffle(&mut paths);

    let (mut files, mut length) = (usize::MAX, usize::MAX);
    match (std::env::var("PK_GUARD_TEST_FILES"), scale::setting("PK_GUARD_TEST_PERCENT", 0)) {
        (Ok(parts), _) => {
            paths.retain(|path| parts.split(',').any(|it| path.to_string_lossy().contains(it)))
        }
        (_, 0) => (files, length) = (either(60, 20), SAMPLE_STATEMENTS),
        (_, percent) => paths.truncate(paths.len() * percent as usize / 100),
    }
    let read = move |path: PathBuf| {
        let mut statements = script::statements(&String::from_utf8_lossy(&fs::read(&path).ok()?));
        statements.truncate(length);
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        let creates = statements.iter().any(|sql| script::verb(sql) == "CREATE");
        creates.then_some(File { name, statements })
    };
    paths.into_iter().filter_map(read).take(files)
}
