use super::*;
use crate::barrier::samples::statement;

/// Each line is a channel, its statement, and what comes of it. Tables whose names start with `t` are aligned.
#[track_caller]
fn play(script: &str) -> Jobs {
    let is_aligned = |it: &TableName| it.table.is_empty() || it.table.starts_with('t');
    let mut jobs = Jobs::default();
    for line in script.lines() {
        let (channel, sql, expected) = line.split('|').map(str::trim).collect_tuple().unwrap();
        let mut statement = statement(sql);
        statement.work = tools::served_by_creation(&statement).pop();
        let words = |sql: Option<Sql>| sql.map(|it| it.text).unwrap_or_default();
        let outcome = match jobs.after(&Channel::new(channel), &statement, &is_aligned) {
            Err(halt) => format!("{halt:?}").split('(').next().unwrap().to_owned(),
            Ok((action, after)) => {
                jobs = after;
                match action {
                    Action::Instead(sql) => format!("Instead {}", sql.text),
                    Action::Lead(task) => format!("Lead {}", words(task.instead)),
                    Action::Meet(task) => format!("Meet {}", words(task.instead)),
                    other => format!("{other:?}"),
                }
            }
        };
        assert_eq!(outcome.split_whitespace().join(" "), expected, "{line}");
    }
    jobs
}

#[test]
fn only_whole_tables_give_their_rows_to_an_aligned_one() {
    play(
        "a | RENAME TABLE t TO old , new TO t | Partial
         a | ALTER TABLE new RENAME TO t | Partial
         a | ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u | Partial
         a | ALTER TABLE u EXCHANGE PARTITION p WITH TABLE t | Partial
         a | ALTER TABLE t CONVERT TABLE u TO PARTITION p | Partial
         a | ALTER TABLE u CONVERT PARTITION p TO TABLE t | Partial
         a | ALTER TABLE u CONVERT TABLE t2 TO PARTITION p | Meet
         a | RENAME TABLE u TO t2 | Partial
         a | ALTER TABLE t DISCARD TABLESPACE | MovesTablespace
         a | ALTER IGNORE TABLE t ADD UNIQUE ( a ) | Meet ALTER TABLE t ADD UNIQUE ( a )
         a | RENAME TABLE t TO x , t2 TO t , x TO t2 | Meet
         a | ALTER TABLE t CONVERT PARTITION p TO TABLE away | Meet
         a | ALTER TABLE t CONVERT TABLE away TO PARTITION p | Meet
         a | RENAME TABLE away TO t3 | Partial
         a | RENAME TABLE t TO away | Meet
         b | TRUNCATE TABLE away | Pass
         a | RENAME TABLE away TO t | Partial",
    );
}

#[test]
fn a_shared_copy_is_dropped_in_a_round_even_if_nobody_has_one() {
    play("a | DROP TABLE IF EXISTS _t_pkg_new | Lead DROP TABLE IF EXISTS `w`.`_t_pkg_new`");
}

#[test]
fn a_copy_is_replayed_only_if_a_tool_made_it_with_one_faithful_alter() {
    let create = "a | CREATE TABLE _t_new ( a INT ) | Skip";
    let prove = "a | CREATE TRIGGER pt_osc_w_t_ins ON t | Skip";
    let swap = "a | RENAME TABLE t TO _t_old , _t_new TO t";
    let alter = |clause: &str| format!("a | ALTER TABLE _t_new {clause} | Skip");
    let finished = play(&format!(
        "{create}\n{}\n{}\n{prove}\n{swap} | Meet ALTER TABLE `w`.`t` ADD b INT
         a | DROP TABLE _t_old | Skip",
        alter("ADD b INT"),
        alter("AUTO_INCREMENT = 5")
    ));
    assert!(finished.is_empty());
    for spoiler in [
        alter("DROP PARTITION p"),
        alter("DROP a , ADD a TEXT"),
        alter("ADD id INT AUTO_INCREMENT"),
        alter("ADD b INT") + "\n" + &alter("ADD c INT"),
        "a | TRUNCATE TABLE t | Meet".into(),
    ] {
        play(&format!("{create}\n{spoiler}\n{prove}\n{swap} | Unrepeatable"));
    }
    play(&format!("{create}\n{swap} | Unrepeatable"));
    play(&format!("a | CREATE TABLE _t_new LIKE t | Pass\n{swap} | Partial"));
}

