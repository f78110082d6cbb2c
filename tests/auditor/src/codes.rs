//! No promotion passes its limit, except by a late payment, and no redemption code is spent twice.

use crate::{Auditor, Dossier, Finding, OrderView, require};

impl Auditor {
    pub fn promotion_limited(&mut self, code: &str, max_uses: usize) {
        self.promotion_limits.insert(code.to_owned(), max_uses);
    }

    /// The view has already been put in its dossier.
    pub(crate) fn check_codes(&self, view: &OrderView) -> Finding {
        let count = |is_alike: &dyn Fn(&Dossier) -> bool| self.orders.values().filter(|one| is_alike(one)).count();
        let has_code = view.promotion_code.is_some() || view.redeemed_code.is_some();
        require!(has_code || view.role.is_some() || !view.is_free, "{} was free with no code", view.order_no);
        if let Some((code, limit)) =
            view.promotion_code.as_ref().and_then(|code| self.promotion_limits.get_key_value(code))
        {
            let uses = count(&|other| other.view.promotion_code == view.promotion_code && !other.has_closed);
            require!(uses <= *limit, "{code} has {uses} uses that are not late, and a limit of {limit}");
        }
        if let Some(code) = &view.redeemed_code {
            require!(count(&|other| other.view.redeemed_code == view.redeemed_code) == 1, "{code} was spent twice");
        }
        Ok(())
    }
}
