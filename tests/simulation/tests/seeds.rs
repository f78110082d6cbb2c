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

/// They reach what about one seed in 100,000 does: transfers that add up for a subscription whose place is taken, and a
/// payment that is accepted after its card has been released.
#[test]
fn rare_seeds_keep_their_promises() {
    for seed in [580_819, 644_759, 68_409, 168_559, 263_269, 313_059, 457_819, 671_209, 808_759] {
        assert_eq!(run(seed, false).finding, Ok(()), "{seed}");
    }
}
