//! Resolving a case. The action and the closing of the case are one commit, so if two operators try at once, only one
//! acts.

use super::correcting;
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{ownership::Taken, saving},
        payments::{parts, success, transfers},
        refunds::{
            reported,
            requested::{self, Start},
        },
    },
};

const MAX_REOPENINGS: usize = 10;

#[derive(Debug, Clone)]
pub struct Resolve {
    pub case: CaseKey,
    pub action: Action,
    pub note: String,
    /// The reference of a refund that was made by hand, or at the channel.
    pub reference: Option<RefundRef>,
    /// How much the channel refunded, for `record`.
    pub amount_minor: Option<u64>,
    /// The order that an unmatched transfer was meant for.
    pub order_no: Option<OrderNo>,
    pub token: FencingToken,
}

fn unfit<T>(why: &'static str) -> Result<T, Halt> {
    Err(Refusal::ActionNotAllowed(why).into())
}

/// The case, with the actions that [`resolve`] would accept for it now.
pub fn allowed_actions(draft: &mut Draft<'_>, key: &CaseKey) -> Result<(Case, Vec<Action>), Halt> {
    let case = draft.read::<Case>(key)?.ok_or(Refusal::CaseNotFound)?;
    let mut allowed = Vec::new();
    for action in [Action::Accept, Action::Attach, Action::Refund, Action::Record, Action::Release, Action::Dismiss] {
        if case.resolution.is_none() && would_succeed(draft, &case, action)? {
            allowed.push(action);
        }
    }
    Ok((case, allowed))
}

/// Tries the action on a copy of the draft. An action that takes an order or a reference from the operator is offered,
/// and can still be refused for what they enter.
fn would_succeed(draft: &Draft<'_>, case: &Case, action: Action) -> Result<bool, Halt> {
    if let (Some(CaseTarget::Transfer(..)), Action::Accept | Action::Attach | Action::Refund) = (&case.matter, action) {
        return Ok(true);
    }
    match resolve(&mut draft.clone(), &trial_request(draft, case, action)) {
        Ok(_) => Ok(true),
        Err(Halt::Refused(_)) => Ok(false),
        Err(unread @ Halt::Unread(_)) => Err(unread),
    }
}

/// A request for trying the action out, before the operator has entered anything.
pub(super) fn trial_request(draft: &Draft<'_>, case: &Case, action: Action) -> Resolve {
    let mut request = Resolve {
        case: case.key.clone(),
        action,
        note: String::new(),
        reference: None,
        amount_minor: None,
        order_no: None,
        token: FencingToken(draft.random),
    };
    // The case's key stands in for the reference that the operator will give.
    let stand_in = case.key.as_str().parse().ok();
    match (&case.matter, action) {
        (Some(CaseTarget::RefundByHand(_)), Action::Refund) => request.reference = stand_in,
        (_, Action::Record) if case.reason != Reason::DisputeConflict => {
            request.reference = correcting::named_refund(case).map_or(stand_in, |id| id.parse().ok());
            request.amount_minor = Some(1);
        }
        _ => {}
    }
    request
}

