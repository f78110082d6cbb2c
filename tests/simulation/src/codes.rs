//! A promotion with a small limit, and redemption codes, which buyers compete for.

use paylatch_auditor::Finding;
use paylatch_domain::{
    Versioned,
    model::*,
    rules::checkout::{pricing::Basket, redemption::Redemption},
};

use crate::{
    calls::Call,
    world::{MINUTE, Step, World, id},
};

pub const PROMOTION: &str = "SAVE";
const CODES: [&str; 2] = ["FIRST", "SECOND"];

impl World {
    pub fn offer_codes(&mut self) {
        let max_uses = self.rng.usize(1..=2);
        let reduction = Reduction::Share(if self.chance(20) { WHOLE_PRICE } else { 1000 });
        let promotion = Promotion::new(id(PROMOTION), reduction);
        self.preload(Promotion { max_uses: (max_uses as u64).try_into().ok(), ..promotion });
        self.auditor.promotion_limited(PROMOTION, max_uses);
        self.add_buyer();

        self.preload_codes(id("pro"), &CODES);
        (0..self.rng.u8(..5)).for_each(|_| self.redeem());
    }

    pub fn preload_codes(&mut self, sku: Sku, codes: &[&str]) {
        let batch_no: BatchNo = id("batch");
        let (count, created_at) = (codes.len() as u32, self.now);
        self.preload(CodeBatch {
            no: batch_no.clone(),
            sku,
            count,
            system: None,
            expires_at: None,
            note: None,
            created_at,
            revoked_at: None,
        });
        for code in codes {
            self.preload(RedemptionCode {
                hash: SecretCode::typed(code).hash(),
                batch_no: batch_no.clone(),
                spent: None,
            });
        }
    }

    pub fn preload(&mut self, item: impl Into<Item>) {
        let item = item.into();
        self.table.insert(item.key(), Versioned { version: 1, item });
    }

    /// The order's reference is the code, which is how the auditor learns it.
    fn redeem(&mut self) {
        let code = CODES[self.rng.usize(..CODES.len())];
        let serial = self.serial();
        let redemption = Redemption {
            code: SecretCode::typed(code),
            order_no: self.policy.order_prefix.order_no(serial.into()),
            system: id("shop"),
            customer_id: format!("customer {}", self.rng.u8(..2)),
            customer_email: None,
            biz_ref: Some(code.to_owned()),
            metadata: None,
        };
        self.within(MINUTE / 60, Step::Invoke(Call::Redeem(Caller::plain(FencingToken(serial)), redemption).into()));
    }

    /// If there is a promotion, the order names it, or lets its buyer type it.
    pub fn draw_basket(&mut self) -> Basket {
        match self.rng.u8(..4) {
            _ if self.stored::<Promotion>(&id(PROMOTION)).is_none() => Basket::default(),
            0 => Basket { takes_code: true, ..Basket::default() },
            _ => Basket { promotion_code: Some(id(PROMOTION)), ..Basket::default() },
        }
    }

    pub fn check_uses(&self) -> Finding {
        let counters = Counter::of_promotion(&id(PROMOTION));
        let counted: u64 = counters.iter().filter_map(|key| self.stored::<Counter>(key)).map(|one| one.uses).sum();
        let holders = self
            .all::<Order>()
            .filter(|order| order.discount.as_ref().is_some_and(|one| one.is_held && one.code.as_str() == PROMOTION))
            .count();
        (counted == holders as u64)
            .then_some(())
            .ok_or_else(|| format!("{counted} uses, and {holders} orders hold one"))
    }
}
