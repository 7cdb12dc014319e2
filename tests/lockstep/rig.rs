//! Plays a file on a stock server and on ours, and decides whose each difference is.
//!
//! A file is cut into *scenes* where its schema is empty, so that playing one again is cheap.

use std::time::Duration;

use testkit::guard::stock;
use testkit::mysql::prelude::Queryable;
use testkit::{Builder, Server};

use crate::answer::{Answer, Order, Step};
use crate::corpus::File;
use crate::excuses::{self, Answers};
use crate::player::{PATIENCE, Player, Sessions};
use crate::tally::Tally;
use crate::twin::{self, Keys, Twin};

pub const PLAYED: &str = "statements played";
pub const SUCCEEDED: &str = "statements that succeed on a stock server";
pub const KEYED: &str = "scenes with a generated key";

/// A statement that takes longer on a stock server is left out.
const LIMIT: Duration = Duration::from_secs(2);
const SHORTEST_SCENE: usize = 80;
/// How many of the settings made so far begin the next scene.
const SETTINGS_KEPT: usize = 12;
const REPLAYS: u32 = 6;
/// How often a scene is played without the statements that made the servers part.
const ROUNDS: usize = 5;
const OUR_TABLES: &str = "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'; \
    SELECT * FROM information_schema.PK_GUARD_INDEXES; SELECT * FROM information_schema.PK_GUARD_BARRIERS; \
    SELECT COUNT(*) FROM information_schema.PK_GUARD_VERDICTS";

pub struct Rig {
    stock: Player,
    /// Another process, so that what tells two servers apart shows as chance.
    second_stock: Player,
    ours: Player,
    generates: bool,
    pub tally: Tally,
}

impl Rig {
    pub fn with_defaults() -> Self {
        Self::new(Server::portable(), false)
    }

    pub fn generating() -> Self {
        Self::new(testkit::guard::server_in("GENERATE"), true)
    }

    pub fn new(ours: Builder, generates: bool) -> Self {
        // Another index may give rows in another order, where a statement leaves that open.
        let order = if generates { Order::Sorted } else { Order::AsSent };
        let [stock, second_stock, ours] = [stock(), stock(), ours].map(|it| Player::new(it, order));
        Self { stock, second_stock, ours, generates, tally: Tally::default() }
    }

    pub fn play(&mut self, file: &File) {
        let (mut rest, mut settings, mut endings) = (with_contents(file), Vec::new(), 0);
        rest.retain(|step| !(self.generates && excuses::is_left_out(step)));
        self.tally.count("files", 1);
        while !rest.is_empty() && endings < 3 {
            let kept = settings.len();
            rest.splice(..0, settings);
            let mut stock = self.stock.play(LIMIT, |sessions, at| {
                let is_over = at >= kept + SHORTEST_SCENE && rest[at - 1].begins_with(&["DROP"]);
                rest.get(at).filter(|_| !(is_over && is_empty(sessions))).map(|it| sessions.run(it))
            });
            let scene: Vec<_> = rest.drain(..(stock.len() - 1).min(rest.len())).collect();
            if let Some(error) = stock.last().and_then(|last| last.error.as_ref()) {
                self.tally
                    .count(format!("left out, since on a stock server: {:.40}", error.message), 1);
                rest.drain(..rest.len().min(1));
                endings += 1;
                stock.pop();
            }
            let played = || scene.iter().zip(&stock).filter(|(step, _)| **step != Step::Contents);
            let passed = || played().filter(|(_, answer)| answer.error.is_none()).map(|it| it.0);
            self.tally.count(PLAYED, played().count());
            self.tally.count(SUCCEEDED, passed().count());
            settings = passed().filter(|it| it.begins_with(&["SET"])).cloned().collect();
            settings.drain(..settings.len().saturating_sub(SETTINGS_KEPT));
            self.compare(&file.name, scene, stock);
        }
    }

    fn compare(&mut self, file: &str, mut scene: Vec<Step>, mut stock: Vec<Answer>) {
        let mut judged = 0;
        for round in 0..ROUNDS {
            let (ours, keys) = self.play_ours(&scene, OUR_TABLES);
            let has_key = keys.iter().flatten().any(|it| it.values().any(Option::is_some));
            self.tally.count(KEYED, (has_key && round == 0).into());
            let both = judged..stock.len().min(ours.len());
            let mut suspects: Vec<_> = both.clone().filter(|&at| stock[at] != ours[at]).collect();
            if self.generates && !suspects.is_empty() {
                self.excuse(&scene, &stock, &ours, &keys, &mut suspects);
            }
            self.rule_out_chance(&scene, &stock, &ours, &mut suspects);

            // After a change that only one server has made, further differences prove nothing.
            let parts = |&at: &usize| {
                scene.get(at).is_some_and(|step| {
                    (!step.only_reads() && stock[at].code() != ours[at].code())
                        || (self.generates && excuses::may_keep_a_table(step, &stock[at]))
                })
            };
            let partings: Vec<_> = both.filter(parts).collect();
            let first = partings.first().copied().unwrap_or(usize::MAX);
            for &at in suspects.iter().filter(|&&at| at <= first).take(3) {
                let end = Step::Sql("DROP DATABASE test".into());
                let steps: Vec<_> = scene.iter().cloned().chain([end]).take(at + 1).collect();
                self.tally.differ(file, &steps, &stock[at], &ours[at]);
            }
            if suspects.iter().all(|&at| at <= first) {
                return;
            }
            for &at in partings.iter().rev().filter(|&&at| at == first || !suspects.contains(&at)) {
                scene.remove(at);
            }
            judged = first;
            stock = self.stock.play(PATIENCE, |sessions, at| Some(sessions.run(scene.get(at)?)));
        }
        self.tally.count("scenes whose end was not judged, after too many partings", 1);
    }

