use std::process::ExitCode;

use paylatch_simulation::{run, run_many};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match (arguments.first().map(String::as_str), arguments.get(1).and_then(|text| text.parse().ok())) {
        (Some("--seeds"), Some(count)) => run_many(0..count).and_then(|tally| {
            println!("{tally}");
            match tally.never_reached() {
                missed if missed.is_empty() => Ok(()),
                missed => Err(format!("never reached: {}", missed.join(", "))),
            }
        }),
        (Some("--replay"), Some(seed)) => {
            let run = run(seed, true);
            println!("{}", run.trace.join("\n"));
            run.finding
        }
        _ => Err("usage: simulate --seeds COUNT | --replay SEED".to_owned()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}
