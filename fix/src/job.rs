//! The work on one table: who may do it, and the sessions that it has.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use rules::table_name::TableName;
use rules::work_names;

use crate::args::Args;
use crate::interrupt;
use crate::login::Login;
use crate::progress::Progress;
use crate::session::{Server, Session};

/// Each session holds a named lock. A killed run's statement may still be running, and then holds its own.
#[derive(Clone, Copy)]
pub enum Role {
    Control,
    Writer,
    Reader,
    Renamer,
}

pub struct Job<'a> {
    pub args: &'a Args,
    login: &'a Login,
    pub name: TableName,
    pub server: Server,
    /// Watches the other sessions, and ends their waits.
    pub control: Session,
    pub progress: Progress,
}

impl<'a> Job<'a> {
    pub fn claim(args: &'a Args, login: &'a Login, name: &TableName) -> Result<Self> {
        let mut control = Session::open(login)?;
        control.enter(&name.schema)?;
        ensure!(
            take(&mut control, name, Role::Control, 2)?,
            "another run is at work on this table"
        );
        let (server, progress) = (control.server.clone(), Progress::new(name));
        let mut job = Self { args, login, name: name.clone(), server, control, progress };
        job.wait_for_sessions()?;
        Ok(job)
    }

    /// Until no session of this or an earlier run can change anything any more.
    pub fn wait_for_sessions(&mut self) -> Result<()> {
        let start = Instant::now();
        for role in [Role::Writer, Role::Reader, Role::Renamer] {
            while !take(&mut self.control, &self.name, role, 1)? {
                self.progress.step("waiting for the last statement of an earlier run");
                self.check_patience(start, "a statement of an earlier run is still running")?;
            }
            self.control.run(format!("DO RELEASE_LOCK('{}')", lock_name(&self.name, role)))?;
        }
        Ok(())
    }

    pub fn open(&self, role: Role) -> Result<Session> {
        let mut session = Session::open(self.login)?;
        session.enter(&self.name.schema)?;
        ensure!(take(&mut session, &self.name, role, 10)?, "another run is at work on this table");
        // Should the control session fail, no wait of ours holds up writers for longer.
        session.run("SET lock_wait_timeout = 1")?;
        Ok(session)
    }

    pub fn check_patience(&self, since: Instant, obstacle: &str) -> Result<()> {
        interrupt::check()?;
        if since.elapsed() > self.args.max_wait {
            bail!("gave up after {:?} (--max-wait): {obstacle}", self.args.max_wait);
        }
        Ok(())
    }

    /// The work table with this role.
    pub fn work(&self, role: &str) -> TableName {
        TableName::new(&self.name.schema, work_names::of(&self.name.table, role))
    }

    /// A work table, trigger or index, as a session in the schema names it.
    pub fn quoted(&self, role: &str) -> String {
        crate::session::quoted(&self.work(role).table)
    }
}

fn lock_name(table: &TableName, role: Role) -> String {
    let [schema, table] = [&table.schema, &table.table].map(|it| crc32fast::hash(it.as_bytes()));
    format!("pk_guard_fix_{schema:08x}{table:08x}_{}", role as u8)
}

fn take(session: &mut Session, table: &TableName, role: Role, seconds: u64) -> Result<bool> {
    Ok(session.number(format!("SELECT GET_LOCK('{}', {seconds})", lock_name(table, role)))? == 1)
}
