//! What online schema tools send for the table `t`, whose key is `id`. Writes may come between any two steps.

/// `{columns}` in a step stands for the columns that `t` and its copy share.
pub struct Job {
    pub steps: Vec<String>,
    /// Until this step it can be given up.
    pub swap: usize,
    pub abort: &'static str,
}

fn job(before: &[&str], from_swap: &[&str], abort: &'static str) -> Job {
    Job {
        steps: [before, from_swap].concat().into_iter().map(String::from).collect(),
        swap: before.len(),
        abort,
    }
}

/// As in `go/logic/applier.go` of gh-ost. One copy before the swap stands for its chunks and its replay of the log.
pub fn ghost(clauses: &str, is_atomic: bool) -> Job {
    let beat = "insert /* gh-ost */ into `test`.`_t_ghc` (id, hint, value) values (NULLIF(1, 0), 'heartbeat', '#') \
         on duplicate key update last_update=NOW(), value=VALUES(value)";
    let copy = "delete from `test`.`_t_gho`; insert /* gh-ost `test`.`t` */ ignore into `test`.`_t_gho` ({columns}) \
         (select {columns} from `test`.`t` force index (`PRIMARY`) lock in share mode)";
    let swap = match is_atomic {
        true => {
            "create /* gh-ost */ table `test`.`_t_del` (id int auto_increment primary key) engine=InnoDB comment='ghost-cut-over-sentry'; \
             drop /* gh-ost */ table if exists `test`.`_t_del`; \
             rename /* gh-ost */ table `test`.`t` to `test`.`_t_del`, `test`.`_t_gho` to `test`.`t`"
        }
        false => {
            "alter /* gh-ost */ table `test`.`t` rename `_t_del`; alter /* gh-ost */ table `test`.`_t_gho` rename `t`"
        }
    };
    job(
        &[
            "drop /* gh-ost */ table if exists `test`.`_t_gho`; drop /* gh-ost */ table if exists `test`.`_t_del`",
            "drop /* gh-ost */ table if exists `test`.`_t_ghc`; create /* gh-ost */ table `test`.`_t_ghc` (\
             id bigint unsigned auto_increment, last_update timestamp not null DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, \
             hint varchar(64) charset ascii not null, value varchar(4096) charset ascii not null, \
             primary key(id), unique key hint_uidx(hint)) auto_increment=256 comment='gh-ost changelog'",
            "create /* gh-ost */ table `test`.`_t_gho` like `test`.`t`",
            &format!("alter /* gh-ost */ table `test`.`_t_gho` {clauses}; {beat}"),
            "alter /* gh-ost */ table `test`.`_t_gho` AUTO_INCREMENT=1#5",
            &format!("{copy}; {beat}; analyze /* gh-ost */ table `test`.`_t_gho`"),
        ],
        &[
            &format!("{copy}; {swap}"),
            "drop /* gh-ost */ table if exists `test`.`_t_ghc`",
            "drop /* gh-ost */ table if exists `test`.`_t_del`",
        ],
        // It leaves its tables, and the next run drops them.
        "DO 0",
    )
}

/// As pt-online-schema-change sends them. `{definition}` stands for what follows the name in `SHOW CREATE TABLE t`.
pub fn percona(clauses: &str) -> Job {
    const DROP_TRIGGERS: &str = "DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_del`; \
        DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_upd`; DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_ins`";
    let replace = "REPLACE INTO `test`.`_t_new` ({columns}) VALUES ({new values})";
    job(
        &[
            "CREATE TABLE `test`.`_t_new` {definition}",
            &format!("ALTER TABLE `test`.`_t_new` {clauses}"),
            "CREATE TRIGGER `pt_osc_test_t_del` AFTER DELETE ON `test`.`t` FOR EACH ROW \
             DELETE IGNORE FROM `test`.`_t_new` WHERE `test`.`_t_new`.`id` <=> OLD.`id`",
            &format!(
                "CREATE TRIGGER `pt_osc_test_t_upd` AFTER UPDATE ON `test`.`t` FOR EACH ROW {replace}"
            ),
            &format!(
                "CREATE TRIGGER `pt_osc_test_t_ins` AFTER INSERT ON `test`.`t` FOR EACH ROW {replace}"
            ),
            "INSERT LOW_PRIORITY IGNORE INTO `test`.`_t_new` ({columns}) SELECT {columns} FROM `test`.`t` LOCK IN SHARE MODE",
        ],
        &[
            "RENAME TABLE `test`.`t` TO `test`.`_t_old`, `test`.`_t_new` TO `test`.`t`",
            "DROP TABLE IF EXISTS `test`.`_t_old`",
            DROP_TRIGGERS,
        ],
        "DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_del`; DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_upd`; \
         DROP TRIGGER IF EXISTS `test`.`pt_osc_test_t_ins`; DROP TABLE IF EXISTS `test`.`_t_new`",
    )
}

/// The outline of pk-guard-fix: a table `t_loose` gets its key. Each attempt has its own `{start}`.
pub fn fix() -> Job {
    let copy = "DELETE FROM _t_loose_pkg_new WHERE n % 2; \
        INSERT INTO _t_loose_pkg_new (shard, n) SELECT shard, n FROM t_loose WHERE n % 2";
    job(
        &[
            "CREATE TABLE _t_loose_pkg_log (id INT PRIMARY KEY); INSERT INTO _t_loose_pkg_log VALUES (1)",
            "CREATE TABLE _t_loose_pkg_new (my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT COMMENT 'pk_guard:generated', \
                 shard INT, n INT, PRIMARY KEY (my_row_id)) AUTO_INCREMENT={start}",
            "INSERT INTO _t_loose_pkg_new (shard, n) SELECT shard, n FROM t_loose",
            "ALTER TABLE _t_loose_pkg_new ADD KEY i (n), ADD KEY _t_loose_pkg_idx (shard)",
            copy,
        ],
        &[
            "RENAME TABLE t_loose TO _t_loose_pkg_old, _t_loose_pkg_new TO t_loose",
            "DROP TABLE IF EXISTS _t_loose_pkg_old; ALTER TABLE t_loose DROP INDEX _t_loose_pkg_idx",
            "DROP TABLE IF EXISTS _t_loose_pkg_new; DROP TABLE IF EXISTS _t_loose_pkg_log",
            "UPDATE t_loose SET n = n + 1 WHERE n = 1",
        ],
        "DROP TABLE IF EXISTS _t_loose_pkg_new; DROP TABLE IF EXISTS _t_loose_pkg_log",
    )
}

impl Job {
    /// What needs no tool.
    pub fn plain(sql: &str) -> Self {
        job(&[], &[sql], "DO 0")
    }
}

/// Fills in what depends on the shard.
pub fn run_step(session: &mut testkit::Connection, shard: usize, step: &str) {
    let mut sql = step.replace('#', &shard.to_string());
    if sql.contains("{definition}") {
        let whole = session.rows("SHOW CREATE TABLE t").concat().remove(1);
        sql = sql.replace("{definition}", whole.trim_start_matches("CREATE TABLE `t`"));
    }
    if sql.contains("{columns}") {
        let copy = if sql.contains("_t_gho") { "_t_gho" } else { "_t_new" };
        let mut columns = session.column("SHOW COLUMNS FROM t");
        let kept = session.column(format!("SHOW COLUMNS FROM {copy}"));
        columns.retain(|it| kept.contains(it));
        sql = sql.replace("{columns}", &columns.join(", "));
        sql = sql.replace("{new values}", &format!("NEW.{}", columns.join(", NEW.")));
    }
    session.run(sql);
}
