//! The job that opens tables by name, to see what DDL has made of them and to build their indexes.
//!
//! It is one job, so it takes one thread, and it rests for twice as long as it has read.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::accelerator::build::{Builders, Job, NextTurn, Obstacle, Session, build_in_background};
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::registry::{Phase, Registry};
use crate::accelerator::row::TableId;
use crate::accelerator::served::MOST_NAMES;
use crate::accelerator::settings::WARM_TABLES;
use crate::accelerator::table::{Description, Locking, Pace, Table};
use crate::memory;
use crate::patterns::PatternList;
use crate::sync::lock;
use crate::table_name::TableName;

/// New tables that the list covers are looked for this often, and in a hundredth of the time at most.
const LISTING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Agenda {
    /// A look is quick, and may free an index, so these come first.
    to_check: BTreeSet<TableName>,
    to_build: VecDeque<TableName>,
    /// They are tried again at the next call of [`Warmer::wake`].
    busy: BTreeSet<TableName>,
    building: Option<Arc<Table>>,
    list: Option<Arc<PatternList>>,
    next_listing: Option<Instant>,
    /// The list covers them, and they have a key or another engine.
    unsuitable: BTreeSet<TableName>,
    is_queued: bool,
}

impl Agenda {
    fn lists(&self, name: &TableName) -> bool {
        self.list.as_ref().is_some_and(|list| list.covers(name))
    }

    fn is_listing_due(&self) -> bool {
        self.list.is_some() && self.next_listing.is_none_or(|time| time <= Instant::now())
    }

    fn has_work(&self) -> bool {
        let has_names = !self.to_check.is_empty() || !self.to_build.is_empty();
        has_names || self.building.is_some() || self.is_listing_due()
    }
}

pub struct Warmer {
    registry: &'static Registry,
    agenda: Mutex<Agenda>,
    /// Served tables are built only for a server that will apply more events.
    expects_events: AtomicBool,
    is_stopped: AtomicBool,
}

impl Warmer {
    pub fn new(registry: &'static Registry) -> Arc<Self> {
        let (agenda, expects_events, is_stopped) = Default::default();
        Arc::new(Self { registry, agenda, expects_events, is_stopped })
    }

    pub fn lists(&self, name: &TableName) -> bool {
        lock(&self.agenda).lists(name)
    }

