//! Passes the command's traffic on to a real server, so that a test can act at an exact statement.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use crate::command::{self, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    GoOn,
    /// `kill -9`, before the server gets the statement.
    Kill,
    /// The same, while the server runs it.
    SendAndKill,
    Interrupt,
}

/// A statement on its way, which moves on when this is dropped, and tells when it has arrived.
struct Held {
    sql: String,
    release: Sender<Option<Sender<()>>>,
}

/// `act` is called before each statement that is sent as text.
pub fn run(server: &Path, arguments: &[&str], mut act: impl FnMut(&str) -> Step) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("relay");
    let listener = UnixListener::bind(&socket).unwrap();
    let (hold, held) = channel::<Held>();
    let server = server.to_owned();
    std::thread::spawn(move || {
        for client in
            listener.incoming().flatten().take_while(|_| directory.path().join("relay").exists())
        {
            let (server, hold) = (UnixStream::connect(&server), hold.clone());
            std::thread::spawn(move || server.map(|server| relay(client, server, &hold)));
        }
    });

    let mut child = command::at(&socket, arguments).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        let Ok(statement) = held.recv_timeout(Duration::from_millis(2)) else { continue };
        let step = act(&statement.sql);
        if step == Step::Interrupt {
            testkit::output_of(
                std::process::Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())),
            );
        }
        if step != Step::Kill {
            let (sent, is_sent) = channel();
            statement.release.send((step == Step::SendAndKill).then_some(sent)).unwrap();
            let _ = is_sent.recv();
        }
        if matches!(step, Step::Kill | Step::SendAndKill) {
            child.kill().unwrap();
            break;
        }
    }
    // One more client lets the listener see that its name is gone.
    let last = socket.with_extension("last");
    std::fs::rename(&socket, &last).unwrap();
    drop(UnixStream::connect(last));
    child.wait_with_output().unwrap().into()
}

/// Acts once, at the first statement with these words.
pub fn run_with(
    server: &Path,
    arguments: &[&str],
    words: &str,
    act: impl FnOnce() -> Step,
) -> Outcome {
    let mut act = Some(act);
    let outcome = run(server, arguments, |sql| {
        act.take_if(|_| sql.contains(words)).map_or(Step::GoOn, |it| it())
    });
    assert!(act.is_none(), "no statement had {words:?}: {}", outcome.text());
    outcome
}

fn relay(mut client: UnixStream, mut server: UnixStream, hold: &Sender<Held>) {
    let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
    while pass_packet(&mut client, &mut server, hold).is_some() {}
    let _ = server.shutdown(Shutdown::Both);
}

fn pass_packet(
    client: &mut UnixStream,
    server: &mut UnixStream,
    hold: &Sender<Held>,
) -> Option<()> {
    const QUERY: u8 = 3;
    let mut packet = vec![0; 4];
    client.read_exact(&mut packet).ok()?;
    packet.resize(4 + u32::from_le_bytes([packet[0], packet[1], packet[2], 0]) as usize, 0);
    client.read_exact(&mut packet[4..]).ok()?;
    let mut _sent = None;
    if let [_, _, _, 0, QUERY, text @ ..] = &packet[..] {
        let (release, is_released) = channel();
        let sql = String::from_utf8_lossy(text).trim_start_matches(char::is_control).into();
        hold.send(Held { sql, release }).ok()?;
        _sent = is_released.recv().ok()?;
    }
    server.write_all(&packet).ok()
}

/// Whether the statement changes what the next run would find.
pub fn is_change(sql: &str) -> bool {
    ["CREATE", "ALTER", "DROP", "RENAME", "REPLACE", "BEGIN NOT", "UNLOCK", "KILL"]
        .iter()
        .any(|it| sql.starts_with(it))
}
