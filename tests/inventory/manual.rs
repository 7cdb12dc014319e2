//! The SQL in the pages under docs/, so that tests run what a reader would paste.

use testkit::{Connection, project_dir};

/// On drop, it demands that a test has taken every block.
pub struct Page {
    name: &'static str,
    blocks: Vec<Block>,
}

struct Block {
    heading: String,
    text: String,
    was_taken: bool,
}

impl Page {
    /// The page's `sql` and `ini` blocks.
    pub fn read(name: &'static str) -> Self {
        let text = std::fs::read_to_string(project_dir().join("docs").join(name)).unwrap();
        let (mut blocks, mut heading, mut lines) = (Vec::new(), "", text.lines());
        while let Some(line) = lines.next() {
            if line.starts_with('#') {
                heading = line.trim_start_matches(['#', ' ']);
            } else if let Some(language) = line.strip_prefix("```") {
                let body = lines.by_ref().take_while(|line| *line != "```");
                let text = body.map(|line| format!("{line}\n")).collect();
                if ["sql", "ini"].contains(&language) {
                    blocks.push(Block { heading: heading.into(), text, was_taken: false });
                }
            }
        }
        Self { name, blocks }
    }

    /// All the blocks under the heading that contains these words.
    #[track_caller]
    pub fn take<const COUNT: usize>(&mut self, heading: &str) -> [String; COUNT] {
        let blocks = self.blocks.iter_mut().filter(|block| block.heading.contains(heading));
        let texts: Vec<_> = blocks
            .map(|block| {
                block.was_taken = true;
                block.text.clone()
            })
            .collect();
        texts.try_into().unwrap_or_else(|found| panic!("{}, {heading}: {found:#?}", self.name))
    }

    /// Runs the only block under a heading, and gives each row as one line.
    #[track_caller]
    pub fn run(&mut self, heading: &str, session: &mut Connection) -> Vec<String> {
        let [sql] = self.take(heading);
        session.rows(sql).into_iter().map(|row| row.join(" | ")).collect()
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