#[test]
fn a_swap_in_two_steps_never_takes_the_merged_table_away() {
    play(
        "a | DROP TABLE IF EXISTS _t_gho | Instead DROP TABLE IF EXISTS `w`.`_t_gho`
         a | CREATE TABLE _t_gho LIKE t | Skip
         a | ALTER TABLE t RENAME TO _t_del | Skip
         a | RENAME TABLE _t_del TO t | Skip
         a | ALTER TABLE t RENAME TO _t_del | Skip
         a | ALTER TABLE _t_gho RENAME TO t | Meet ALTER TABLE `w`.`t`
         a | RENAME TABLE t TO x , _t_del TO t | Unrepeatable
         a | DROP TABLE _t_del , other | Instead DROP TABLE IF EXISTS `w`.`other`
         b | CREATE TABLE _t_new ( a INT ) | Skip
         b | CREATE TRIGGER pt_osc_w_t_ins ON t | Skip
         b | DROP TABLE IF EXISTS t | Skip
         b | RENAME TABLE _t_new TO t | Meet ALTER TABLE `w`.`t`
         b | DROP TABLE t | Meet",
    );
}

#[test]
fn a_shard_that_leaves_a_shared_copy_takes_its_own_rows_along() {
    let create = |rest: &str| format!("CREATE TABLE _t_pkg_new ( id INT AUTO_INCREMENT {rest}");
    let first = create(") AUTO_INCREMENT = 100");
    let with_finder = create(", KEY _t_pkg_idx ( a ) ) AUTO_INCREMENT = 100");
    let with_index = create(", KEY i ( a , b ) ) AUTO_INCREMENT = 500");
    let (other, again) = (create(", b INT )"), create(") AUTO_INCREMENT = 900"));
    let swap = "RENAME TABLE t TO _t_pkg_old , _t_pkg_new TO t";
    let finished = play(&format!(
        "a | {first} | Lead {first}
         a | DROP TABLE _t_pkg_new | Lead DROP TABLE IF EXISTS `w`.`_t_pkg_new`
         a | {with_finder} | Lead {first}
         b | DROP TABLE IF EXISTS _t_pkg_new | Skip
         b | {swap} | Unrepeatable
         b | {other} | Disagreement
         b | {with_index} | Lead ALTER TABLE `w`.`_t_pkg_new` ADD KEY i ( a , b )
         a | DROP TABLE _t_pkg_new | Lead DELETE FROM `w`.`_t_pkg_new` WHERE `id` BETWEEN 100 AND 499
         a | {again} | Skip
         a | ALTER TABLE _t_pkg_new ADD KEY i ( a , b ) , ADD KEY _t_pkg_idx ( b ) | Skip
         a | CREATE TRIGGER _t_pkg_taa ON _t_pkg_new | Skip
         a | {swap} | Meet
         b | {swap} | Meet
         b | DROP TABLE _t_pkg_old | Instead DROP TABLE IF EXISTS `w`.`_t_pkg_old`
         a | ALTER TABLE t DROP INDEX _t_pkg_idx | Skip
         a | CREATE TRIGGER r ON t FOR EACH ROW PRECEDES _t_pkg_taa DO 1 | Meet CREATE TRIGGER r ON t FOR EACH ROW DO 1
         a | DROP TRIGGER _t_pkg_taa | Skip"
    ));
    assert!(finished.is_empty());
}
