//! The SQL in the pages under docs/, so that tests run what a reader would paste.

use std::collections::HashMap;

use testkit::dialect::either;
use testkit::mysql::from_value;
use testkit::mysql::prelude::Queryable;
use testkit::{Connection, project_dir};

/// Text from a page. It is no string, so that it cannot be given to a session's own helpers, which
/// would rewrite it for the server.
#[derive(Debug)]
pub struct Printed(String);

impl Printed {
    /// The rows of all its statements, as pairs of a column's name and its value.
    #[track_caller]
    fn cells(&self, session: &mut Connection) -> Vec<Vec<(String, String)>> {
        let mut results = session.driver().query_iter(&self.0).expect(&self.0);
        let mut rows = Vec::new();
        while let Some(result) = results.iter() {
            for row in result {
                let row = row.expect(&self.0);
                let columns = row.columns();
                let names = columns.iter().map(|column| column.name_str().into_owned());
                let values = row.unwrap().into_iter().map(from_value::<Option<String>>);
                rows.push(names.zip(values.map(|it| it.unwrap_or("NULL".into()))).collect());
            }
        }
        rows
    }

    #[track_caller]
    pub fn run(&self, session: &mut Connection) -> Vec<Vec<String>> {
        let values = |row: Vec<_>| row.into_iter().map(|(_, value)| value).collect();
        self.cells(session).into_iter().map(values).collect()
    }

    /// Its first row, by the columns' names.
    #[track_caller]
    pub fn record(&self, session: &mut Connection) -> Option<HashMap<String, String>> {
        self.cells(session).into_iter().next().map(HashMap::from_iter)
    }

    pub fn save(&self, file: &std::path::Path) {
        std::fs::write(file, &self.0).unwrap();
    }
}

/// On drop, it demands that a test has taken every block.
pub struct Page {
    name: &'static str,
    text: String,
    blocks: Vec<Block>,
}

struct Block {
    heading: String,
    text: String,
    was_taken: bool,
}

impl Page {
    /// The page's `sql` and `ini` blocks, less those that it gives for the other vendor.
    pub fn read(name: &'static str) -> Self {
        let text = std::fs::read_to_string(project_dir().join("docs").join(name)).unwrap();
        let (mut blocks, mut heading, mut lines) = (Vec::new(), "", text.lines());
        let mut introduction = "";
        while let Some(line) = lines.next() {
            if line.starts_with('#') {
                heading = line.trim_start_matches(['#', ' ']);
            } else if let Some(language) = line.strip_prefix("```") {
                let body = lines.by_ref().take_while(|line| *line != "```");
                let text = body.map(|line| format!("{line}\n")).collect();
                let is_foreign = introduction.ends_with(either("On MySQL:", "On MariaDB:"));
                if ["sql", "ini"].contains(&language) && !is_foreign {
                    blocks.push(Block { heading: heading.into(), text, was_taken: false });
                }
            }
            if !line.is_empty() {
                introduction = line;
            }
        }
        Self { name, text, blocks }
    }

    /// All the blocks under the heading that contains these words.
    #[track_caller]
    pub fn take<const COUNT: usize>(&mut self, heading: &str) -> [Printed; COUNT] {
        let blocks = self.blocks.iter_mut().filter(|block| block.heading.contains(heading));
        let texts: Vec<_> = blocks
            .map(|block| {
                block.was_taken = true;
                Printed(block.text.clone())
            })
            .collect();
        texts.try_into().unwrap_or_else(|found| panic!("{}, {heading}: {found:#?}", self.name))
    }

    /// Runs the only block under a heading.
    #[track_caller]
    pub fn run(&mut self, heading: &str, session: &mut Connection) -> Vec<Vec<String>> {
        let [sql] = self.take(heading);
        sql.run(session)
    }

    /// A statement that the page must give within a sentence.
    #[track_caller]
    pub fn quote(&self, sql: &str) -> Printed {
        self.assert_gives(&format!("`{sql}`"));
        Printed(sql.into())
    }

    #[track_caller]
    pub fn assert_gives(&self, text: &str) {
        assert!(self.text.contains(text), "{} lacks {text}", self.name);
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let left = self.blocks.iter().filter(|block| !block.was_taken);
            let left: Vec<_> = left.map(|block| &block.heading).collect();
            assert!(left.is_empty(), "{} has SQL that no test runs, under {left:?}", self.name);
        }
    }
}
