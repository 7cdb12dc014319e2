//! A Galera cluster of real nodes on loopback.

use crate::{Builder, Port, Server, project_dir, wait_until};
use mysql::prelude::Queryable;

const STATE: &str = "SHOW STATUS LIKE 'wsrep_local_state_comment'";

/// Starts one node from each of `settings`, and waits until all are in sync. Every new session sees
/// what any node has committed.
#[track_caller]
pub fn start_cluster<const N: usize>(settings: [Builder; N]) -> [Server; N] {
    let inherited = std::env::var("PATH").unwrap_or_default();
    let path = format!("{}:{inherited}", project_dir().join("testkit/bin").display());
    let mut first = None;
    settings.map(|builder| {
        let ports = [Port::reserve(), Port::reserve()];
        let [own, transfer] = ports.each_ref().map(|it| it.address().to_string());
        let provider = builder.install.galera();
        let mut node = builder
            .env("PATH", &path)
            .options(["--wsrep-on", "--wsrep-sst-method=copy", "--binlog-format=ROW"])
            .options([
                format!("--wsrep-provider={}", provider.display()),
                format!(
                    "--wsrep-provider-options=gmcast.listen_addr=tcp://{own};\
                     ist.recv_addr={transfer};gcache.size=16M"
                ),
                format!("--wsrep-cluster-name={}", first.as_ref().unwrap_or(&own)),
                format!("--wsrep-cluster-address=gcomm://{}", first.as_deref().unwrap_or("")),
                format!("--wsrep-node-address={own}"),
            ])
            .start();
        node.cluster_ports = ports.into();
        first.get_or_insert(own);
        // A node closes its clients' connections while it joins.
        wait_until("the node is in sync", || {
            let session = node.try_connect_as("root", None).ok();
            let state = session.and_then(|mut it| it.driver().query_first(STATE).ok()?);
            state.is_some_and(|(_, state): (String, String)| state == "Synced")
        });
        node.connect_as("root", None).run("SET GLOBAL wsrep_sync_wait = 15");
        node
    })
}
