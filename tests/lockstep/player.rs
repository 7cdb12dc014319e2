//! A server that plays scenes, each in a new schema and session, and outlives its own crashes.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use testkit::dialect::either;
use testkit::{Builder, Connection, Server, SqlError};

use crate::answer::{Answer, Order, Step};

const LOCK_WAIT_TIMEOUT: u16 = 1205;
const ACCOUNT: &str = "CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost";
/// The clock stands still, and no lock is worth waiting for, since there is only one session.
const SESSION: &str =
    "SET timestamp = 1700000000, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1";
/// How long a statement may take that has been quick on a stock server, or has been killed.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sessions {
    pub app: Connection,
    pub root: Connection,
    order: Order,
}

impl Sessions {
    pub fn run(&mut self, step: &Step) -> Answer {
        Answer::to(step, self.app.driver(), self.order)
    }

    /// Root's query may wait in vain only for a lock that holds up the server's own list too.
    pub fn look(&mut self, query: &str) -> Result<(), SqlError> {
        let outcome = self.root.try_run(query);
        if outcome.as_ref().is_err_and(|error| error.code == LOCK_WAIT_TIMEOUT) {
            _ = self
                .root
                .try_run("SELECT * FROM information_schema.tables WHERE table_schema = 'test'");
            if self.root.warnings().iter().any(|it| it.code == LOCK_WAIT_TIMEOUT) {
                return Ok(());
            }
        }
        outcome
    }
}

pub struct Player {
    settings: Builder,
    order: Order,
    /// It starts when it is first needed.
    server: Option<Server>,
}

impl Player {
    pub fn new(settings: Builder, order: Order) -> Self {
        let settings = settings.options([
            "--log-bin=binlog",
            "--log-bin-trust-function-creators",
            // Statistics that change in the background would change plans.
            "--innodb-stats-auto-recalc=OFF",
            "--secure-file-priv=/dev/null",
            "--local-infile=OFF",
        ]);
        let settings = settings.options(either(None, Some("--secure-file-priv=NULL")));
        Self { settings, order, server: None }
    }

    /// Calls `step` with 0, 1, … until it gives no answer or the session ends. The last answer is
    /// that to dropping the schema, or the one that ended the session.
    pub fn play(
        &mut self,
        limit: Duration,
        mut step: impl FnMut(&mut Sessions, usize) -> Option<Answer> + Send,
    ) -> Vec<Answer> {
        let server = self.server.get_or_insert_with(|| {
            let server = self.settings.clone().start();
            server.connect().run(ACCOUNT);
            server
        });
        let mut app = server.connect_as("app", Some("test"));
        let id = app.run(SESSION).driver().connection_id();
        // MySQL may want a privilege for this.
        _ = app.try_run("SET rand_seed1 = 12345678, rand_seed2 = 87654321");
        let mut root = server.connect();
        root.run(SESSION);
        let mut sessions = Sessions { app, root, order: self.order };
        let limit =
            if testkit::valgrind::is_on() && limit == PATIENCE { 20 * limit } else { limit };
        let (sender, receiver) = mpsc::channel();
        let mut answers: Vec<Answer> = Vec::new();
        thread::scope(|scope| {
            let session = scope.spawn(move || {
                for answer in (0..).map_while(|index| step(&mut sessions, index)) {
                    let is_last = answer.ends_session();
                    if sender.send(answer).is_err() || is_last {
                        break;
                    }
                }
            });
            let is_late = loop {
                match receiver.recv_timeout(limit) {
                    Ok(answer) => answers.push(answer),
                    Err(error) => break error == RecvTimeoutError::Timeout,
                }
            };
            if is_late {
                answers.push(Answer::ending(format!("no answer in {limit:?}")));
                _ = server
                    .try_connect_as("root", None)
                    .map(|mut it| it.try_run(format!("KILL {id}")));
                if receiver.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    server.kill();
                }
            }
            drop(receiver);
            if session.join().is_err() {
                answers.push(Answer::ending("the driver cannot read the answer"));
            }
        });
        self.clear(&mut answers);
        answers
    }

    fn clear(&mut self, answers: &mut Vec<Answer>) {
        let server = self.server.as_mut().expect("it has just played");
        let error = clear_schema(server).err();
        let log = if error.is_some() { server.error_log() } else { String::new() };
        if error.is_some() {
            self.server = None;
        }
        if !answers.last().is_some_and(Answer::ends_session) {
            answers.push(Answer { error, ..Answer::default() });
        }
        if let Some(crash) = log.find("got signal") {
            eprintln!("A server has crashed: {:.6000}", &log[crash..]);
            *answers.last_mut().expect("pushed above") = Answer::ending("the server has crashed");
        }
    }
}

fn clear_schema(server: &Server) -> Result<(), SqlError> {
    server.try_connect_as("root", None)?.try_run(format!(
        "SET lock_wait_timeout = {}, foreign_key_checks = OFF; DROP DATABASE test; CREATE DATABASE test; {}",
        PATIENCE.as_secs(),
        either("FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW()", testkit::dialect::reset_binlog())
    ))
}
