//! A disk whose reads take as long as a test says. The latency is simulated, by `slow_disk.cc`.

use std::os::unix::fs::FileExt;
use std::process::Command;
use std::time::Duration;

use tempfile::{NamedTempFile, TempDir};

use crate::{Builder, output_of, project_dir, target_dir};

pub struct SlowDisk {
    panel: NamedTempFile,
    /// It holds the library, on a file system that lets code run.
    directory: TempDir,
}

/// Since the server started.
#[derive(Clone, Copy, Debug)]
pub struct DiskReads {
    pub all: u64,
    /// By the threads that read ahead.
    pub ahead: u64,
}

const LIBRARY: &str = "slow_disk.so";

impl Default for SlowDisk {
    /// It is as fast as the real one at first.
    fn default() -> Self {
        let directory = tempfile::tempdir_in(target_dir()).expect("make a directory");
        output_of(
            Command::new("g++")
                .args(["-O2", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"])
                .args(["-fno-exceptions", "-fno-threadsafe-statics", "-Wl,--as-needed"])
                .arg(project_dir().join("testkit/slow_disk.cc"))
                .arg("-o")
                .arg(directory.path().join(LIBRARY)),
        );
        let panel = NamedTempFile::new().expect("make the panel");
        panel.as_file().set_len(24).expect("size the panel");
        Self { panel, directory }
    }
}

impl SlowDisk {
    /// The harness has turned InnoDB's native asynchronous reads off, which would pass it by.
    pub fn under(&self, server: Builder) -> Builder {
        server
            .env("LD_PRELOAD", &self.directory.path().join(LIBRARY).to_string_lossy())
            .env("PK_GUARD_TEST_DISK", &self.panel.path().to_string_lossy())
    }

    pub fn set_latency(&self, latency: Duration) {
        let microseconds = (latency.as_micros() as u64).to_ne_bytes();
        self.panel.as_file().write_all_at(&microseconds, 0).expect("write the panel");
    }

    pub fn reads(&self) -> DiskReads {
        let [all, ahead] = [8, 16].map(|offset| {
            let mut bytes = [0; 8];
            self.panel.as_file().read_exact_at(&mut bytes, offset).expect("read the panel");
            u64::from_ne_bytes(bytes)
        });
        DiskReads { all, ahead }
    }
}
