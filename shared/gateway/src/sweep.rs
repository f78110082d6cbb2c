//! Ringing for whatever is overdue, which is what makes a lost message or a dead worker harmless.

use std::time::Duration;

use paylatch_domain::Ring;
use paylatch_store::StoreError;

use crate::{Deployment, clock};

/// The longest overdue go first, and the rest wait for the next sweep.
const MAX_RINGS: usize = 8000;

impl Deployment {
    /// How many tasks it rang for. It needs no configuration, so a bad one cannot stop it.
    pub async fn sweep(&self) -> Result<usize, StoreError> {
        let overdue = self.table.overdue(clock::now(), MAX_RINGS).await?;
        let rings: Vec<_> = overdue.into_iter().map(|task| Ring { task, delay: Duration::ZERO, hops: 1 }).collect();
        self.queue.ring(&rings).await?;
        if !rings.is_empty() {
            tracing::info!(rung = rings.len(), "swept");
        }
        Ok(rings.len())
    }
}
