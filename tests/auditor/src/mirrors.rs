//! Every charge that a store has made becomes exactly one order, and access is what the store says.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Finding, LedgerRow, require};

/// An amount, and how much of it has gone back.
type Amounts = (u64, u64);

/// It stands apart from [`crate::Auditor`], because here the source makes the charges and the gateway only follows.
#[derive(Default)]
pub struct MirrorAuditor {
    charged: BTreeMap<String, Amounts>,
    /// The charges whose buyer or product the gateway has no means to know.
    excused: BTreeSet<String>,
    booked: BTreeMap<String, (String, Amounts)>,
    /// The id under which each order's payment was announced.
    announced: BTreeMap<String, String>,
}

impl MirrorAuditor {
    /// Call it again whenever the charge's refunds change.
    pub fn source_charged(&mut self, charge: &str, amounts: Amounts) {
        self.charged.insert(charge.to_owned(), amounts);
    }

    pub fn excuse(&mut self, charge: &str) {
        self.excused.insert(charge.to_owned());
    }

    pub fn order_paid(&mut self, order_no: &str, charge: &str, amounts: Amounts) -> Finding {
        let (minor, _) =
            self.charged.get(charge).ok_or(format!("{order_no} is paid by {charge}, which was never made"))?;
        require!(amounts.0 == *minor, "{order_no} has {} for {charge}, which took {minor}", amounts.0);
        let before = self.booked.insert(charge.to_owned(), (order_no.to_owned(), amounts));
        require!(before.is_none_or(|(other, _)| other == order_no), "{charge} has become two orders");
        let charges = self.booked.values().filter(|(other, _)| other == order_no).count();
        require!(charges == 1, "{order_no} is paid by {charges} charges");
        Ok(())
    }

    pub fn payment_announced(&mut self, order_no: &str, event_id: &str) -> Finding {
        let first = self.announced.entry(order_no.to_owned()).or_insert(event_id.to_owned());
        require!(first == event_id, "{order_no} has two ids for payment.succeeded");
        Ok(())
    }

    /// Call it once the gateway has had time to hear of the purchase's last change.
    pub fn compare_access(&self, purchase: &str, source_gives: bool, gateway_gives: usize) -> Finding {
        require!(
            gateway_gives == usize::from(source_gives),
            "{gateway_gives} subscriptions give access for {purchase}, and the source says {source_gives}"
        );
        Ok(())
    }

    pub fn at_rest(&self, ledger: &[LedgerRow]) -> Finding {
        let mut total = 0;
        for (charge, amounts @ (minor, refunded)) in &self.charged {
            let Some((order_no, booked)) = self.booked.get(charge) else {
                require!(self.excused.contains(charge), "{charge} has no order");
                continue;
            };
            require!(booked == amounts, "{order_no} has {booked:?}, and the source {amounts:?}");
            require!(
                *refunded > 0 || self.announced.contains_key(order_no),
                "the payment of {order_no} was never announced"
            );
            let held = minor.cast_signed() - refunded.cast_signed();
            let entered: i64 = ledger.iter().filter(|row| row.order_no == *order_no).map(|row| row.minor).sum();
            require!(entered == held, "the ledger has {entered} for {order_no}, and the source {held}");
            total += held;
        }
        require!(ledger.iter().map(|row| row.minor).sum::<i64>() == total, "the ledger has rows of no charge");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_broken_promise_is_found() {
        let row = |order_no: &str| LedgerRow {
            order_no: order_no.into(),
            kind: "payment".into(),
            minor: 5,
            currency: "USD".into(),
        };
        let mut auditor = MirrorAuditor::default();
        auditor.source_charged("t1", (5, 0));
        assert!(auditor.at_rest(&[]).unwrap_err().contains("has no order"));
        assert!(auditor.order_paid("o1", "t2", (5, 0)).unwrap_err().contains("never made"));
        assert!(auditor.order_paid("o1", "t1", (4, 0)).unwrap_err().contains("which took 5"));
        auditor.order_paid("o1", "t1", (5, 0)).unwrap();
        assert!(auditor.at_rest(&[row("o1")]).unwrap_err().contains("never announced"));
        auditor.payment_announced("o1", "e1").unwrap();
        assert!(auditor.payment_announced("o1", "e2").is_err());
        auditor.at_rest(&[row("o1")]).unwrap();
        assert!(auditor.at_rest(&[]).is_err() && auditor.at_rest(&[row("o1"), row("o2")]).is_err());
        auditor.source_charged("t1", (5, 2));
        assert!(auditor.at_rest(&[row("o1")]).unwrap_err().contains("and the source (5, 2)"));
        assert!(auditor.order_paid("o2", "t1", (5, 0)).unwrap_err().contains("two orders"));
        assert!(auditor.compare_access("p", true, 2).is_err() && auditor.compare_access("p", false, 1).is_err());
    }
}
