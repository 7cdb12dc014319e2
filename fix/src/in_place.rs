//! Cures that the server can do by ALTER TABLE.

use anyhow::{Context, Result};

use crate::job::{Job, Role};
use crate::locking::{Lock, insist};
use crate::plan::Alter;
use crate::session::{LAX_MODE, code, quoted};

/// The server's errors for an ALTER that it cannot do as asked.
const NOT_ONLINE: [u16; 2] = [1845, 1846];

pub fn alter(job: &mut Job, steps: &[Alter], may_block: bool) -> Result<()> {
    let mut session = job.open(Role::Writer)?;
    // Otherwise a NULL in a key's column would become a zero.
    session.run(format!("SET sql_mode = 'STRICT_ALL_TABLES,{LAX_MODE}'"))?;
    job.progress.step("altering the table");
    for step in steps {
        let blocking = format!("ALTER TABLE {} {}", quoted(&job.name.table), step.clauses);
        if step.is_instant {
            Lock::on_table(job).hold(job, &mut session, |_, it| it.run(&blocking))?;
            continue;
        }
        if !step.is_online {
            insist(job, &mut session, &blocking)?;
            continue;
        }
        // With this clause the server fails rather than block, should the plan be wrong.
        match insist(job, &mut session, &format!("{blocking}, LOCK=NONE")) {
            Err(error) if code(&error).is_some_and(|it| NOT_ONLINE.contains(&it)) => {
                match may_block {
                    true => insist(job, &mut session, &blocking)?,
                    false => {
                        return Err(error)
                            .context("writes would wait, which takes --allow-blocking");
                    }
                }
            }
            outcome => outcome?,
        }
    }
    Ok(())
}
