//! `/etc/pk_guard/updates.conf`.

use crate::sandbox::Limits;
use std::time::Duration;

pub const FILE: &str = "/etc/pk_guard/updates.conf";

pub struct Settings {
    /// Whether an update that would lose the plugin is held back. By default, if tables are aligned.
    pub hold: Option<bool>,
    pub limits: Limits,
}

impl Settings {
    /// A line that makes no sense is reported and passed over, since the update must not fail for it.
    pub fn read() -> Self {
        let text = std::fs::read(FILE).unwrap_or_else(|error| {
            if error.kind() != std::io::ErrorKind::NotFound {
                eprintln!("WARNING: {FILE} cannot be read, so the defaults apply: {error}.");
            }
            Vec::new()
        });
        let (settings, faults) = Self::parse(&String::from_utf8_lossy(&text));
        faults.iter().for_each(|fault| eprintln!("WARNING: {FILE}, {fault}. The line is ignored."));
        settings
    }

    fn parse(text: &str) -> (Self, Vec<String>) {
        let limits = Limits { time: Some(Duration::from_secs(600)), scratch: None };
        let mut settings = Self { hold: None, limits };
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        let faults = lines.filter_map(|(line, number)| {
            let line = line.split('#').next().map(str::trim).filter(|line| !line.is_empty())?;
            settings.set(line).err().map(|cause| format!("line {number}: {cause}"))
        });
        let faults = faults.collect();
        (settings, faults)
    }

    fn set(&mut self, line: &str) -> Result<(), String> {
        let (name, value) = line.split_once('=').ok_or("write a setting as name = value")?;
        let value = value.trim().trim_matches(['"', '\'']).trim();
        match name.trim().to_lowercase().replace('-', "_").as_str() {
            "hold" => {
                self.hold = match value.to_lowercase().as_str() {
                    "yes" | "on" | "true" | "1" => Some(true),
                    "no" | "off" | "false" | "0" => Some(false),
                    "auto" => None,
                    _ => return Err(format!("hold is yes, no or auto, not '{value}'")),
                }
            }
            "time_limit" => {
                let seconds = value.parse().ok().filter(|seconds| *seconds > 0);
                let seconds = seconds
                    .ok_or(format!("time_limit is a number of seconds above 0, not '{value}'"))?;
                self.limits.time = Some(Duration::from_secs(seconds));
            }
            "scratch" if value.starts_with('/') => self.limits.scratch = Some(value.into()),
            "scratch" => return Err(format!("scratch is a directory's full path, not '{value}'")),
            other => {
                return Err(format!(
                    "there is no setting '{other}', only hold, time_limit and scratch"
                ));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Settings;

    #[test]
    fn settings_work_as_people_type_them() {
        let (settings, faults) =
            Settings::parse("\u{feff} HOLD = \"Yes\"  # why\r\n\r\ntime-limit='30'\r\n");
        assert_eq!((settings.hold, settings.limits.time.unwrap().as_secs()), (Some(true), 30));
        assert_eq!(faults, [""; 0]);
    }

    #[test]
    fn a_faulty_line_is_named_and_changes_nothing() {
        let (settings, faults) =
            Settings::parse("hold = no\nhold = maybe\ntime_limit = 5m\nhodl = 1\nhold");
        assert_eq!((settings.hold, settings.limits.time.unwrap().as_secs()), (Some(false), 600));
        assert_eq!(faults.len(), 4);
        assert_eq!(faults[0], "line 2: hold is yes, no or auto, not 'maybe'");
    }
}
