//! The simulators that sell from a catalogue of their own, and renew by themselves.

use std::collections::BTreeMap;

use paylatch_sandbox::purchases::{Buy, Held, Source};

use crate::dev::sandbox::Sandbox;

pub(super) type Sources = BTreeMap<&'static str, Box<dyn AnySource>>;

/// The part of [`Source`] that can be called without knowing which it is.
pub(super) trait AnySource: Send + Sync {
    fn do_what_is_due(&self);
    fn next_due_ms(&self) -> Option<i64>;
    fn sell(&self, buy: Buy) -> Result<Held, &'static str>;
}

impl<S: Source> AnySource for S {
    fn do_what_is_due(&self) {
        self.catch_up();
    }

    fn next_due_ms(&self) -> Option<i64> {
        self.purchases().next_due_ms()
    }

    fn sell(&self, buy: Buy) -> Result<Held, &'static str> {
        self.buy(buy)
    }
}

pub(super) fn of(sandbox: &Sandbox) -> Sources {
    Sources::from([
        ("clink", Box::new(sandbox.clink.clone()) as _),
        ("apple", Box::new(sandbox.stores.apple.clone()) as _),
        ("google_play", Box::new(sandbox.stores.google_play.clone()) as _),
    ])
}
