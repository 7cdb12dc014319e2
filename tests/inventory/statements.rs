//! No statement in the manual may harm the replicas of a source on which a reader runs it.

use std::fs;

use testkit::dialect::{is_mariadb, supports};
use testkit::{Connection, Plugin, Server, project_dir};

/// A code span that begins with one of these is taken for SQL. Many are only a statement's first words.
const VERBS: &str = "ALTER ANALYZE CALL CHANGE CHECKSUM CREATE DELETE DO DROP FLUSH GRANT INSERT INSTALL LOCK \
                     OPTIMIZE PURGE RENAME REPLACE RESET REVOKE SELECT SET SHOW START STOP TRUNCATE UNINSTALL UPDATE";

/// A syntax error, and an unknown column, table, variable or plugin.
const MISSPELLED: [u16; 5] = [1064, 1054, 1109, 1193, 1305];

#[derive(Debug, PartialEq)]
struct Snippet {
    sql: String,
    /// It stands in a block, to be pasted as it is.
    is_whole: bool,
}

fn is_sql(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(first, _)| VERBS.split(' ').any(|verb| verb == first))
}

/// The texts between pairs of a quote.
fn quoted(line: &str, quote: char) -> impl Iterator<Item = &str> {
    line.split(quote).skip(1).step_by(2)
}

/// SQL in the arguments of a shell command, or after a client's prompt.
fn in_command(line: &str) -> Vec<String> {
    let prompted = line.strip_prefix("> ");
    let texts = quoted(line, '"').chain(quoted(line, '\'')).chain(prompted);
    texts.filter(|text| is_sql(text)).map(Into::into).collect()
}

fn snippets(page: &str) -> Vec<Snippet> {
    let mut found = Vec::new();
    for (at, part) in page.split("```").enumerate() {
        let texts = if at % 2 == 0 {
            // A span in two backticks may hold one.
            let spans = part.split("``").enumerate().flat_map(|(at, text)| match at % 2 {
                0 => quoted(text, '`').collect(),
                _ => vec![text.trim()],
            });
            spans.flat_map(|it| if is_sql(it) { vec![it.into()] } else { in_command(it) }).collect()
        } else if let Some(sql) = part.strip_prefix("sql\n") {
            vec![sql.into()]
        } else {
            part.lines().flat_map(in_command).collect()
        };
        found.extend(texts.into_iter().map(|sql| Snippet { sql, is_whole: at % 2 == 1 }));
    }
    found
}

#[test]
fn sql_is_found_wherever_a_reader_would_take_it_from() {
    let page = "Run `DO 1`, not `x`, or `` DO `2` `` or `mariadb -e 'DO 3'`.\n```sql\nDO 4;\n```\n\
                ```sh\nmariadb -e \"DO '5'\"\n```\n```\n> DO 6;\n```";
    let found: Vec<_> = snippets(page).into_iter().map(|it| it.sql).collect();
    assert_eq!(found, ["DO 1", "DO `2`", "DO 3", "DO 4;\n", "DO '5'", "DO 6;"]);
}

/// The plugin is loaded unless the snippet loads it, and the tables that the pages name are there.
fn set_stage(source: &Server, sql: &str) -> Connection {
    let mut root = source.session_as("root", None);
    for plugin in [
        "PK_GUARD_BARRIERS",
        "PK_GUARD_VERDICTS",
        "PK_GUARD_INDEXES",
        "PK_GUARD_TABLES",
        "pk_guard",
    ] {
        // The last snippet may have removed the plugin, or only its row.
        let _ = root.try_run(format!("UNINSTALL PLUGIN {plugin}"));
    }
    root.run(
        "CREATE OR REPLACE DATABASE shop; USE shop; CREATE TABLE events (a INT); \
         CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL); CREATE TABLE old (a INT)",
    );
    if !sql.starts_with("INSTALL") {
        root.run("INSTALL SONAME 'pk_guard'");
    }
    source.session_as("root", Some("shop"))
}

#[test]
fn every_statement_in_the_manual_leaves_the_replicas_running_and_their_plugins_alone() {
    let source = Server::portable().plugin(Plugin::Available).binlog().start();
    let replicas =
        [Plugin::Absent, Plugin::Available].map(|it| Server::portable().plugin(it).start());
    let mut guarded = replicas[1].session();
    let plugins = "SELECT name FROM mysql.plugin; SHOW GLOBAL VARIABLES LIKE 'pk_guard%'";
    let installed = guarded.run("INSTALL SONAME 'pk_guard'").rows(plugins);
    let mut links = replicas.each_ref().map(|replica| replica.replicate_from(&source));

    let files = [
        project_dir(),
        project_dir().join("docs"),
        project_dir().join("docs/contributing"),
        project_dir().join("docs/contributing/safety"),
    ];
    let files = files.iter().flat_map(|directory| fs::read_dir(directory).unwrap());
    let pages =
        files.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "md"));
    let mut seen = Vec::new();
    for page in pages {
        for snippet in snippets(&fs::read_to_string(&page).unwrap()) {
            if seen.contains(&snippet) {
                continue;
            }
            let (sql, page) = (&snippet.sql, page.file_name().unwrap());
            println!("{}: {sql}", page.display());
            let error = set_stage(&source, sql).try_run(sql).err();
            let is_for_this_server = if page == "mysql.md" { !is_mariadb() } else { supports(sql) };
            if snippet.is_whole && is_for_this_server {
                assert!(
                    error.as_ref().is_none_or(|it| !MISSPELLED.contains(&it.code)),
                    "{error:?}"
                );
            }
            links.iter_mut().for_each(|link| _ = link.sync());
            assert_eq!(guarded.rows(plugins), installed);
            seen.push(snippet);
        }
    }
    assert!(seen.iter().filter(|it| it.is_whole).count() > 30, "{seen:#?}");
}