    /// Root runs `look` now and then. This also gives the keys after each step that can change them.
    fn play_ours(&mut self, scene: &[Step], look: &str) -> (Vec<Answer>, Vec<Option<Keys>>) {
        let (mut keys, generates) = (Vec::new(), self.generates);
        let answers = self.ours.play(PATIENCE, |sessions, at| {
            let step = scene.get(at)?;
            let is_time_to_look = *step == Step::Contents || at % 25 == 24;
            if is_time_to_look && let Err(error) = sessions.look(look) {
                return Some(Answer::ending(format!("before it, our tables gave {error}")));
            }
            let answer = sessions.run(step);
            keys.push(generates.then(|| twin::keys_after(step, sessions)).flatten());
            Some(answer)
        });
        (answers, keys)
    }

    fn excuse(
        &mut self,
        scene: &[Step],
        stock: &[Answer],
        ours: &[Answer],
        keys: &[Option<Keys>],
        suspects: &mut Vec<usize>,
    ) {
        let (mut twin, last) = (Twin::default(), suspects[suspects.len() - 1]);
        let twin = self.second_stock.play(PATIENCE, |sessions, at| {
            let (step, keys) = scene.get(at).zip(keys.get(at)).filter(|_| at <= last)?;
            let is_refused = excuses::is_listed_error(&ours[at]);
            Some(if is_refused {
                ours[at].clone()
            } else {
                twin.run(sessions, step, keys.as_ref())
            })
        });
        suspects.retain(|&at| {
            let Some((step, twin)) = scene.get(at).zip(twin.get(at)) else { return true };
            let latest_keys = keys.iter().take(at + 1).flatten().last();
            let has_partitioned_key =
                latest_keys.into_iter().flat_map(twin::with_partitioned_key).any(|table| {
                    step.mentions(&table.to_lowercase())
                        || ours[at].lines.iter().any(|it| it.contains(table))
                });
            let answers = Answers { stock: &stock[at], ours: &ours[at], twin, has_partitioned_key };
            let excuse = answers.excuse(step);
            excuse.map(|excuse| self.tally.count(excuse, 1)).is_none()
        });
    }

    /// Keeps the steps that a stock server always answers in one way, and ours in another.
    fn rule_out_chance(
        &mut self,
        scene: &[Step],
        stock: &[Answer],
        ours: &[Answer],
        suspects: &mut Vec<usize>,
    ) {
        let needed = |suspects: &[usize]| Some(&scene[..scene.len().min(suspects.last()? + 1)]);
        for replay in 0..REPLAYS {
            let Some(steps) = needed(suspects) else { return };
            // A sort orders equal rows by their addresses in memory, so each replay moves those.
            let shift = format!("SET @shift = REPEAT('x', {})", 1000 * 3u32.pow(replay) + 40);
            let again = self.second_stock.play(PATIENCE, |sessions, at| {
                _ = (at == 0).then(|| sessions.app.try_run(&shift));
                Some(sessions.run(steps.get(at)?))
            });
            let before = suspects.len();
            // Chance excuses a crash only if a stock server crashes too.
            suspects.retain(|&at| match again.get(at) {
                Some(again) if ours[at].ends_session() => *again != ours[at],
                again => again.is_none_or(|it| *it == stock[at]),
            });
            self.tally
                .count("answers that differ between two stock servers", before - suspects.len());
        }
        // Estimates and counters depend on the server's background threads, and on which tables root
        // has opened meanwhile.
        let is_estimate =
            |at: usize| scene.get(at).is_some_and(Step::only_reads) && ours[at].error.is_none();
        if let Some(steps) = needed(suspects).filter(|_| suspects.iter().any(|&at| is_estimate(at)))
        {
            let (again, before) = (self.play_ours(steps, "DO 0").0, suspects.len());
            suspects.retain(|&at| !is_estimate(at) || again.get(at) != Some(&stock[at]));
            self.tally.count("reads that differed once and not again", before - suspects.len());
        }
    }
}

/// The tables are read before any is dropped, and at the end.
fn with_contents(file: &File) -> Vec<Step> {
    let mut steps = Vec::new();
    for step in file.statements.iter().cloned().map(Step::Sql) {
        let follows_drop = steps.last().is_none_or(|it: &Step| it.begins_with(&["DROP"]));
        if step.begins_with(&["DROP"]) && step.mentions("table") && !follows_drop {
            steps.push(Step::Contents);
        }
        steps.push(step);
    }
    steps.push(Step::Contents);
    steps
}

fn is_empty(sessions: &mut Sessions) -> bool {
    let lists = ["tables WHERE table_schema", "routines WHERE routine_schema"];
    lists.iter().all(|list| {
        let query = format!("SELECT 1 FROM information_schema.{list} = 'test' LIMIT 1");
        sessions.root.driver().query_first::<u8, _>(query).is_ok_and(|row| row.is_none())
    })
}
