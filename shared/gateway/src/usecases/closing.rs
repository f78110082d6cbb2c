//! The report with which a month is closed: the ledger's totals, each channel's balance, and the days in doubt.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use futures::{future::try_join_all, try_join};
use paylatch_domain::{
    model::*,
    rules::reconciliation::closing::{self, PeriodTotals, Unreconciled},
};
use paylatch_store::LEDGER;

use crate::{Error, Gateway};

/// No further page of the ledger is read after this, so that the request ends within API Gateway's 30 seconds.
const ADD_UP_FOR: Duration = Duration::from_secs(20);

#[derive(Debug, Clone)]
pub struct ReportPeriod {
    /// Both days are included.
    pub first: Day,
    pub last: Day,
    /// The same days, in the report's time zone.
    pub times: Range<Timestamp>,
    /// The ledger is read as it was at this time.
    pub as_of: Timestamp,
}

/// How far one account's days can be trusted.
pub struct AccountDays {
    pub account: AccountId,
    /// False if its channel gives nothing to check against.
    pub is_checked: bool,
    /// Of the channel's own days that overlap the period, and have begun.
    pub unreconciled: Vec<(Day, Unreconciled)>,
    /// Over the channel's own days that have the period's dates.
    pub balance: Option<Balance>,
}

impl Gateway {
    /// Adds up the period from `cursor` on, for as long as there is time. It gives a cursor if more is left.
    pub async fn add_up(
        &self,
        period: &ReportPeriod,
        cursor: Option<&str>,
    ) -> Result<(PeriodTotals, Option<String>), Error> {
        let started = Instant::now();
        let mut totals = PeriodTotals::default();
        let mut page = self.table.walk(LEDGER, &period.times, cursor).await?;
        loop {
            let next = async {
                let cursor = page.next_cursor.as_deref().filter(|_| started.elapsed() < ADD_UP_FOR);
                let Some(cursor) = cursor else { return Ok(None) };
                Ok(Some(self.table.walk(LEDGER, &period.times, Some(cursor)).await?))
            };
            match try_join!(next, self.add_entries(&mut totals, &page.items, period))? {
                (Some(next), ()) => page = next,
                (None, ()) => return Ok((totals, page.next_cursor)),
            }
        }
    }

    async fn add_entries(&self, totals: &mut PeriodTotals, items: &[Item], period: &ReportPeriod) -> Result<(), Error> {
        let rows = self.stated_rows(items, period.as_of).await?;
        let basket_key = |entry: &Entry| entry.order_no.as_ref().filter(|_| entry.is_of_basket).map(Order::key_of);
        let keys: Vec<_> = rows.iter().filter_map(|(entry, _)| basket_key(entry)).collect();
        let baskets = self.table.snapshot(&keys).await?;
        for (entry, stated) in &rows {
            let basket = basket_key(entry).and_then(|key| Order::within(&baskets.get(&key)?.as_ref()?.item));
            totals.add(entry, basket, period.times.end);
            if let Some(stated) = stated {
                totals.add_fee(entry, stated, period.as_of, period.times.end);
            }
        }
        Ok(())
    }

    pub async fn days_of_accounts(&self, period: &ReportPeriod) -> Result<Vec<AccountDays>, Error> {
        try_join_all(self.config.policy.accounts.iter().map(|account| self.days_of(account, period))).await
    }

    async fn days_of(&self, account: &Account, period: &ReportPeriod) -> Result<AccountDays, Error> {
        let id = &account.source.account;
        let statements = self.config.channel(&account.source).ok().and_then(|channel| channel.statements());
        let gives_balance = statements.is_some_and(|statements| statements.gives_balance());
        let day_of = |time| Day::of(time, account.utc_offset_hours);
        let last = day_of((period.times.end - Duration::from_millis(1)).min(self.now()));
        let days = std::iter::successors(Some(day_of(period.times.start)), |day| Some(day.plus(1)));
        let days: Vec<_> = days.take_while(|day| *day <= last && account.books.is_some()).collect();
        let checks = self.reconciliations_of(id, &days).await?;
        let mut unreconciled = Vec::new();
        let mut balance = Balance::default();
        for day in days {
            let check = checks.iter().map(|(check, _)| check).find(|check| check.day == day);
            let mut resolved = 0;
            if let Some(check) = check {
                resolved = self.resolved_findings(check).await?;
                let is_counted = check.phase == Phase::Done && (period.first..=period.last).contains(&day);
                check.balance.iter().filter(|_| is_counted).for_each(|of_day| balance.merge(of_day));
            }
            unreconciled.extend(closing::doubt_about(check, resolved, gives_balance).map(|why| (day, why)));
        }
        let is_checked = account.books.is_some();
        Ok(AccountDays { account: id.clone(), is_checked, unreconciled, balance: gives_balance.then_some(balance) })
    }
}
