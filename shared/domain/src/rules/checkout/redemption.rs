//! Making, revoking and redeeming codes. A code is spent in the commit that makes its paid order.

use super::creating;
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{counters, idempotency},
        payments::success,
    },
};

/// The most codes that one commit stores.
pub const CODES_PER_COMMIT: usize = 100;

/// Stores codes, which are worth nothing until [`open_batch`] has stored their batch. Storing them again is harmless.
pub fn store_codes(draft: &mut Draft<'_>, batch_no: &BatchNo, codes: &[SecretCode]) -> Result<(), Halt> {
    for code in codes {
        if draft.assume_absent::<RedemptionCode>(&code.hash()).is_none() {
            draft.put(RedemptionCode { hash: code.hash(), batch_no: batch_no.clone(), spent: None });
        }
    }
    Ok(())
}

/// Checks the batch, and writes nothing. If the request is a repeat, this gives the number of the first one's batch.
pub fn check_batch(draft: &mut Draft<'_>, caller: &Caller, batch: &CodeBatch) -> Result<Option<BatchNo>, Halt> {
    match idempotency::admit(&mut draft.clone(), caller)? {
        Some(RequestResult::CodeBatch(first)) => return Ok(Some(first)),
        Some(_) => return Err(Refusal::IdempotencyConflict.into()),
        None => {}
    }
    let product = draft
        .read_unchecked::<Product>(&batch.sku)?
        .filter(|product| product.active)
        .ok_or(Refusal::ProductNotFound)?;
    let problem = if product.prices.is_empty() {
        "sku: this product has an open price, so a code for it would have no worth"
    } else if batch.system.as_ref().is_some_and(|system| !draft.policy.systems.contains_key(system)) {
        "system: the config has none by this name"
    } else if !batch.is_redeemable(draft.now) {
        "expires_at: must be in the future"
    } else {
        return Ok(None);
    };
    Err(Refusal::BadOrder(problem.to_owned()).into())
}

/// Makes the batch's codes valid, and gives its number. A repeat of the request gives the first batch's instead.
pub fn open_batch(draft: &mut Draft<'_>, caller: &Caller, batch: &CodeBatch) -> Result<BatchNo, Halt> {
    if let Some(first) = check_batch(draft, caller, batch)? {
        return Ok(first);
    }
    idempotency::read_own(draft, caller)?;
    idempotency::remember(draft, caller, RequestResult::CodeBatch(batch.no.clone()), None);
    draft.put(batch.clone());
    Ok(batch.no.clone())
}

/// The batch's unspent codes are refused from now on. Orders that its codes have paid stay paid.
pub fn revoke(draft: &mut Draft<'_>, batch_no: &BatchNo) -> Result<CodeBatch, Halt> {
    let mut batch = draft.read::<CodeBatch>(batch_no)?.ok_or(Refusal::BatchNotFound)?;
    batch.revoked_at.get_or_insert(draft.now);
    draft.put(batch.clone());
    Ok(batch)
}

#[derive(Debug, Clone)]
pub struct Redemption {
    pub code: SecretCode,
    /// For the order, unless the same customer has redeemed the code before.
    pub order_no: OrderNo,
    pub system: SystemName,
    pub customer_id: String,
    pub customer_email: Option<String>,
    pub biz_ref: Option<String>,
    pub metadata: Option<String>,
}

/// Spends the code, and gives its paid order. `for_plan` makes that order if the product is a plan.
pub(crate) fn redeem(
    draft: &mut Draft<'_>,
    caller: &Caller,
    redemption: &Redemption,
    for_plan: impl FnOnce(&mut Draft<'_>, &OrderNo, Purchase, &Product) -> Result<Order, Halt>,
) -> Result<Order, Halt> {
    match idempotency::admit(draft, caller)? {
        Some(RequestResult::Paid(order_no)) => return read_paid(draft, &order_no),
        Some(_) => return Err(Refusal::IdempotencyConflict.into()),
        None => {}
    }
    let code = draft.read::<RedemptionCode>(&redemption.code.hash())?.ok_or(Refusal::CodeNotValid)?;
    let batch = draft.read::<CodeBatch>(&code.batch_no)?.ok_or(Refusal::CodeNotValid)?;
    let Redemption { order_no, system, customer_id, customer_email, biz_ref, metadata, .. } = redemption.clone();
    let is_for_system = batch.system.as_ref().is_none_or(|only| *only == system);
    let purchase = Purchase {
        system: Some(system),
        customer_id: Some(customer_id),
        customer_email,
        biz_ref,
        metadata,
        ..Purchase::of(batch.sku.clone())
    };
    let customer = purchase.customer().ok_or(Refusal::CodeNotValid)?;
    let order = match &code.spent {
        Some(spending) if spending.customer == customer => {
            draft.note(Ruling::RedemptionRepeated);
            read_paid(draft, &spending.order_no)?
        }
        None if is_for_system && batch.is_redeemable(draft.now) => {
            draft.note(Ruling::CodeRedeemed);
            counters::add_one(draft, &counters::any_shard(&Counter::of_batch(&batch.no), &order_no))?;
            draft.put(RedemptionCode { spent: Some(Spending { order_no: order_no.clone(), customer }), ..code });
            // A code that has been handed out is honoured even if its product is no longer on sale.
            let product = draft.read_unchecked::<Product>(&purchase.sku)?.ok_or(Refusal::ProductNotFound)?;
            match product.recurrence {
                Some(_) => for_plan(draft, &order_no, purchase, &product)?,
                None => create_paid(draft, order_no, purchase, product)?,
            }
        }
        _ => return Err(Refusal::CodeNotValid.into()),
    };
    idempotency::remember(draft, caller, RequestResult::Paid(order.no.clone()), None);
    Ok(order)
}

fn read_paid(draft: &Draft<'_>, order_no: &OrderNo) -> Result<Order, Halt> {
    Ok(draft.read_unchecked(order_no)?.ok_or(Refusal::OrderNotFound)?)
}

/// The product's first currency that an account takes.
pub(crate) fn usual_currency(policy: &Policy, product: &Product) -> Result<Currency, Refusal> {
    let taken = policy.accounts.iter().flat_map(|account| &account.currencies);
    let priced = taken.filter_map(|currency| Money::find(&product.prices, *currency)).next();
    let priced = priced.or(product.prices.first().copied()).or(product.open_price.first().map(|range| range.min));
    priced.map(Money::currency).ok_or(Refusal::ProductNotFound)
}

fn create_paid(draft: &mut Draft<'_>, order_no: OrderNo, purchase: Purchase, product: Product) -> Result<Order, Halt> {
    let nothing = Money::zero(usual_currency(draft.policy, &product)?);
    let mut order = Order::new(order_no, product.name, vec![nothing], purchase, draft.now..draft.now);
    creating::label(draft, &order);
    success::pay_with_nothing(draft, &mut order, "code")?;
    draft.put(order.clone());
    Ok(order)
}
