//! The figures for the console's front page. They come from the indexes, and only the few items that are shown are
//! read.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use futures::{future::try_join_all, try_join};
use paylatch_domain::model::*;
use paylatch_store::{Figure, StatusIndex};

use crate::{Error, Gateway};

pub const OVERVIEW_DAYS: u32 = 14;
/// How much one page view reads of the ledger, of each order status, and of each list that needs a person.
const MAX_FIGURES: usize = 50_000;
const MAX_ORDERS: usize = 20_000;
const MAX_COUNTED: usize = 1000;
const SHOWN: usize = 5;
const MAX_SUBSCRIPTIONS: usize = 50_000;
pub const CHURN_DAYS: u32 = 30;

pub struct Overview {
    /// The midnight, in the config's time zone, at which the first day starts.
    pub first_day: Timestamp,
    pub figures: Vec<Figure>,
    /// False if the later days are missing from `figures`.
    pub figures_are_whole: bool,
    /// How many orders were paid, of those that were created in these days and have ended. On a busy gateway it covers
    /// only the last day or hour.
    pub success: Option<Rate>,
    pub open_cases: Backlog,
    pub failed_tasks: Backlog,
    pub waiting_events: Backlog,
    pub oldest_tasks: Vec<Item>,
    pub subscriptions: Subscriptions,
    /// By their deadlines.
    pub open_disputes: Vec<(Order, Dispute)>,
}

pub struct Subscriptions {
    pub active: usize,
    pub past_due: usize,
    /// What those two bring in an average month, in minor units of each currency.
    pub monthly_revenue: Vec<(Currency, u64)>,
    /// How many paying subscriptions ended in the last [`CHURN_DAYS`], and how many there were with those that go on.
    pub churned: usize,
    pub paying: usize,
    /// False if there are more than were counted.
    pub is_whole: bool,
}

pub struct Rate {
    pub paid: usize,
    pub ended: usize,
    pub span: Duration,
}

pub struct Backlog {
    pub count: usize,
    /// False if there are more than were counted.
    pub is_whole: bool,
    pub oldest: Vec<Item>,
}

impl Gateway {
    pub async fn overview(&self) -> Result<Overview, Error> {
        let now = self.now();
        let today = self.config.time_zone.day_of(now);
        let days = self.config.time_zone.times(today.plus(1 - i64::from(OVERVIEW_DAYS)), today);
        let figures = async { Ok::<_, Error>(self.table.figures(&days, MAX_FIGURES).await?) };
        let (
            (figures, figures_are_whole),
            success,
            open_cases,
            failed_tasks,
            waiting_events,
            oldest_tasks,
            subscriptions,
            mut open_disputes,
        ) = try_join!(
            figures,
            self.success_rate(now),
            self.backlog(Kind::Case, "open"),
            self.backlog(Kind::Task, "failed"),
            self.backlog(Kind::Event, "pending"),
            self.oldest_tasks(),
            self.subscription_figures(now),
            Box::pin(self.disputes()),
        )?;
        open_disputes.retain(|(_, dispute)| dispute.outcome.is_none());
        Ok(Overview {
            first_day: days.start,
            figures,
            figures_are_whole,
            success,
            open_cases,
            failed_tasks,
            waiting_events,
            oldest_tasks,
            subscriptions,
            open_disputes,
        })
    }

    async fn success_rate(&self, now: Timestamp) -> Result<Option<Rate>, Error> {
        for span in [OVERVIEW_DAYS * DAY, DAY, DAY / 24] {
            let times = now - span..now + DAY;
            let statuses = ["paid", "partially_refunded", "refunded", "expired", "canceled"];
            let counts = try_join_all(
                statuses.map(|status| self.table.count(StatusIndex { kind: Kind::Order, status }, &times, MAX_ORDERS)),
            )
            .await?;
            if counts.iter().all(|(_, whole)| *whole) {
                let sum = |counts: &[(usize, bool)]| counts.iter().map(|(count, _)| count).sum();
                return Ok(
                    Some(Rate { paid: sum(&counts[..3]), ended: sum(&counts), span }).filter(|rate| rate.ended > 0)
                );
            }
        }
        Ok(None)
    }

    async fn subscription_figures(&self, now: Timestamp) -> Result<Subscriptions, Error> {
        let (always, lately) = (always(), now - CHURN_DAYS * DAY..now + DAY);
        let ((active, all_active), (past_due, all_past_due), (ended, all_ended)) = try_join!(
            self.table.revenues(SubscriptionStatus::Active, &always, MAX_SUBSCRIPTIONS),
            self.table.revenues(SubscriptionStatus::PastDue, &always, MAX_SUBSCRIPTIONS),
            self.table.revenues(SubscriptionStatus::Ended, &lately, MAX_SUBSCRIPTIONS),
        )?;
        let pays = |revenue: &&Money| revenue.minor() > 0;
        let going_on: Vec<_> = active.iter().chain(&past_due).filter(pays).collect();
        let mut totals = BTreeMap::new();
        for revenue in &going_on {
            totals.entry(revenue.currency().code()).or_insert((revenue.currency(), 0)).1 += revenue.minor();
        }
        let churned = ended.iter().filter(pays).count();
        Ok(Subscriptions {
            active: active.len(),
            past_due: past_due.len(),
            monthly_revenue: totals.into_values().collect(),
            churned,
            paying: churned + going_on.len(),
            is_whole: all_active && all_past_due && all_ended,
        })
    }

    async fn backlog(&self, kind: Kind, status: &'static str) -> Result<Backlog, Error> {
        let indexes = [StatusIndex { kind, status }];
        let always = always();
        let ((count, is_whole), oldest) = try_join!(
            self.table.count(indexes[0], &always, MAX_COUNTED),
            self.table.list_between(&indexes, &always, None, SHOWN)
        )?;
        Ok(Backlog { count, is_whole, oldest: oldest.items })
    }

    /// The oldest pending tasks, without those that never finish.
    async fn oldest_tasks(&self) -> Result<Vec<Item>, Error> {
        let limit = SHOWN + 2 * self.config.policy.accounts.len();
        let page = self
            .table
            .list_between(&[StatusIndex { kind: Kind::Task, status: "pending" }], &always(), None, limit)
            .await?;
        let ends = |item: &Item| Task::within(item).is_some_and(|task| !task.work.kind().never_finishes());
        Ok(page.items.into_iter().filter(ends).take(SHOWN).collect())
    }
}

pub fn always() -> Range<Timestamp> {
    Timestamp(0)..Timestamp(jiff::Timestamp::MAX.as_millisecond())
}