/// Carries out the operator's action, and closes the case.
pub fn resolve(draft: &mut Draft<'_>, request: &Resolve) -> Result<Case, Halt> {
    let mut case = draft.read::<Case>(&request.case)?.ok_or(Refusal::CaseNotFound)?;
    match &case.resolution {
        // Our own token means that the commit went through and only the reply was lost.
        Some(resolution) if resolution.token == request.token => return Ok(case),
        Some(_) => return Err(Refusal::CaseResolved.into()),
        None => draft.set_subject(case.subject()),
    }
    if request.amount_minor.is_some() && request.action != Action::Record {
        return unfit("only record takes an amount_minor");
    }
    let mut is_counted = false;
    match (&case.matter, request.action, &request.order_no) {
        (
            Some(CaseTarget::Transfer(source, transfer)),
            Action::Accept | Action::Attach | Action::Refund,
            Some(order_no),
        ) => {
            let (no, whole) = transfers::attach(draft, order_no, (source, transfer), request.action)?;
            is_counted = request.action == Action::Attach || draft.order(order_no)?.is_paid_by(no, &whole);
            case.order_no = Some(order_no.clone());
            case.matter = Some(CaseTarget::Surplus(no, whole));
        }
        (Some(CaseTarget::Transfer(..)), Action::Accept | Action::Attach | Action::Refund, None) => {
            return unfit("give the order_no of the order that this transfer was meant for");
        }
        (_, _, Some(_)) => return unfit("only an unmatched transfer takes an order_no, and not to dismiss it"),
        (_, Action::Attach, None) => return unfit("only an unmatched transfer can be attached"),
        (_, _, None) => {}
    }
    match (case.order_no.as_ref().zip(case.matter.as_ref()), request.action, &request.reference) {
        (_, _, None) if is_counted => {}
        (Some((order_no, CaseTarget::RefundByHand(refund_no))), action, reference) => {
            end_refund_by_hand(draft, order_no, refund_no, action, reference.as_ref())?;
        }
        (_, Action::Record, Some(reference)) => {
            correcting::record_refund(draft, &case, reference, request.amount_minor)?
        }
        (_, Action::Record, None) if case.reason == Reason::DisputeConflict => {
            correcting::record_outcome(draft, &case)?
        }
        (_, Action::Record, None) => return unfit("give the channel's id for the refund as the reference"),
        (_, _, Some(_)) => return unfit("only record, or the refund of a refund_by_hand case, takes a reference"),
        (_, Action::Release, None) => correcting::release(draft, &case)?,
        (_, Action::Dismiss, None) if correcting::holds_up_refund(draft, &case)? => {
            return unfit("this case holds a refund that is still pending: record it or release it");
        }
        (_, Action::Dismiss, None) => draft.note(Ruling::CaseDismissed),
        (Some((order_no, CaseTarget::Surplus(no, attempt))), Action::Accept, None) => {
            accept(draft, order_no, *no, attempt)?;
            if case.reason == Reason::UnmatchedTransfer {
                parts::close_case(draft, order_no, *no, attempt, "it has been accepted with a later transfer")?;
            }
        }
        (Some((order_no, CaseTarget::Surplus(no, attempt))), Action::Refund, None) => {
            draft.note(Ruling::SurplusRefundStarted);
            let mut order = draft.order(order_no)?;
            let refund_no = RefundNo::derive(order_no, "case", case.key.as_str());
            let start = Start {
                no: refund_no,
                session: *no,
                attempt: attempt.clone(),
                minor: None,
                by: Starter::Operator,
                reason: None,
            };
            requested::reserve(draft, &mut order, start)?;
            saving::save(draft, order)?;
        }
        _ => return unfit("this case holds no surplus to accept or refund"),
    }
    let Resolve { action, note, reference, token, .. } = request.clone();
    case.resolution =
        Some(Resolution { action, note, reference, at: draft.now, token, operator: draft.operator_name() });
    draft.put(case.clone());
    Ok(case)
}

/// Opens a resolved case again, so that another action can be taken on it. Its earlier resolution is kept.
pub fn reopen(draft: &mut Draft<'_>, key: &CaseKey) -> Result<Case, Halt> {
    let mut case = draft.read::<Case>(key)?.ok_or(Refusal::CaseNotFound)?;
    let Some(resolution) = case.resolution.take() else { return Ok(case) };
    if !can_reopen(&case, &resolution) {
        return unfit(
            "a case that was accepted or refunded, is a refund by hand, or has been reopened ten times, stays closed",
        );
    }
    draft.set_subject(case.subject());
    draft.note(Ruling::CaseReopened);
    case.earlier_resolutions.push(resolution);
    draft.put(case.clone());
    Ok(case)
}

/// Whether [`reopen`] would open a case that has this resolution.
pub fn can_reopen(case: &Case, resolution: &Resolution) -> bool {
    !matches!(resolution.action, Action::Accept | Action::Attach | Action::Refund)
        && case.reason != Reason::RefundByHand
        && case.earlier_resolutions.len() < MAX_REOPENINGS
}

