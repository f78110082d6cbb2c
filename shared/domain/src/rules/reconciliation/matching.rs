//! Matching a statement's rows with the ledger. A row alone never books money: the channel is asked, and its answer
//! goes through the usual rules. What still differs after that becomes a case.

use std::time::Duration;

use super::{checking, findings, repairs, run};
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{outages, ownership},
        intake::chain_scans,
    },
};

/// A commit takes no further row once it holds this many items.
const ENOUGH_ITEMS: usize = 75;
/// How long the channel's answers are waited for.
const ANSWER_PATIENCE: Duration = Duration::from_hours(1);

/// The items that [`match_batch`] is nearly sure to read for these rows, to be fetched together beforehand.
pub fn keys_for(source: &Source, rows: &[Movement]) -> Vec<Key> {
    let keys = rows.iter().map(|row| row.key(&source.channel));
    keys.flat_map(|key| [Entry::key_of(&key), StatementMatch::key_of(&key)]).collect()
}

/// Whether a batch, or one row of it, could be dealt with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matched {
    /// The caller can go straight on.
    Advanced,
    /// A row is waiting for the channel's answer, so the caller should come back later.
    AwaitingAnswer,
}

/// Takes as many of the current batch's rows as fit in one commit. The first pass looks each row up in the ledger, and
/// the second judges the rows that the channel was asked about.
pub fn match_batch(draft: &mut Draft<'_>, seen: &Reconciliation, batch: &[Movement]) -> Result<Matched, Halt> {
    let Some(mut check) = run::if_unchanged(draft, seen)? else { return Ok(Matched::Advanced) };
    let (Phase::Matching(no, mut next) | Phase::Judging(no, mut next)) = check.phase else {
        return Ok(Matched::Advanced);
    };
    let is_first_pass = matches!(check.phase, Phase::Matching(..));
    let mut matched = Matched::Advanced;
    let enough_before = |row: &Movement| match row.what {
        MovementKind::Transfer(_) => chain_scans::ENOUGH_ITEMS,
        _ => ENOUGH_ITEMS,
    };
    while let Some(row) = batch.get(next).filter(|row| draft.size() < enough_before(row)) {
        if is_first_pass {
            draft.scoped(None, |draft| look_up(draft, &mut check, no, row))?;
        } else {
            matched = draft.scoped(None, |draft| judge(draft, &mut check, row))?;
        }
        if matched == Matched::AwaitingAnswer {
            break;
        }
        next += 1;
    }
    let (no, next) = if next < batch.len() { (no, next) } else { (no + 1, 0) };
    check.phase = match (is_first_pass, &check.to_judge) {
        (true, _) if no < check.batches => Phase::Matching(no, next),
        (true, Some((batches, _))) => Phase::Judging(batches.start, 0),
        (false, Some((batches, _))) if no < batches.end => Phase::Judging(no, next),
        _ => Phase::Checking(checking::times_to_check(draft, &mut check)?, None),
    };
    draft.put(check);
    Ok(matched)
}

fn look_up(draft: &mut Draft<'_>, check: &mut Reconciliation, batch: u32, row: &Movement) -> Result<(), Halt> {
    let source = check.source.clone();
    let key = row.key(&check.source.channel);
    let entry = draft.read_unchecked::<Entry>(&key)?;
    let stated = draft.read_unchecked::<StatementMatch>(&key)?;
    let is_theirs = match (&entry, &row.what) {
        (Some(entry), _) => entry.source != source,
        (None, MovementKind::Payment { order_no, .. }) => {
            ownership::is_another_applications(draft, &source, order_no.as_ref())
        }
        (None, _) => false,
    };
    if is_theirs || stated.as_ref().is_some_and(|stated| stated.run == check.run) {
        check.tally.skipped += 1;
        return Ok(());
    }
    draft.set_subject(entry.as_ref().and_then(|entry| entry.order_no.clone()).map(Subject::Order));
    let asked = count_if_booked(draft, check, row, entry, Pass::First)? == InBooks::No;
    let new =
        StatementMatch { key, day: check.day, run: check.run, asked, fee: None, fee_known_at: None, fee_day: None };
    let stated = StatementMatch { run: check.run, asked, ..stated.unwrap_or(new) };
    draft.put(stated.listed(check.day, row.fee.as_ref(), draft.now));
    // The channel is also asked about a booked refund that is unsettled, because it may have bounced.
    if asked || matches!(row.what, MovementKind::Refund { settled: false, .. }) {
        repairs::ask(draft, &source, row)?;
    }
    if asked {
        check.to_judge =
            Some((check.to_judge.as_ref().map_or(batch, |(batches, _)| batches.start)..batch + 1, draft.now));
    }
    Ok(())
}

#[derive(PartialEq)]
enum Pass {
    First,
    /// The channel has been asked, so a row that is booked by now counts as repaired.
    Second,
}

#[derive(PartialEq)]
enum InBooks {
    Yes,
    No,
}

