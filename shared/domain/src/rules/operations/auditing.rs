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
        let at = draft.now;
        draft.put(AuditEntry { key, at, operator: operator.name, action, about, note, order_no, subscription_no });
    }
    Ok(result)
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
