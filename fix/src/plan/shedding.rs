//! Dropping columns and indexes of ours, where that needs no copy.

use anyhow::Result;
use itertools::Itertools;

use super::{Alter, Cure, Method, Plan, Planner, unless_it_breaks};
use crate::declined::decline;
use crate::lexer;
use crate::session::quoted;
use crate::table::column::Column;
use crate::table::foreign_keys;
use crate::table::index::Index;
use crate::table::triggers::Trigger;

impl Planner<'_> {
    /// Clears away the leftovers of an old fix, and `index`.
    pub(super) fn clear(&mut self, index: Option<&Index>) -> Result<Option<Plan>> {
        let table = self.table;
        let columns = table.leftovers().collect_vec();
        let (steps, blocker) = self.shed(&columns, Vec::from_iter(index), Vec::new())?;
        let (cure, description) = match index {
            Some(index) => (Cure::Remove, format!("drop the index {}", quoted(&index.name))),
            None => {
                (Cure::CleanUp, "drop what an unfinished fix of an earlier release has left".into())
            }
        };
        let disk_bytes = if steps.iter().all(|it| it.is_instant) { 0 } else { table.bytes() };
        let has_steps = !steps.is_empty();
        Ok(has_steps.then_some(Plan {
            cure,
            description,
            method: Method::InPlace(steps),
            blocker,
            disk_bytes,
        }))
    }

    /// The ALTERs that drop these and the leftover indexes, with `more` in the last. Also why writes wait.
    pub(super) fn shed(
        &mut self,
        columns: &[&Column],
        indexes: Vec<&Index>,
        more: Vec<String>,
    ) -> Result<(Vec<Alter>, Option<String>)> {
        let table = self.table;
        let indexes = table.leftover_indexes().chain(indexes).collect_vec();
        self.check_unused(columns, &indexes)?;
        let (computed, stored): (Vec<&Column>, Vec<_>) =
            columns.iter().partition(|it| it.is_virtual);
        // An AUTO_INCREMENT needs its index, and replicas need theirs until the table has a key.
        let (early, late): (Vec<&Index>, Vec<_>) = indexes.iter().partition(|index| {
            computed.iter().any(|it| index.covers(&it.name)) || stored.is_empty() && more.is_empty()
        });
        let drop_column = |it: &&Column| format!("DROP COLUMN {}", it.quoted());
        // An instant DROP COLUMN leaves a table that a crash can destroy on MariaDB.
        let force = (!stored.is_empty() && more.is_empty()).then(|| "FORCE".into());
        let last = late.iter().map(|it| it.drop_clause()).chain(stored.iter().map(drop_column));
        let groups = [
            (early.iter().map(|it| it.drop_clause()).join(", "), false),
            // Together with anything else, the server would copy the table for these.
            (computed.iter().map(drop_column).join(", "), !table.partitions.is_empty()),
            (last.chain(more).chain(force).join(", "), true),
        ];
        let (mut steps, mut blocker) = (Vec::new(), None);
        for (clauses, rebuilds) in groups.into_iter().filter(|it| !it.0.is_empty()) {
            let is_instant = !rebuilds
                && self.engine_blocker().is_none()
                && !table.indexes().iter().any(|it| it.is_hash);
            let obstacle = if is_instant { None } else { self.rebuild_blocker() };
            steps.push(Alter { clauses, is_online: obstacle.is_none(), is_instant });
            blocker = blocker.or(obstacle);
        }
        Ok((steps, blocker))
    }

    /// Declines the table if something of the user's counts on these columns or indexes.
    pub(super) fn check_unused(&mut self, columns: &[&Column], indexes: &[&Index]) -> Result<()> {
        let table = self.table;
        for index in indexes {
            // A hint at PRIMARY holds as long as there is one.
            if !index.is_primary() || self.args.remove {
                unless_it_breaks(self.dependents.hinting_at(&table.name, &index.name))?;
            }
        }
        if columns.is_empty() {
            return Ok(());
        }
        let keys = foreign_keys::around(self.session, &table.name)?;
        let triggers = Trigger::load_all(self.session, &table.name)?;
        for column in columns {
            let is_in = |sql: &str| lexer::tokens(sql).iter().any(|it| it.names(&column.name));
            let stays = |it: &&Index| !indexes.iter().any(|gone| gone.name == it.name);
            let index = table.indexes().iter().filter(stays).find(|it| it.covers(&column.name));
            let key =
                keys.iter().find(|it| it.columns_in(&table.name).flatten().contains(&column.name));
            let trigger = triggers.iter().find(|it| is_in(&it.body));
            let user = index
                .map(|it| format!("the index {}", quoted(&it.name)))
                .or(key.map(|it| format!("the foreign key {} of {}", quoted(&it.name), it.child)))
                .or(trigger.map(|it| format!("the trigger {}", quoted(&it.name))))
                .or_else(|| self.dependents.using_column(&table.name, &column.name));
            if let Some(user) = user {
                return decline(format!("{user} uses the column {}", column.quoted()));
            }
        }
        Ok(())
    }
}