/// If our books have the row, counts it as matched, repaired or differing.
fn count_if_booked(
    draft: &mut Draft<'_>,
    check: &mut Reconciliation,
    row: &Movement,
    entry: Option<Entry>,
    pass: Pass,
) -> Result<InBooks, Halt> {
    let key = row.key(&check.source.channel);
    // A dispute moves money as it opens, and enters the ledger only if it is lost.
    let booked = match (&row.what, entry) {
        (MovementKind::Dispute(theirs), _) => match draft.read_unchecked::<Claim>(&key)?.map(|claim| claim.holder) {
            Some(Holder::Ours(order_no, _)) => {
                let disputes =
                    draft.read_unchecked::<Order>(&order_no)?.map(|order| order.disputes).unwrap_or_default();
                let is_current = |ours: &Dispute| match theirs.outcome {
                    None => true,
                    Some(DisputeOutcome::Lost) => ours.outcome.is_some(),
                    Some(_) => ours.outcome.is_some() && !ours.is_lost(),
                };
                let ours = disputes.into_iter().find(|ours| ours.reference == theirs.reference).filter(is_current);
                ours.map(|ours| (Some(order_no), ours.amount))
            }
            _ => None,
        },
        (_, entry) => entry.map(|entry| (entry.order_no, entry.amount)),
    };
    let Some((order_no, amount)) = booked else { return Ok(InBooks::No) };
    let finding = Finding { key, case: None, order_no, in_statement: Some(row.amount), in_books: Some(amount) };
    match refunds_unbooked(draft, row, finding.order_no.as_ref())? {
        Some(evidence) => findings::record_difference(draft, check, Reason::StatementDiffers, finding, evidence),
        None if amount != row.amount => {
            findings::record_difference(draft, check, Reason::StatementDiffers, finding, Evidence::default());
        }
        None if pass == Pass::Second => findings::record_repair(check, finding),
        None => check.tally.matched += 1,
    }
    Ok(InBooks::Yes)
}

/// The evidence for a case, if the channel says that more is refunded than we have booked or are sending.
fn refunds_unbooked(draft: &Draft<'_>, row: &Movement, order_no: Option<&OrderNo>) -> Result<Option<Evidence>, Halt> {
    let (
        MovementKind::Payment { attempt, refunded: Some(theirs @ (Refunded::Partly | Refunded::Fully)), .. },
        Some(order_no),
    ) = (&row.what, order_no)
    else {
        return Ok(None);
    };
    let refunds = draft.read_unchecked::<Order>(order_no)?.map(|order| order.refunds).unwrap_or_default();
    let ours = refunds
        .iter()
        .filter(|refund| refund.attempt == *attempt && !refund.has_failed())
        .map(|refund| refund.amount.minor());
    let ours = Refunded::of(ours.sum(), row.amount);
    let in_books = (ours > Refunded::Nothing).then(|| <&str>::from(ours));
    let evidence = Evidence::default()
        .with("refunded_at_channel", &<&str>::from(theirs))
        .with_any("refunded_in_books", in_books.as_ref());
    Ok((*theirs > ours).then_some(evidence))
}

/// Looks again at a row that the channel was asked about. If our books still lack it, opens a case.
fn judge(draft: &mut Draft<'_>, check: &mut Reconciliation, row: &Movement) -> Result<Matched, Halt> {
    let key = row.key(&check.source.channel);
    let Some(stated) =
        draft.read_unchecked::<StatementMatch>(&key)?.filter(|stated| stated.asked && stated.run == check.run)
    else {
        return Ok(Matched::Advanced);
    };
    let entry = draft.read::<Entry>(&key)?;
    if count_if_booked(draft, check, row, entry, Pass::Second)? == InBooks::No {
        let in_time = check.to_judge.as_ref().is_some_and(|(_, asked_at)| draft.now < *asked_at + ANSWER_PATIENCE);
        if row.is_settled()
            && repairs::is_awaited(draft, &check.source, row)?
            && (in_time || outages::is_catching_up(draft, &check.source)?)
        {
            return Ok(Matched::AwaitingAnswer);
        }
        let (attempt, named) = match &row.what {
            MovementKind::Payment { attempt, order_no, .. }
            | MovementKind::Refund { lead: RefundNotice { attempt, order_no, .. }, .. } => {
                (attempt.clone(), order_no.clone())
            }
            MovementKind::Dispute(dispute) => (dispute.attempt.clone(), None),
            MovementKind::Transfer(transfer) => (transfer.attempt(), None),
        };
        match draft.read::<Claim>(&ClaimKey::attempt(&check.source.channel, &attempt))?.map(|claim| claim.holder) {
            Some(Holder::Foreign) => check.tally.skipped += 1,
            _ if !row.is_settled() => check.tally.pending += 1,
            holder => {
                let order_no = if let Some(Holder::Ours(order_no, _)) = holder { Some(order_no) } else { None };
                // The answer may have been booked between our reads of the order and of the query's task.
                if let Some(order_no) = &order_no {
                    draft.read::<Order>(order_no)?;
                }
                let evidence =
                    Evidence::default().with("attempt_ref", &attempt).with_any("reported_order_no", named.as_ref());
                let finding = Finding { key, case: None, order_no, in_statement: Some(row.amount), in_books: None };
                findings::record_difference(draft, check, Reason::MissingFromBooks, finding, evidence);
            }
        }
    }
    draft.put(StatementMatch { asked: false, ..stated });
    Ok(Matched::Advanced)
}
