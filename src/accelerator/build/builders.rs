//! The build threads and their queue. Threads start when there is work, and end when there is none.

use once_cell::sync::OnceCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::session::Session;
use crate::accelerator::row::TableId;
use crate::sync::lock;

/// How often an idle thread looks whether it has been killed, and how long it stays.
const POLL: Duration = Duration::from_millis(20);
const LINGER: Duration = Duration::from_millis(200);

pub enum NextTurn {
    /// An applier is waiting.
    Now,
    AfterOthers,
    After(Duration),
    Never,
}

pub trait Job: Send + Sync {
    fn table(&self) -> Option<TableId>;
    /// Reads one range.
    fn take_turn(&self, session: &mut dyn Session, builders: &Builders) -> NextTurn;
    /// No thread will run it, and nobody should wait for it.
    fn abandon(&self);
}

#[derive(Default)]
struct Queue {
    /// Each with the time before which it rests.
    jobs: VecDeque<(Arc<dyn Job>, Option<Instant>)>,
    threads: usize,
    busy_threads: usize,
}

pub struct Builders {
    limit: &'static AtomicU64,
    /// Beside the one that an applier takes.
    spare_cores: usize,
    /// Tells whether it started a thread. That calls `work` if it can, and then `thread_ended`.
    start_thread: OnceCell<fn() -> bool>,
    queue: Mutex<Queue>,
    job_added: Condvar,
}

impl Builders {
    pub fn new(limit: &'static AtomicU64) -> Self {
        let (start_thread, queue, job_added) = Default::default();
        let spare_cores = std::thread::available_parallelism().map_or(1, |it| it.get() - 1).max(1);
        Self { limit, spare_cores, start_thread, queue, job_added }
    }

    pub fn start_threads_with(&self, start_thread: fn() -> bool) {
        self.start_thread.get_or_init(|| start_thread);
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed) as usize
    }

    /// How many threads one build should have. More would slow down an applier that is not waiting.
    pub(super) fn threads_for_a_build(&self, is_awaited: bool) -> usize {
        self.limit().min(self.spare_cores + usize::from(is_awaited))
    }

    /// The caller holds no table's lock.
    pub fn submit(&self, job: Arc<dyn Job>) {
        let mut queue = lock(&self.queue);
        queue.jobs.push_front((job, None));
        self.find_thread(queue);
    }

    /// As [`Self::submit`], but those that are waiting go first.
    pub fn submit_last(&self, job: Arc<dyn Job>) {
        let mut queue = lock(&self.queue);
        queue.jobs.push_back((job, None));
        self.find_thread(queue);
    }

    /// Gives a table's job the next turn.
    pub(super) fn hurry(&self, table: TableId) {
        let mut queue = lock(&self.queue);
        if let Some(at) = queue.jobs.iter().position(|(job, _)| job.table() == Some(table))
            && let Some((job, _)) = queue.jobs.remove(at)
        {
            queue.jobs.push_front((job, None));
            self.find_thread(queue);
        }
    }

    fn find_thread(&self, mut queue: MutexGuard<'_, Queue>) {
        let is_short = queue.jobs.len() > queue.threads - queue.busy_threads;
        if is_short && queue.threads < self.limit() {
            queue.threads += 1;
            drop(queue);
            if !self.start_thread.get().is_some_and(|start| start()) {
                self.thread_ended(false);
            }
        } else if queue.threads == 0 {
            Self::abandon_all(queue);
        } else {
            drop(queue);
            self.job_added.notify_one();
        }
    }

    fn abandon_all(mut queue: MutexGuard<'_, Queue>) {
        let jobs = std::mem::take(&mut queue.jobs);
        drop(queue);
        jobs.iter().for_each(|(job, _)| job.abandon());
    }

    /// The life of a thread.
    pub fn work(&self, session: &mut dyn Session) {
        let mut last_worked = Instant::now();
        while !session.is_killed() {
            let has_worked = self.run_next_job(session);
            let queue = lock(&self.queue);
            if queue.threads > self.limit() {
                return;
            } else if has_worked {
                last_worked = Instant::now();
            } else if queue.jobs.is_empty() && last_worked.elapsed() > LINGER {
                return;
            } else {
                let rest = |until: Instant| until.saturating_duration_since(Instant::now());
                let rests = queue.jobs.iter().map(|(_, until)| until.map_or(Duration::ZERO, rest));
                let time = rests.fold(POLL, Duration::min);
                let woken = self.job_added.wait_timeout(queue, time);
                drop(woken.unwrap_or_else(PoisonError::into_inner));
            }
        }
    }

    /// Tells whether any job was due.
    pub fn run_next_job(&self, session: &mut dyn Session) -> bool {
        let mut queue = lock(&self.queue);
        let is_due =
            |rests_until: &Option<Instant>| rests_until.is_none_or(|it| it <= Instant::now());
        let at = queue.jobs.iter().position(|(_, rests_until)| is_due(rests_until));
        let Some((job, _)) = at.and_then(|at| queue.jobs.remove(at)) else { return false };
        queue.busy_threads += 1;
        drop(queue);
        let mut turn = Turn { builders: self, job, next: None };
        turn.next = Some(turn.job.take_turn(session, self));
        true
    }

    /// A thread that `could_work` is replaced if jobs are left, as after a KILL.
    pub fn thread_ended(&self, could_work: bool) {
        let mut queue = lock(&self.queue);
        queue.threads -= 1;
        if could_work {
            self.find_thread(queue);
        } else if queue.threads == 0 {
            Self::abandon_all(queue);
        }
    }
}

/// Puts the queue right when a turn ends, also by a panic.
struct Turn<'a> {
    builders: &'a Builders,
    job: Arc<dyn Job>,
    next: Option<NextTurn>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.next.is_none() {
            self.job.abandon();
        }
        let (mut queue, job) = (lock(&self.builders.queue), Arc::clone(&self.job));
        queue.busy_threads -= 1;
        match self.next {
            Some(NextTurn::Now) => queue.jobs.push_front((job, None)),
            Some(NextTurn::AfterOthers) => queue.jobs.push_back((job, None)),
            Some(NextTurn::After(rest)) => queue.jobs.push_back((job, Some(Instant::now() + rest))),
            Some(NextTurn::Never) | None => {}
        }
    }
}
