//! Sends the `log` crate's records to the server's error log.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use log::{Level, LevelFilter, Log, Metadata, Record};
use once_cell::sync::Lazy;

use super::sys;
use crate::logging::{self, RateLimit};

static RATE_LIMIT: Lazy<Mutex<RateLimit>> = Lazy::new(Mutex::default);

pub fn install() {
    // It fails only on a second INSTALL, when the logger is ours already.
    let _ = log::set_logger(&ErrorLog);
    log::set_max_level(LevelFilter::Info);
    rate_limit().clear();
}

fn rate_limit() -> MutexGuard<'static, RateLimit> {
    RATE_LIMIT.lock().unwrap_or_else(PoisonError::into_inner)
}

struct ErrorLog;

impl Log for ErrorLog {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let mut line = logging::one_line(&record.args().to_string());
        if record.target() != logging::AUDIT {
            let origin = (record.file_static().unwrap_or(""), record.line().unwrap_or(0));
            match rate_limit().admit(origin, Instant::now()) {
                None => return,
                Some(0) => {}
                Some(dropped) => line += &format!(" ({dropped} similar lines were left out)"),
            }
        }
        let severity = match record.level() {
            Level::Error => sys::PKG_ERROR,
            Level::Warn => sys::PKG_WARNING,
            _ if record.target() == logging::ANNOUNCEMENT => sys::PKG_ANNOUNCEMENT,
            _ => sys::PKG_NOTE,
        };
        // SAFETY: the line outlives the call, and any thread may write to the error log.
        unsafe { sys::pkg_log(severity, line.as_str().into()) }
    }

    fn flush(&self) {}
}
