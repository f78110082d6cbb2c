//! The ledger must sum to what the channel holds.

use std::collections::BTreeMap;

use crate::{Auditor, Charge, Dossier, Finding, require};

#[derive(Debug, Clone)]
pub struct LedgerRow {
    pub order_no: String,
    pub kind: String,
    /// Negative going out.
    pub minor: i64,
    pub currency: String,
}

/// By currency, with no zeros.
type Sums<'a> = BTreeMap<&'a str, i64>;

fn sums<'a>(amounts: impl Iterator<Item = (&'a str, i64)>) -> Sums<'a> {
    let mut sums = Sums::new();
    amounts.for_each(|(currency, minor)| *sums.entry(currency).or_default() += minor);
    sums.retain(|_, sum| *sum != 0);
    sums
}

fn net(charge: &Charge) -> (&str, i64) {
    (&charge.currency, charge.minor.cast_signed() - charge.refunded_minor.cast_signed())
}

impl Dossier {
    fn held_at_channel(&self) -> Sums<'_> {
        let charges = || self.taken.iter().map(|(charge, _)| charge);
        let lost = self.lost.values().filter_map(|(attempt, minor)| {
            Some((charges().find(|charge| charge.attempt == *attempt)?.currency.as_str(), -minor.cast_signed()))
        });
        sums(charges().map(net).chain(lost))
    }
}

impl Auditor {
    pub fn channel_lost_dispute(&mut self, order_no: &str, attempt: &str, dispute: &str, minor: u64) {
        self.dossier(order_no).lost.insert(dispute.to_owned(), (attempt.to_owned(), minor));
    }

    /// Once at rest. Where the channel lies, some money is with a person and not in the books, so the ledger is held
    /// only to the orders' own charges, which [`Self::order_stored`] has held to the channel's.
    pub fn ledger_at_rest(&self, ledger: &[LedgerRow]) -> Finding {
        let stray = ledger.iter().find(|row| !self.orders.contains_key(&row.order_no));
        require!(stray.is_none(), "the ledger has {stray:?}, of no order");
        for (no, dossier) in &self.orders {
            let rows = || ledger.iter().filter(|row| row.order_no == *no);
            let sum = |with_disputes: bool| {
                let counted = rows().filter(|row| with_disputes || row.kind != "dispute_lost");
                sums(counted.map(|row| (row.currency.as_str(), row.minor)))
            };
            let (recorded, held) = (sums(dossier.view.charges.iter().map(net)), dossier.held_at_channel());
            require!(sum(false) == recorded, "the ledger has {:?} for {no}, which records {recorded:?}", sum(false));
            require!(
                self.rough || sum(true) == held,
                "the ledger has {:?} for {no}, and the channel {held:?}",
                sum(true)
            );
            let payments = rows().filter(|row| row.kind == "payment").count();
            require!(payments == dossier.view.payment.iter().count(), "the ledger has {payments} payments for {no}");
        }
        Ok(())
    }
}