/// The currency in which `record` takes its amount, if the case is about money that an order has.
pub fn currency_of(draft: &mut Draft<'_>, case: &Case) -> Result<Option<Currency>, Halt> {
    let money = correcting::money_of(draft, case)?;
    Ok(money.and_then(|money| Some(money.order[money.session].success_of(&money.attempt)?.collected.currency())))
}

/// The attempt that the channel must be asked about before the case is accepted, since the callback of its refund may
/// have been lost. Give the answer to [`note_refund_status`].
pub fn question_before_accepting(draft: &mut Draft<'_>, key: &CaseKey) -> Result<Option<(Source, AttemptRef)>, Halt> {
    let case = draft.read::<Case>(key)?.filter(|case| case.resolution.is_none());
    let Some(Case { order_no: Some(order_no), matter: Some(CaseTarget::Surplus(no, attempt)), .. }) = case else {
        return Ok(None);
    };
    let order = draft.order(&order_no)?;
    let source = &order[no].source;
    Ok((order.payment.is_none() && draft.policy.traits(source).answers_queries).then(|| (source.clone(), attempt)))
}

/// Stores whether the channel has just shown any refund of the case's surplus.
pub fn note_refund_status(draft: &mut Draft<'_>, key: &CaseKey, refunded: Refunded) -> Result<(), Halt> {
    if let Some(Case { order_no: Some(order_no), matter: Some(CaseTarget::Surplus(no, attempt)), .. }) =
        draft.read(key)?
    {
        let mut order = draft.order_as_subject(&order_no)?;
        if let Some(stored) = order[no].attempt_mut(&attempt) {
            stored.refunded_at_channel = refunded > Refunded::Nothing;
        }
        draft.put(order);
    }
    Ok(())
}

fn accept(draft: &mut Draft<'_>, order_no: &OrderNo, no: SessionNo, attempt: &AttemptRef) -> Result<(), Halt> {
    let mut order = draft.order(order_no)?;
    let Some(success) = order[no].success_of(attempt).copied().filter(|_| order.payment.is_none()) else {
        return unfit("the order already has a payment");
    };
    let is_refunded = order[no].attempt(attempt).is_some_and(|stored| stored.refunded_at_channel)
        || order.refunds_of(no, attempt).any(|refund| !refund.has_failed());
    if order.is_disputed(attempt) || is_refunded {
        return unfit("this money is disputed, or some of it has been refunded");
    }
    draft.note(Ruling::SurplusAccepted);
    success::accept(draft, &mut order, no, attempt, &success, Refunded::Nothing)?;
    saving::save(draft, order)
}

/// `refund` records the transfer. `dismiss` fails the refund, whose amount would otherwise stay reserved for ever.
fn end_refund_by_hand(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    refund_no: &RefundNo,
    action: Action,
    reference: Option<&RefundRef>,
) -> Result<(), Halt> {
    let mut order = draft.order(order_no)?;
    match (action, reference, requested::reserved(&order, refund_no)) {
        (Action::Dismiss, None, None) => {}
        (Action::Dismiss, None, Some(refund)) => {
            reported::record(draft, &mut order, refund, &RefundResult::Failed("dismissed".parse().ok()))?;
        }
        (Action::Refund, Some(reference), Some(refund)) => {
            let is_its_id = |part: &str| part.eq_ignore_ascii_case(reference.as_str());
            if order.attempts().any(|attempt| attempt.reference.as_str().split(':').any(is_its_id)) {
                return unfit("that is the id of the buyer's payment: give the id of the transfer that you made");
            }
            if reported::would_exceed(&order, refund.session, &refund.attempt, refund.amount)
                || reported::claim_id(draft, &order, refund.session, reference)? != Taken::New
            {
                return unfit("this transfer, or this money, is already booked as another refund: dismiss the case");
            }
            draft.note(Ruling::RefundedByHand);
            reported::record(
                draft,
                &mut order,
                Refund { reference: Some(reference.clone()), ..refund },
                &RefundResult::Succeeded,
            )?;
        }
        _ => {
            return unfit(
                "resolve this case with refund and the reference of the transfer that you made, or dismiss it",
            );
        }
    }
    saving::save(draft, order)
}
