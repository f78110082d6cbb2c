//! What an order uses if its buyer walks away. Its tasks run in this process, on a clock that jumps to the next of them.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use anyhow::{Context, ensure};
use paylatch::dev::local::NAME;
use paylatch_domain::model::*;
use paylatch_gateway::{
    Deployment, Message,
    config::{Config, Document},
    runtime::clock::{self, Clock},
};
use paylatch_store::Table;

use crate::{
    runtime::Function,
    stack::{Placed, Stack, settle},
};

const MAX_RUNS: usize = 100;

struct JumpingClock(AtomicI64);

impl Clock for JumpingClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.load(Ordering::Relaxed))
    }
}

/// Runs the order's tasks under the default timing until none is left. Gives how many runs that took.
pub async fn follow(stack: &Stack, intake: &Function, placed: &Placed) -> anyhow::Result<usize> {
    let mut config = Config::new(&Document::from_toml(&stack.sandbox.config, Path::new(""))?)?;
    config.policy.timing = Timing::default();
    let clock = Arc::new(JumpingClock(clock::now().0.into()));
    let metered = Table::new(&paylatch_store::loopback(&stack.dynamodb), NAME);
    let gateway =
        Deployment::fixed_with_clock(config, metered, stack.storage.queue.clone(), clock.clone()).gateway().await?;

    let table = &stack.storage.table;
    let order = async || table.record::<Order>(&placed.no).await?.context("no order");
    let mut session_ends_at = order().await?.handle(SessionNo(1)).map(|session| session.expires_at);
    for runs in 0..MAX_RUNS {
        let file = table.file_of(&placed.no, MAX_RUNS).await?.items;
        let Some((due_at, task)) =
            file.iter().filter_map(Task::within).filter_map(|task| Some((task.due_at()?, task.work.key()))).min()
        else {
            ensure!(order().await?.status() == OrderStatus::Expired, "an abandoned order has not expired");
            return Ok(runs);
        };
        if session_ends_at.take_if(|end| *end <= due_at).is_some() {
            let expired = stack.sandbox.clink.books().expire(&placed.session).context("no session")?;
            settle(intake, &stack.callback(&expired)?).await?;
        }
        clock.0.fetch_max(due_at.0, Ordering::Relaxed);
        gateway.run_task(&Message { task, hops: 1 }).await?;
    }
    anyhow::bail!("an abandoned order's tasks never end")
}
