//! Data directories that outlast the process, for set-ups that are too slow to repeat.

use crate::{Builder, Server, datadir};
use std::path::Path;

impl Server {
    /// Shuts down cleanly, and copies the data directory to `directory`.
    #[track_caller]
    pub fn stop_and_save(&mut self, directory: &Path) {
        self.stop();
        datadir::copy(&self.datadir(), directory);
    }
}

impl Builder {
    /// Starts from a copy of what `Server::stop_and_save` left in `directory`.
    pub fn saved_data(mut self, directory: &Path) -> Self {
        self.data = Some(directory.to_owned());
        self
    }
}
