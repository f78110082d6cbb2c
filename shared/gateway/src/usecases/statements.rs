//! Getting a day's statement from a channel into the table.

use futures::future::try_join_all;
use paylatch_channels::statements::{
    fetching::{Part, Unfetched},
    sheet::SheetError,
};
use paylatch_domain::{
    Draft,
    model::*,
    rules::reconciliation::run::{self, Uploaded},
};
use paylatch_store::{LEDGER, StatusIndex};

use crate::{Error, Gateway};

const ROWS_PER_COMMIT: usize = 20 * BATCH_ROWS;
/// How many orders are asked about at once, for a channel that has no statement.
const ORDERS_PER_PART: usize = 10;
/// Such a channel is asked again about a payment this many days after it, in case it has been refunded since.
const ASK_AGAIN_AFTER_DAYS: [i64; 6] = [1, 3, 7, 14, 30, 60];
/// How many ledger entries are read at once for that. They include other accounts'.
const ENTRIES_PER_PART: usize = 20;

struct StoredPart {
    rows: Uploaded,
    balance: Option<Balance>,
    next: Option<String>,
}

impl Gateway {
    pub(crate) async fn fetch_part(&self, check: &Reconciliation, place: Option<&str>) -> Result<(), Failure> {
        match self.store_part(check, place).await {
            Ok(StoredPart { rows, balance, next }) => {
                let rule = |draft: &mut Draft<'_>| {
                    run::fetched_with_balance(draft, check, rows, balance.as_ref(), next.as_deref())
                };
                Ok(self.transact(rule).await?)
            }
            Err(Unfetched::Refused(SheetError(cause))) => Ok(self.refuse(check, &cause).await?),
            Err(Unfetched::Absent) => Ok(self.transact(|draft| run::note_no_statement(draft, check)).await?),
            Err(Unfetched::Failed(failure)) => Err(failure),
        }
    }

    async fn store_part(&self, check: &Reconciliation, place: Option<&str>) -> Result<StoredPart, Unfetched> {
        let Part { mut rows, next, balance } = match self.config.channel(&check.source)?.statements() {
            Some(statements) => statements.fetch(&self.http, check.day, place).await?,
            None => self.list_orders(check, place).await?,
        };
        let mut stored = Uploaded { batches: 0, rows: 0 };
        while check.tally.rows + stored.rows <= MAX_STATEMENT_ROWS {
            let some: Vec<_> =
                rows.by_ref().take(ROWS_PER_COMMIT).collect::<Result<_, _>>().map_err(Unfetched::Refused)?;
            if some.is_empty() {
                return Ok(StoredPart { rows: stored, balance, next });
            }
            self.store_rows(check.run, check.batches + stored.batches, &some).await?;
            stored = Uploaded {
                batches: stored.batches + some.len().div_ceil(BATCH_ROWS) as u32,
                rows: stored.rows + some.len(),
            };
        }
        Err(Unfetched::Refused(SheetError(format!("has over {MAX_STATEMENT_ROWS} rows"))))
    }

    /// Builds a statement for a channel that has none. It lists the successful attempts of each order created that day,
    /// and then of each older order that was paid that day, and last the earlier payments that have been refunded. `place`
    /// names one of those lists, and the cursor in it.
    async fn list_orders(&self, check: &Reconciliation, place: Option<&str>) -> Result<Part, Failure> {
        let times = check.times(&self.config.policy);
        let (list, cursor) = place.and_then(|place| place.split_once(' ')).unwrap_or(("orders", ""));
        if let Ok(days_ago) = list.parse() {
            return self.list_refunded(check, days_ago, cursor).await;
        }
        let indexes: Vec<_> = match list {
            "orders" => StatusIndex::statuses(Kind::Order)
                .iter()
                .map(|status| StatusIndex { kind: Kind::Order, status })
                .collect(),
            _ => vec![LEDGER],
        };
        let page =
            self.table.list_between(&indexes, &times, Some(cursor), ORDERS_PER_PART).await.map_err(Error::from)?;
        let entries = page
            .items
            .iter()
            .filter_map(Entry::within)
            .filter(|entry| entry.source == check.source && entry.kind.is_money_in());
        let paid: Vec<_> = entries.filter_map(|entry| entry.order_no.as_ref().map(Order::key_of)).collect();
        let paid = self.table.get_many(&paid).await.map_err(Error::from)?;
        let older = paid.iter().filter_map(Order::within).filter(|order| !times.contains(&order.created_at));
        let orders: Vec<_> = page.items.iter().filter_map(Order::within).chain(older).collect();

        let queries = self.queries(&check.source)?;
        let sessions = orders.into_iter().flat_map(|order| order.sessions.iter().map(move |session| (order, session)));
        let (mirrored, ours): (Vec<_>, Vec<_>) = sessions
            .filter(|(_, session)| session.source == check.source)
            .partition(|(_, session)| session.purpose == Purpose::Mirrored);
        let handles: Vec<_> = ours.iter().filter_map(|(order, session)| order.handle(session.no)).collect();
        let mut answers = try_join_all(handles.iter().map(|session| queries.attempts(&self.http, session))).await?;
        // A renewal has no checkout of its own, and the first checkout's list may hold every renewal.
        let charges: Vec<_> = mirrored.iter().flat_map(|(_, session)| &session.attempts).collect();
        let lookups: Vec<_> = charges.iter().map(|charge| queries.attempt(&self.http, &charge.reference)).collect();
        answers.push(try_join_all(lookups).await?.into_iter().flatten().collect());
        let next = match page.next_cursor {
            Some(cursor) => format!("{list} {cursor}"),
            None if list == "orders" => "ledger ".to_owned(),
            None => format!("{} ", ASK_AGAIN_AFTER_DAYS[0]),
        };
        Ok(Part::of(answers.into_iter().flatten().filter_map(movement).collect(), Some(next)))
    }

    /// Asks again about the payments of an earlier day, and lists those that the channel shows as refunded.
    async fn list_refunded(&self, check: &Reconciliation, days_ago: i64, cursor: &str) -> Result<Part, Failure> {
        let day = check.times(&self.config.policy);
        let back = DAY * days_ago as u32;
        let page = self.ledger(&(day.start - back..day.end - back), Some(cursor), ENTRIES_PER_PART).await?;
        let entries = page.items.iter().filter_map(Entry::within);
        let payments = entries.filter(|entry| entry.source == check.source && entry.kind.is_money_in());
        let attempts: Vec<AttemptRef> = payments.filter_map(|entry| entry.provider_ref.parse().ok()).collect();
        let queries = self.queries(&check.source)?;
        let answers = try_join_all(attempts.iter().map(|attempt| queries.attempt(&self.http, attempt))).await?;
        let refunded = answers.into_iter().flatten().filter(|answer| answer.refunded > Refunded::Nothing);
        let next = match page.next_cursor {
            Some(cursor) => Some(format!("{days_ago} {cursor}")),
            None => ASK_AGAIN_AFTER_DAYS.iter().find(|days| **days > days_ago).map(|days| format!("{days} ")),
        };
        Ok(Part::of(refunded.filter_map(movement).collect(), next))
    }
}

/// `None` unless the attempt has taken money.
fn movement(answer: AttemptAnswer) -> Option<Movement> {
    let amount = Some(answer.status?.success()?.collected).filter(|amount| amount.minor() > 0)?;
    let what = MovementKind::Payment {
        attempt: answer.attempt,
        order_no: answer.origin.order_no,
        refunded: Some(answer.refunded),
        settled: true,
    };
    Some(Movement { what, amount, fee: None })
}
