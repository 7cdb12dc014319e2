//! Whether a table can be copied, and whether writes can go on meanwhile.

use anyhow::Result;
use itertools::Itertools;

use super::{Cure, Method, Plan, Planner, unless_it_breaks};
use crate::copy::{self, NewKey, Rebuild};
use crate::declined::decline;
use crate::replicas;
use crate::session::{if_allowed, quoted};
use crate::table::column::Kind;
use crate::table::foreign_keys;
use crate::table::triggers::Trigger;

impl Planner<'_> {
    pub(super) fn remove_key(&mut self) -> Result<Plan> {
        self.check_engine()?;
        unless_it_breaks(self.dependents.merging(&self.table.name))?;
        let key = self.table.our_key().map(|it| it.quoted()).unwrap_or_default();
        self.rebuild(Cure::Remove, format!("remove the key {key}, by a copy"), None)
    }

    pub(super) fn rebuild(
        &mut self,
        cure: Cure,
        description: String,
        key: Option<NewKey>,
    ) -> Result<Plan> {
        let table = self.table;
        let ours = table.leftovers().chain(table.our_key()).collect_vec();
        let indexes =
            table.leftover_indexes().chain(table.primary_key()).chain(table.lookup_index());
        self.check_unused(&ours, &indexes.collect_vec())?;
        self.check_sole_writer()?;
        copy::check_names_are_free(self.session, &table.name)?;

        let foreign_keys = foreign_keys::around(self.session, &table.name)?;
        let cascade = foreign_keys.iter().find(|it| it.child == table.name && it.cascades());
        let cascade = cascade.map(|it| {
            format!("the foreign key {} changes rows, which no trigger sees", quoted(&it.name))
        });
        let obstacle = self.engine_blocker().or(cascade);
        if self.server().is_cluster {
            let incoming = foreign_keys.iter().find(|it| it.parent == table.name);
            let incoming =
                incoming.map(|it| format!("the foreign key {} points to it", quoted(&it.name)));
            let vendor = (!self.server().is_mariadb).then(|| "it is not MariaDB's".into());
            if let Some(reason) = obstacle.clone().or(incoming).or(vendor) {
                return decline(format!("a Galera cluster cannot copy it, since {reason}"));
            }
        }
        let has_json = table.columns.iter().any(|it| it.kind == Kind::Json);
        let is_staged = !self.server().is_mariadb && (has_json || obstacle.is_some());
        if is_staged && !copy::log_rows(self.session)? {
            return decline(
                "on MySQL this copy needs binlog_format=ROW, or the privilege to set it",
            );
        }
        let check = copy::checks_to_rename(table, self.server()).next().map(|it| {
            format!(
                "MySQL must check every row to give the constraint {} its name back",
                quoted(&it.name)
            )
        });
        let triggers = Trigger::load_all(self.session, &table.name)?;
        let rebuild =
            Rebuild { key, is_online: obstacle.is_none(), is_staged, foreign_keys, triggers };
        let disk_bytes =
            table.bytes() + table.rows * 8 + if is_staged { table.data_bytes } else { 0 };
        Ok(Plan {
            cure,
            description,
            method: Method::Copy(rebuild),
            blocker: obstacle.or(check),
            disk_bytes,
        })
    }

    /// Row events fire no trigger, and would not fit the new table.
    fn check_sole_writer(&mut self) -> Result<()> {
        let channels = if_allowed(replicas::channels(self.session))?.unwrap_or_default();
        if !self.args.sole_writer && channels.iter().any(|it| it.is_applying()) {
            return decline(
                "this server is a replica, so run the command on its source. \
                 If no change to the table arrives by replication, pass --sole-writer",
            );
        }
        Ok(())
    }
}
