//! The table that the benchmark prints. A missed bar is reported and is no error, since a busy machine can cause one.

use std::{collections::BTreeMap, sync::Mutex};

/// The most that any process of each function has held, in megabytes.
static PEAKS: Mutex<BTreeMap<&str, f64>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub enum Bar {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Bar {
    fn verdict(self, value: f64) -> String {
        let (sign, bar, holds) = match self {
            Self::AtMost(bar) => ("<=", bar, value <= bar),
            Self::AtLeast(bar) => (">=", bar, value >= bar),
            Self::None => return String::new(),
        };
        format!("{sign} {bar} {}", if holds { "holds" } else { "MISSED" })
    }
}

pub fn heading() {
    println!("{:<60}{:>10}{:>10}{:>8}  bar", "", "measured", "baseline", "ratio");
}

pub fn figure(name: &str, value: f64, bar: Bar) {
    println!("{name:<60}{value:>10.2}{:>18}  {}", "", bar.verdict(value));
}

pub fn ratio(name: &str, value: f64, baseline: f64, bar: Bar) {
    println!("{name:<60}{value:>10.2}{baseline:>10.2}{:>8.2}  {}", value / baseline, bar.verdict(value / baseline));
}

pub fn note_peak(function: &'static str, megabytes: f64) {
    let mut peaks = PEAKS.lock().expect("nothing panics under this lock");
    let peak = peaks.entry(function).or_default();
    *peak = peak.max(megabytes);
}

pub fn memory() {
    for (function, peak) in PEAKS.lock().expect("nothing panics under this lock").iter() {
        let bar = if function.starts_with("floor") || *function == "bare-read" { Bar::None } else { Bar::AtMost(48.0) };
        figure(&format!("Peak memory of {function}, MB"), *peak, bar);
    }
}
