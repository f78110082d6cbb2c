//! Drives the real core and task policy in virtual time, under an auditor. A seed decides everything.
//!
//! Three runs in four have normal weather: callbacks are lost, doubled and reordered, functions die and stall, a channel
//! or the receiver is down for up to three days, and money comes back. But the channel tells the truth, so no task may
//! fail. The rest are rough: the channel also contradicts itself, and has faults that its probe does not show.
//!
//! One run in ten sells subscriptions, and one in 25 of those lasts two years. One in twenty sells in an app, through a store.

mod apps;
mod buyers;
mod calls;
mod chain;
mod channel;
mod codes;
mod disputes;
mod functions;
mod idling;
mod lies;
mod mandates;
mod merchant;
mod operators;
mod outages;
mod payouts;
mod reporting;
mod reporting_plans;
mod statements;
mod store;
mod subscribers;
mod tally;
mod weather;
mod workers;
mod world;

use std::ops::{Add, Range};

use paylatch_auditor::Finding;
pub use tally::Tally;
use world::World;

pub struct Run {
    pub finding: Finding,
    pub tally: Tally,
    /// Every step, if asked for.
    pub trace: Vec<String>,
}

pub fn run(seed: u64, traced: bool) -> Run {
    let mut world = World::new(seed, traced);
    let finding = world.run();
    Run { finding, tally: world.tally, trace: world.trace.unwrap_or_default() }
}

/// Each core stops after this many seeds have failed.
const MAX_FAILURES: usize = 10;

/// Runs the seeds on every core. The error names the first few that fail.
pub fn run_many(seeds: Range<u64>) -> Result<Tally, String> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let shares: Vec<_> = std::thread::scope(|scope| {
        let share = |first| seeds.clone().skip(first).step_by(threads);
        let running: Vec<_> = (0..threads).map(share).map(|share| scope.spawn(|| run_share(share))).collect();
        running.into_iter().map(|share| share.join().expect("panics are caught")).collect()
    });
    let (tallies, failures): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
    match failures.concat() {
        none if none.is_empty() => Ok(tallies.into_iter().fold(Tally::default(), Add::add)),
        failures => {
            Err(format!("{}\nreplay one: cargo run -p paylatch-simulation -- --replay SEED", failures.join("\n")))
        }
    }
}

fn run_share(seeds: impl Iterator<Item = u64>) -> (Tally, Vec<String>) {
    let mut total = Tally::default();
    let mut failures = Vec::new();
    for seed in seeds {
        let run = std::panic::catch_unwind(|| run(seed, false)).map_err(|_| "panicked".to_owned());
        match run.and_then(|run| run.finding.map(|()| run.tally)) {
            Ok(tally) => total = total + tally,
            Err(found) => {
                // A million seeds take long enough for this to be worth knowing early.
                eprintln!("seed {seed} fails");
                failures.push(format!("seed {seed}: {found}"));
            }
        }
        if failures.len() == MAX_FAILURES {
            break;
        }
    }
    (total, failures)
}
