//! What every use case works with.

use std::sync::Arc;

use paylatch_channels::transport::http::Http;
use paylatch_domain::model::{Operator, Timestamp};
use paylatch_store::{Queue, Table};

use super::{clock::Clock, product_cache::ProductCache, round_robin::RoundRobin, suspects::Suspects};
use crate::config::Config;

/// One configuration, with the table, the queue and the clock. Each use case is a method of it. It is cheap to clone.
#[derive(Clone)]
pub struct Gateway {
    pub config: Arc<Config>,
    pub(crate) table: Table,
    pub(crate) queue: Queue,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) http: Arc<Http>,
    pub(crate) round_robin: Arc<RoundRobin>,
    pub(crate) suspects: Arc<Suspects>,
    pub(crate) products: Arc<ProductCache>,
    /// In whose name it acts, and why.
    pub(crate) operator: Option<Arc<Operator>>,
    pub(crate) note: Option<Arc<str>>,
}

impl Gateway {
    pub(super) fn new(
        config: Config,
        table: Table,
        queue: Queue,
        clock: Arc<dyn Clock>,
        roots: Option<Arc<[u8]>>,
    ) -> Self {
        let http = Http::new(config.policy.timing.http_timeout).trusting_bundle(roots);
        let http = http.with_clock(clock.of_channels());
        Self {
            config: Arc::new(config),
            table,
            queue,
            clock,
            http: Arc::new(http),
            round_robin: Arc::new(RoundRobin::new()),
            suspects: Arc::default(),
            products: Arc::default(),
            operator: None,
            note: None,
        }
    }

    /// The time on the gateway's own clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }
}
