//! Setting the lists while the disk is full or slow.

use std::process::Command;

use testkit::{Server, output_of, wait_until};

const LISTS: &str = "SELECT @@pk_guard_aligned_channels, @@pk_guard_aligned_tables";

#[test]
fn a_list_that_cannot_be_saved_is_refused_and_delays_no_other_session() {
    let mut server = Server::portable().start();
    let mut root = server.session();
    root.run("SET GLOBAL pk_guard_aligned_channels = 's0', GLOBAL pk_guard_aligned_tables = 'a.b'");
    root.fails("SET GLOBAL pk_guard_aligned_tables = 'c.d', GLOBAL pk_guard_exempt = 'x'", 1231);

    let draft = server.datadir().join("pk_guard.barriers.new");
    std::os::unix::fs::symlink("/dev/full", &draft).unwrap();
    for change in ["aligned_channels = 's1'", "aligned_tables = DEFAULT", "forget_channels = 's0'"]
    {
        let message = root.fails(format!("SET GLOBAL pk_guard_{change}"), 1231);
        assert!(message.contains("unchanged") && message.contains("No space left"), "{message}");
    }

    // Opening a pipe takes until it has a reader.
    std::fs::remove_file(&draft).unwrap();
    output_of(Command::new("mkfifo").args(["--mode=666"]).arg(&draft));
    std::thread::scope(|scope| {
        let setter = scope.spawn(|| root.try_run("SET GLOBAL pk_guard_aligned_tables = 'c.d'"));
        let running = "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO LIKE 'SET GLOBAL%'";
        wait_until("the change has begun", || !server.session().rows(running).is_empty());
        (0..20).for_each(|_| assert_eq!(server.session().rows(LISTS), [["s0", "a.b"]]));
        std::fs::read(&draft).unwrap();
        assert_eq!(setter.join().unwrap().unwrap_err().code, 1231);
    });
    server.restart();
    assert_eq!(server.session().rows(LISTS), [["s0", "a.b"]]);
}
