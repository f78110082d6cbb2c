//! Acting in an operator's name, and signing out.

use crate::{Draft, Halt, model::*};

/// One request of an operator's.
#[derive(Debug, Clone)]
pub struct Act {
    pub operator: Operator,
    pub action: AuditAction,
    /// The number or the key of what it acts on.
    pub about: String,
    pub note: Option<String>,
    /// The order or the subscription that it concerns, unless the rule will find that.
    pub subject: Option<Subject>,
    pub token: FencingToken,
}

/// Runs the rule within the operator's limits. If it changes anything, an audit entry goes into the same commit. An act
/// has one entry, however many commits it takes.
pub fn carry_out<T>(
    draft: &mut Draft<'_>,
    act: &Act,
    rule: impl FnOnce(&mut Draft<'_>) -> Result<T, Halt>,
) -> Result<T, Halt> {
    draft.operator = Some(act.operator.clone());
    let result = rule(draft)?;
    let key = Digest::of([act.token.0.to_be_bytes()]);
    if draft.changed().next().is_some() && draft.read_unchecked::<AuditEntry>(&key)?.is_none() {
        let (order_no, subscription_no) = match act.subject.as_ref().or(draft.subject()).cloned() {
            Some(Subject::Order(order_no)) => (Some(order_no), None),
            Some(Subject::Subscription(no)) => (None, Some(no)),
            None => (None, None),
        };
        let Act { operator, action, about, note, .. } = act.clone();
        let details: Vec<_> = draft.changes().filter_map(|(before, after)| describe(before, after)).collect();
        let (at, detail) = (draft.now, (!details.is_empty()).then(|| details.join("; ")));
        draft.put(AuditEntry {
            key,
            at,
            operator: operator.name,
            action,
            about,
            detail,
            note,
            order_no,
            subscription_no,
        });
    }
    Ok(result)
}

/// What the change of one item means, if it starts a refund, resolves a case or changes a product.
fn describe(before: Option<&Item>, after: &Item) -> Option<String> {
    match after {
        Item::Order(order) => {
            let earlier = before.and_then(Order::within).map_or(0, |order| order.refunds.len());
            order.refunds.get(earlier).map(|refund| format!("{} {}", refund.no, refund.amount))
        }
        Item::Case(case) => {
            let was_open = before.and_then(Case::within).is_some_and(|case| case.resolution.is_none());
            case.resolution.as_ref().filter(|_| was_open).map(|resolution| resolution.action.to_string())
        }
        Item::Product(product) => {
            let before = before.and_then(Product::within).map(|old| format!("{} -> ", terms_of(old)));
            Some(format!("{}: {}{}", product.sku, before.unwrap_or_default(), terms_of(product)))
        }
        _ => None,
    }
}

fn terms_of(product: &Product) -> String {
    let prices = product.prices.iter().map(Money::to_string);
    prices.chain((!product.active).then(|| "inactive".to_owned())).collect::<Vec<_>>().join(", ")
}

fn signed_out_key(session: &str) -> Digest {
    Digest::of(["signed out", session])
}

/// Ends a session of the console. That is remembered until it would have expired anyway.
pub fn sign_out(draft: &mut Draft<'_>, session: &str, expires_at: Timestamp) -> Result<(), Halt> {
    draft.put(Nonce { key: signed_out_key(session), token: FencingToken(0), expires_at });
    Ok(())
}

pub fn is_signed_out(draft: &mut Draft<'_>, session: &str) -> Result<bool, Halt> {
    Ok(draft.read_unchecked::<Nonce>(&signed_out_key(session))?.is_some())
}
