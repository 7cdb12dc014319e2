//! `PK_GUARD_TABLES` on every engine, and on tables that are damaged, discarded or locked.

use std::fs;

use testkit::dialect::{either, is_mariadb};
use testkit::{Connection, Server};

fn listed(session: &mut Connection) -> Vec<String> {
    let all = session
        .records("SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'");
    let mut names: Vec<_> =
        all.into_iter().map(|mut row| row.remove("TABLE_NAME").unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_table_of_any_engine_is_listed() {
    let server = Server::portable().start();
    let mut session = server.session();
    let mut engines =
        vec!["ARCHIVE", "BLACKHOLE", "CSV", "InnoDB", "MEMORY", "MRG_MYISAM", "MyISAM"];
    if is_mariadb() {
        session.run("INSTALL SONAME 'ha_archive'; INSTALL SONAME 'ha_blackhole'");
        engines.insert(1, "Aria");
    }
    for engine in &engines {
        session.run(format!("CREATE TABLE `{engine}` (a INT NOT NULL) ENGINE `{engine}`"));
    }
    session.run(
        "INSERT INTO `MyISAM` VALUES (1); ALTER TABLE MRG_MYISAM UNION (`MyISAM`); \
         CREATE TABLE orphan (a INT NOT NULL) ENGINE=MRG_MYISAM UNION (missing)",
    );
    for before in ["DO 0", "SELECT * FROM MRG_MYISAM", "FLUSH TABLES"] {
        let mut names = listed(session.run(before));
        names.retain(|name| name != "orphan");
        assert_eq!(names, engines, "after {before}");
    }
}

#[test]
fn a_table_that_is_damaged_discarded_or_locked_hides_no_other() {
    let mut server = Server::portable().start();
    server.session().run(
        "CREATE TABLE sound (a INT); CREATE TABLE discarded (a INT); ALTER TABLE discarded DISCARD TABLESPACE; \
         CREATE TABLE lost (a INT); CREATE TABLE garbled (a INT) ENGINE=MyISAM; CREATE TABLE emptied (a INT) ENGINE=MyISAM; \
         CREATE TABLE text (a INT NOT NULL) ENGINE=CSV; \
         CREATE TABLE parted (a INT) PARTITION BY HASH (a) PARTITIONS 2; CREATE TABLE shed (a INT) PARTITION BY HASH (a) PARTITIONS 2",
    );
    server.session().run(either("DO 0", "ALTER TABLE shed DISCARD PARTITION p1 TABLESPACE"));
    server.stop();
    let schema = server.datadir().join("test");
    for file in
        ["lost.ibd", "emptied.MYD", "text.CSV", either("parted#P#p1.ibd", "parted#p#p1.ibd")]
    {
        fs::remove_file(schema.join(file)).unwrap();
    }
    fs::write(schema.join("garbled.MYI"), [0x5a; 2000]).unwrap();
    // Without this, MariaDB does not start with a tablespace missing.
    server.reconfigure(|it| {
        it.option(either("--innodb-force-recovery=1", "--innodb-force-recovery=0"))
    });
    server.start();

    let [mut session, mut other] = [(); 2].map(|()| server.session());
    for _ in 0..2 {
        assert!(listed(&mut session).contains(&"sound".into()));
    }
    for lock in
        ["LOCK TABLES sound WRITE", "FLUSH TABLES sound FOR EXPORT", "FLUSH TABLES WITH READ LOCK"]
    {
        assert!(listed(other.run(lock)).contains(&"sound".into()), "under {lock}");
        assert!(listed(&mut session).contains(&"sound".into()), "beside {lock}");
        other.run("UNLOCK TABLES");
    }
}