    pub fn build(&self, names: Vec<TableName>) {
        lock(&self.agenda).to_build.extend(names);
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Takes in what has happened since the last call, and finds a thread if there is work.
    pub fn wake(self: &Arc<Self>, expects_events: bool) {
        self.expects_events.store(expects_events, Relaxed);
        let to_recheck = self.registry.served().take_names_to_recheck();
        let (mut agenda, list) =
            (lock(&self.agenda), Some(WARM_TABLES.get()).filter(|it| !it.is_empty()));
        if list.as_ref().map(Arc::as_ptr) != agenda.list.as_ref().map(Arc::as_ptr) {
            (agenda.list, agenda.next_listing, agenda.unsuitable) = (list, None, BTreeSet::new());
        }
        for name in to_recheck.into_iter().chain(std::mem::take(&mut agenda.busy)) {
            agenda.unsuitable.remove(&name);
            let is_known = self.registry.named(&name).is_some_and(|it| it.locking == Locking::Rows);
            if is_known || self.lacked_columns(&agenda, &name).is_some() {
                agenda.to_check.insert(name);
            }
        }
        if agenda.has_work() && !std::mem::replace(&mut agenda.is_queued, true) {
            drop(agenda);
            self.registry.builders.submit(self.clone());
        }
    }

    /// `None` if the table is not to be built.
    fn lacked_columns(&self, agenda: &Agenda, name: &TableName) -> Option<Vec<String>> {
        let served = self.registry.served().lacked_columns(name).map(<[_]>::to_vec);
        served
            .filter(|_| self.expects_events.load(Relaxed))
            .or_else(|| agenda.lists(name).then(Vec::new))
    }

    fn visit(&self, name: TableName, builds: bool, session: &mut dyn Session) {
        let lacked_columns = self.lacked_columns(&lock(&self.agenda), &name);
        let (named, mut outcome) = (self.registry.named(&name), Visit::Unsuitable);
        let visited = session.visit(&name, &mut |open| {
            outcome = self.inspect(open, lacked_columns.as_deref(), builds);
        });
        // Another table has taken its name, or none has it any more.
        let is_left_over = |it: &Arc<Table>| it.locking == Locking::Rows && !it.is_outdated();
        if let Some(table) = named.filter(is_left_over)
            && matches!(visited, Ok(()) | Err(Obstacle::Redefined))
            && !matches!(&outcome, Visit::Known(it) | Visit::Unbuilt(it) if it.id == table.id)
        {
            self.registry.forget(table.id);
        }
        let mut agenda = lock(&self.agenda);
        match (visited, outcome) {
            (Err(Obstacle::Busy), _) => _ = agenda.busy.insert(name),
            (Err(Obstacle::Failed), _) | (_, Visit::Known(_) | Visit::Unwanted) => {}
            (_, Visit::Unsuitable) => {
                self.registry.served().forget(&name);
                if agenda.lists(&name) {
                    agenda.unsuitable.insert(name);
                }
            }
            (_, Visit::Unbuilt(table)) if builds => agenda.building = Some(table),
            (_, Visit::Unbuilt(_)) if agenda.to_build.contains(&name) => {}
            (_, Visit::Unbuilt(_)) => agenda.to_build.push_back(name),
        }
    }

    fn inspect(&self, open: &mut dyn OpenTable, lacked: Option<&[String]>, builds: bool) -> Visit {
        let known = self.registry.recognize(open, || open.writers());
        let Some(lacked) = lacked else { return known.map_or(Visit::Unwanted, Visit::Known) };
        let (key, names) = (open.key_columns(), open.column_names());
        if !key.is_empty() && key.iter().all(|&number| !lacked.contains(&names[number])) {
            return Visit::Unsuitable;
        }
        let estimate = open.estimate_rows();
        let is_carried = |_, name: &str| !lacked.iter().any(|it| it == name);
        let describe = || Description::new(open, Locking::Rows, is_carried, false);
        let Some(table) = known.or_else(|| self.registry.add(describe(), estimate)) else {
            return Visit::Unwanted;
        };
        let mut locked = table.lock();
        let is_unbuilt = match locked.index().map(|index| index.is_complete()) {
            Some(true) => false,
            // After a KILL, or when builds keep being wasted, a table is read only for lookups.
            Some(false) => locked.state.build_jobs == 0 && locked.state.plan.pace != Pace::Frugal,
            None if builds => {
                locked.state.room_request.estimated_rows = estimate;
                table.touch();
                locked.admit_in_background(|| open.writers())
            }
            None => true,
        };
        if is_unbuilt && builds {
            locked.state.plan.pace = Pace::Background;
        }
        drop(locked);
        if is_unbuilt { Visit::Unbuilt(table) } else { Visit::Known(table) }
    }

    fn list(&self, list: &PatternList, session: &mut dyn Session) {
        let (began, mut names) = (Instant::now(), BTreeSet::new());
        for schema in session.list(None).iter().filter(|it| list.may_cover_tables_in(it)) {
            let tables = session.list(Some(schema)).into_iter();
            let tables = tables.take_while(|_| !memory::is_short());
            names.extend(tables.map(|it| TableName::new(schema, it)).filter(|it| list.covers(it)));
        }
        let is_complete =
            |table: Arc<Table>| table.lock().index().is_some_and(|it| it.is_complete());
        let mut agenda = lock(&self.agenda);
        agenda.next_listing = Some(Instant::now() + LISTING_INTERVAL.max(began.elapsed() * 100));
        agenda.unsuitable.retain(|name| names.remove(name));
        agenda.to_build.iter().for_each(|name| _ = names.remove(name));
        names.retain(|name| !self.registry.named(name).is_some_and(is_complete));
        agenda.to_build.extend(names.into_iter().take(MOST_NAMES));
    }

    fn read_on(&self, table: Arc<Table>, session: &mut dyn Session) {
        let outcome = build_in_background(&table, session);
        let mut locked = table.lock();
        let name = locked.state.description.name.clone();
        if outcome == Err(Obstacle::Failed) && locked.state.plan.pace == Pace::Background {
            locked.state.plan.pace = Pace::OnDemand;
        }
        drop(locked);
        let mut agenda = lock(&self.agenda);
        agenda.building = (outcome == Ok(true)).then_some(table);
        agenda.busy.extend((outcome == Err(Obstacle::Busy)).then_some(name));
    }
}

enum Visit {
    /// It has a key that its events can use, or is no InnoDB table.
    Unsuitable,
    Unwanted,
    Known(Arc<Table>),
    Unbuilt(Arc<Table>),
}

impl Job for Warmer {
    fn table(&self) -> Option<TableId> {
        None
    }

    fn take_turn(&self, session: &mut dyn Session, _: &Builders) -> NextTurn {
        let (began, mut agenda) = (Instant::now(), lock(&self.agenda));
        if self.is_stopped.load(Relaxed) || self.registry.phase() != Phase::Open {
            *agenda = Agenda::default();
            return NextTurn::Never;
        } else if let Some(name) = agenda.to_check.pop_first() {
            drop(agenda);
            self.visit(name, false, session);
        } else if let Some(table) = agenda.building.take() {
            drop(agenda);
            self.read_on(table, session);
        } else if let Some(name) = agenda.to_build.pop_front() {
            drop(agenda);
            self.visit(name, true, session);
        } else if let Some(list) = agenda.list.clone().filter(|_| agenda.is_listing_due()) {
            drop(agenda);
            self.list(&list, session);
        } else {
            agenda.is_queued = false;
            return NextTurn::Never;
        }
        NextTurn::After(2 * began.elapsed())
    }

    fn abandon(&self) {
        lock(&self.agenda).is_queued = false;
    }
}
