//! The rules, shown one behaviour at a time against a table in memory and a clock that the test moves.

mod attempts;
mod billing;
mod buyer;
mod checkout;
mod commits;
mod corrections;
mod deliveries;
mod disputes;
mod leads;
mod mirroring;
mod model;
mod operating;
mod operator;
mod outages;
mod outbox;
mod ownership;
mod payment;
mod polling;
mod queries;
mod reconciling;
mod refunding;
mod refunds;
mod resolving;
mod routing;
mod said;
mod selling;
mod sessions;
mod statements;
mod summaries;
mod values;
mod watching;
mod world;

mod prelude {
    pub use std::time::Duration;

    pub use paylatch_domain::{
        model::{TaskKind::*, *},
        rules::{
            checkout::{self, Started},
            intake,
            outbox::{self, Claimed},
        },
    };

    pub use crate::{said::*, world::*};
}
