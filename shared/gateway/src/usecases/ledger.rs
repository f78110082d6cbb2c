//! Reading the ledger, as it is or as it was.

use std::ops::Range;

use futures::try_join;
use paylatch_domain::model::*;
use paylatch_store::{LEDGER, Page};

use super::overview::always;
use crate::{Error, Gateway};

impl Gateway {
    /// A page of the ledger, oldest first.
    pub async fn ledger(&self, times: &Range<Timestamp>, cursor: Option<&str>, limit: usize) -> Result<Page, Error> {
        Ok(self.table.list_between(&[LEDGER], times, cursor, limit).await?)
    }

    /// The entries, with what the first release did not store in them taken from their orders.
    async fn completed(&self, entries: &[&Entry]) -> Result<Vec<Entry>, Error> {
        let older = entries.iter().filter(|entry| entry.sku.is_none());
        let keys: Vec<_> = older.filter_map(|entry| entry.order_no.as_ref().map(Order::key_of)).collect();
        let orders = self.table.snapshot(&keys).await?;
        let complete = |mut entry: Entry| {
            let stored = entry.order_no.as_ref().and_then(|no| orders.get(&Order::key_of(no))?.as_ref());
            if let Some(order) = stored.and_then(|stored| Order::within(&stored.item)) {
                entry.system = order.purchase.system.clone();
                entry.sku = Some(order.purchase.sku.clone());
            }
            entry
        };
        Ok(entries.iter().copied().cloned().map(complete).collect())
    }

    /// The fees that statements have given for these entries.
    pub async fn fees(&self, entries: &[&Entry]) -> Result<Vec<Option<Fee>>, Error> {
        Ok(self.statement_matches(entries).await?.into_iter().map(|stated| stated?.fee).collect())
    }

    async fn statement_matches(&self, entries: &[&Entry]) -> Result<Vec<Option<StatementMatch>>, Error> {
        let keys: Vec<_> = entries.iter().map(|entry| StatementMatch::key_of(&entry.key)).collect();
        let stated = self.table.snapshot(&keys).await?;
        Ok(keys.iter().map(|key| StatementMatch::within(&stated.get(key)?.as_ref()?.item).cloned()).collect())
    }

    /// The entries among these items, whole and with their fees. With `as_of`, they are as they were at that time.
    pub async fn ledger_rows(
        &self,
        items: &[Item],
        as_of: Option<Timestamp>,
    ) -> Result<Vec<(Entry, Option<Fee>)>, Error> {
        let time = as_of.unwrap_or(always().end);
        let rows = self.stated_rows(items, time).await?.into_iter();
        Ok(rows.map(|(entry, stated)| (entry, stated.and_then(|stated| stated.fee_as_of(time).cloned()))).collect())
    }

    /// The same entries, each with what statements have said of it.
    pub(super) async fn stated_rows(
        &self,
        items: &[Item],
        as_of: Timestamp,
    ) -> Result<Vec<(Entry, Option<StatementMatch>)>, Error> {
        let entries: Vec<_> = items.iter().filter_map(Entry::within).collect();
        let (stated, entries) = try_join!(self.statement_matches(&entries), self.completed(&entries))?;
        Ok(entries.into_iter().zip(stated).filter_map(|(entry, stated)| Some((entry.as_of(as_of)?, stated))).collect())
    }
}
