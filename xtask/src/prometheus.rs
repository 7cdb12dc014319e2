//! Unpacks promtool and mysqld_exporter for tests/monitoring. Installing them would start services.

use anyhow::Result;
use std::fs::{self, File};

/// In later releases, promtool has a package of its own.
const SUITE: &str = "bookworm";
const PACKAGES: &[&str] = &["prometheus", "prometheus-mysqld-exporter"];

/// Does nothing unless those tests are among these parts.
pub fn provide_for(parts: &[&str]) -> Result<()> {
    if !parts.contains(&"monitoring") {
        return Ok(());
    }
    // The tests of two servers may run side by side.
    fs::create_dir_all(testkit::target_dir())?;
    let lock = File::create(testkit::target_dir().join("prometheus.lock"))?;
    lock.lock()?;
    crate::clients::unpack("prometheus", PACKAGES, SUITE)
}
