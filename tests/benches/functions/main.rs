//! The deployed binaries behind a loopback Runtime API, each figure beside its baseline from the same run. Linux only.
//!
//! `scripts/benchmark` builds the functions and runs this. Arguments name the parts to run; with none, all run.

#![expect(clippy::float_arithmetic, reason = "these are times and sizes, not money")]

mod abandoned;
#[path = "../../bulk.rs"]
mod bulk;
mod crowd;
mod growth;
mod meter;
#[path = "../process.rs"]
mod process;
mod report;
mod runtime;
mod speed;
mod stack;
#[path = "../times.rs"]
mod times;
mod units;

use anyhow::ensure;

const PARTS: [&str; 8] = ["units", "cold", "warm", "throughput", "webhook", "entitlements", "crowd", "growth"];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    ensure!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {}", PARTS.join(", "));
    report::heading();
    for part in PARTS.into_iter().filter(|part| chosen.is_empty() || chosen.iter().any(|name| name == part)) {
        match part {
            "units" => units::run().await?,
            "cold" => speed::cold().await?,
            "warm" => speed::warm().await?,
            "throughput" => speed::throughput().await?,
            "webhook" => speed::webhook().await?,
            "entitlements" => speed::entitlements().await?,
            "crowd" => crowd::run().await?,
            _ => growth::run().await?,
        }
    }
    report::memory();
    Ok(())
}
