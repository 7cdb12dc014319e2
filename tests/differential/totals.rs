//! What a run covered. Agreement means little unless the accelerator took part.

use crate::history::History;
use crate::play::Agreement;
use crate::rig::Rig;
use std::collections::BTreeMap;
use std::fmt;

/// Fewer histories than this may all have had a reason to take the stock path.
const ENOUGH_HISTORIES: u64 = 12;

#[derive(Default)]
pub struct Totals {
    histories: u64,
    agreement: Agreement,
    lookups: u64,
    given_up: BTreeMap<&'static str, u64>,
    /// Histories and lookups.
    by_trait: BTreeMap<String, (u64, u64)>,
    counters: Vec<(&'static str, u64)>,
}

impl Totals {
    pub fn add(&mut self, rig: &mut Rig, history: &History, agreement: Agreement) {
        let lookups = rig.counter("Pk_guard_lookups");
        for name in &history.traits {
            let totals = self.by_trait.entry(name.clone()).or_default();
            *totals = (totals.0 + 1, totals.1 + lookups - self.lookups);
        }
        self.lookups = lookups;
        self.histories += 1;
        if let Some(reason) = agreement.given_up {
            *self.given_up.entry(reason).or_default() += 1;
        }
        self.agreement.statements += agreement.statements;
        self.agreement.rejected_statements += agreement.rejected_statements;
        self.agreement.applier_errors += agreement.applier_errors;
        self.agreement.row_changes += agreement.row_changes;
    }

    pub fn row_changes(&self) -> u64 {
        self.agreement.row_changes
    }

    pub fn close(&mut self, rig: &mut Rig) {
        let names = ["Pk_guard_index_builds", "Pk_guard_fallback_scans", "Pk_guard_panics"];
        self.counters = names.map(|name| (name, rig.counter(name))).into();
    }

    pub fn assert_accelerated(&self) {
        let Agreement { statements, rejected_statements, .. } = self.agreement;
        assert!(self.histories < 3 || self.lookups > 0, "the accelerator served no lookup");
        assert!(
            self.histories < 20 || rejected_statements * 5 < statements,
            "too much invalid SQL"
        );
    }

    pub fn assert_few_given_up(&self) {
        let given_up: u64 = self.given_up.values().sum();
        assert!(given_up <= self.histories.div_ceil(20), "over 5% given up: {:?}", self.given_up);
    }

    pub fn assert_every_trait_accelerated(&self) {
        for (name, (histories, lookups)) in &self.by_trait {
            assert!(*histories < ENOUGH_HISTORIES || *lookups > 0, "no lookup with: {name}");
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { histories, lookups, .. } = self;
        let Agreement { statements, rejected_statements, applier_errors, row_changes, .. } =
            self.agreement;
        writeln!(
            out,
            "{histories} histories, {statements} statements ({rejected_statements} rejected), \
             {row_changes} row changes applied, {lookups} lookups, {applier_errors} equal errors"
        )?;
        writeln!(out, "  given up: {} {:?}", self.given_up.values().sum::<u64>(), self.given_up)?;
        for (name, value) in &self.counters {
            writeln!(out, "  {name}: {value}")?;
        }
        for (name, (histories, lookups)) in &self.by_trait {
            writeln!(out, "  {name:<36} {histories:>6} histories {lookups:>9} lookups")?;
        }
        Ok(())
    }
}
