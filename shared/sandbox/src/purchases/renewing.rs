//! What a source does by itself as time passes: it renews, tries again, gives up, and refunds what was not acknowledged.

use super::books::{DAY_MS, Ending, Habits, News, Purchase, Stage};

impl Purchase {
    fn acknowledge_by_ms(&self, habits: Habits) -> Option<i64> {
        let days = habits.acknowledge_days.filter(|_| self.is_live() && !self.is_acknowledged)?;
        Some(self.payments.first()?.at_ms + days * DAY_MS)
    }

    /// Until when the buyer keeps access while a renewal is failing.
    pub(crate) fn grace_ends_ms(&self, habits: Habits) -> Option<i64> {
        let is_in_grace = matches!(self.stage, Stage::Retrying(failures) if failures <= habits.grace_days);
        self.paid_through_ms().filter(|_| is_in_grace).map(|end| end + habits.grace_days * DAY_MS)
    }

    pub(super) fn next_due_ms(&self, habits: Habits) -> Option<i64> {
        let renewal = match self.stage {
            Stage::Active => self.paid_through_ms(),
            Stage::Retrying(failures) => self.paid_through_ms().map(|end| end + failures * DAY_MS),
            Stage::Pending | Stage::Ended(..) => None,
        };
        renewal.into_iter().chain(self.acknowledge_by_ms(habits)).min()
    }

    /// Does what falls due at this time.
    pub(super) fn step(&mut self, at_ms: i64, habits: Habits, is_declined: bool) -> Option<News> {
        if self.acknowledge_by_ms(habits) == Some(at_ms) {
            self.refund(0, self.payments[0].amount, true, at_ms);
            return Some(News::Refunded(0));
        }
        let failures = if let Stage::Retrying(failures) = self.stage { failures } else { 0 };
        if self.canceled_at_ms.is_some() || (is_declined && failures >= habits.retry_days) {
            let why = if self.canceled_at_ms.is_some() { Ending::Canceled } else { Ending::Unpaid };
            self.stage = Stage::Ended(why, at_ms);
            return Some(News::Ended);
        }
        if is_declined {
            self.stage = Stage::Retrying(failures + 1);
            return (failures == 0)
                .then_some(News::Declined)
                .or((failures == habits.grace_days).then_some(News::GraceEnded));
        }
        // Days without access are not charged for.
        let has_lapsed = failures > habits.grace_days;
        if has_lapsed || self.payments.last().is_some_and(|last| last.product_id != self.item.id) {
            self.anchor = (if has_lapsed { at_ms } else { self.paid_through_ms()? }, 0);
        }
        self.renew(at_ms);
        Some(if failures == 0 { News::Renewed } else { News::Recovered })
    }
}
