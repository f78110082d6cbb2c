//! Drives the real core and task policy in virtual time, under an auditor. A seed decides everything.
//!
//! Three runs in four have normal weather: callbacks are lost, doubled and reordered, functions die and stall, and the
//! receiver is down for a day, but the channel tells the truth and nobody may be paged. The rest are rough: the
//! channel also contradicts itself, and outages outlast the retries.

mod buyers;
mod channel;
mod functions;
mod lies;
mod merchant;
mod payouts;
mod reporting;
mod tally;
mod workers;
mod world;

use std::ops::Range;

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

/// Runs the seeds on every core.
pub fn run_many(seeds: Range<u64>) -> Result<Tally, String> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |first: usize| {
        seeds.clone().skip(first).step_by(threads).try_fold(Tally::default(), |total, seed| {
            let run = std::panic::catch_unwind(|| run(seed, false)).map_err(|_| "panicked".to_owned());
            let tally = run.and_then(|run| run.finding.map(|()| run.tally));
            let replay = format_args!("cargo run -p paylatch-simulation -- --replay {seed}");
            tally.map(|tally| total + tally).map_err(|found| format!("seed {seed}: {found}\nreplay it: {replay}"))
        })
    };
    std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        shares
            .into_iter()
            .try_fold(Tally::default(), |total, share| Ok(total + share.join().expect("panics are caught")?))
    })
}
