//! Every way of loading and unloading the plugin.

mod other_version;
mod own_version;
