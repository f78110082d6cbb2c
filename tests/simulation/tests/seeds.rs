use paylatch_simulation::{run, run_many};

#[test]
fn no_seed_breaks_a_promise_and_every_rule_is_reached() {
    let tally = run_many(0..3000).unwrap_or_else(|failure| panic!("{failure}"));
    println!("{tally}");
    assert_eq!(tally.never_reached(), Vec::<String>::new());
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        assert_eq!(run(seed, true).trace, run(seed, true).trace);
    }
    assert_ne!(run(1, true).trace, run(2, true).trace);
}
