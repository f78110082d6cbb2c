//! All that happened to an order, as rows in the order of time.

use paylatch_domain::model::*;
use paylatch_gateway::{
    OrderFile,
    api::{Time, operator::*},
};

use super::{Console, escaped, money, spaced};

pub struct Moment {
    pub at: Time,
    pub what: String,
    pub status: String,
    /// Ids and codes.
    pub details: Vec<String>,
    /// A label and a path.
    pub link: Option<(&'static str, String)>,
}

pub fn moment(
    at: Time,
    what: String,
    status: impl ToString,
    details: impl IntoIterator<Item = Option<String>>,
) -> Moment {
    Moment { at, what, status: status.to_string(), details: details.into_iter().flatten().collect(), link: None }
}

fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

pub fn of_order(console: &Console, OrderFile { order, items, .. }: &OrderFile, view: &OrderFileView) -> Vec<Moment> {
    let mut moments = vec![moment(Time(order.created_at), "Order created".to_owned(), "", [])];
    for (session, shown) in order.sessions.iter().zip(&view.sessions) {
        let slot = session.slot.as_ref().map(|slot| format!("{} to {}", slot.amount, slot.address));
        let folded =
            (shown.attempts_folded > 0).then(|| format!("{} earlier attempts not kept", shown.attempts_folded));
        let what = format!("Session {} at {} for {}", session.no, shown.account, session.price);
        moments.push(moment(
            shown.created_at,
            what,
            &shown.state,
            [text(&shown.provider_ref), text(&shown.error), slot, folded],
        ));
        for (attempt, shown) in session.attempts.iter().zip(&shown.attempts) {
            let at = attempt.success().and_then(|success| success.paid_at).or(attempt.status_at).or(attempt.created_at);
            let what = match attempt.success() {
                Some(success) => {
                    let is_whole = attempt.part_of.is_none()
                        && order.is_paid_by(session.no, &attempt.reference)
                        && session.collected_by(&attempt.reference) == Some(success.collected);
                    let kind = if shown.surplus {
                        "Surplus"
                    } else if is_whole {
                        "Payment"
                    } else {
                        "Part payment"
                    };
                    format!("{kind} of {}", success.collected)
                }
                None => "Attempt".to_owned(),
            };
            let at = Time(at.unwrap_or(session.started_at).max(session.started_at));
            moments.push(moment(
                at,
                what,
                shown.status,
                [Some(shown.reference.to_string()), text(&shown.failure_code)],
            ));
        }
    }
    for event in &view.events {
        let what = format!("Event {} from {}", text(&event.type_name).unwrap_or_default(), event.account);
        moments.push(moment(event.received_at, what, event.status, [Some(event.id.to_string())]));
    }
    for RefundRow { view: refund, created_at, biz_refund_ref, provider_ref, reversed, .. } in &view.refunds {
        let details =
            [Some(refund.refund_no.to_string()), text(biz_refund_ref), text(provider_ref), text(&refund.failure_code)];
        let amount = money(&refund.amount.amount_minor, &refund.amount.currency);
        let what = format!("Refund of {amount}{}", if *reversed { ", which came back" } else { "" });
        moments.push(moment(*created_at, what, refund.status, details));
    }
    for case in &view.cases {
        let resolution =
            case.resolution.as_ref().map(|resolution| format!("{}: {}", resolution.action, resolution.note));
        let link = Some(("Open", format!("{}/cases/{}", console.base, escaped(case.key.as_str()))));
        moments.push(Moment {
            link,
            ..moment(case.opened_at, format!("Case: {}", spaced(case.reason)), case.status, [resolution])
        });
    }
    moments.extend(items.iter().filter_map(Task::within).filter_map(|task| task_moment(console, task)));
    moments.sort_by_key(|moment| moment.at);
    moments
}

/// A timeline row for a webhook, or for any other task that is failing.
pub fn task_moment(console: &Console, task: &Task) -> Option<Moment> {
    let view = TaskView::from(task);
    let (at, what) = match &task.work {
        Work::Deliver { announcement: webhook, .. } => {
            (webhook.created_at, format!("Webhook {}", <&str>::from(webhook.news.topic())))
        }
        Work::DeliverSubscription { event } => {
            let code = event.decline_code.as_ref().map(|code| format!(" ({code})")).unwrap_or_default();
            (event.created_at, format!("Webhook {}{code}", event.topic))
        }
        _ if task.note.is_some() || (!task.is_finished() && task.last_error.is_some()) => {
            (task.since, format!("Task: {}", spaced(&view.kind)))
        }
        _ => return None,
    };
    let result = match task.state {
        // Tries are counted afresh after each wait, such as for an outage.
        TaskState::Succeeded(at) if task.waits > 0 => Some(format!("accepted {}", Time(at))),
        TaskState::Due(_) if task.waits > 0 && task.tries == 0 => Some("held up".to_owned()),
        TaskState::Succeeded(at) => Some(format!("accepted {} on try {}", Time(at), task.tries)),
        TaskState::Withdrawn(_) if let Some(note) = &task.note => Some(format!("dismissed: {note}")),
        TaskState::Parked => Some("waiting for an earlier webhook".to_owned()),
        _ => Some(format!("tries: {}", task.tries)),
    };
    let error = view.last_error.as_ref().map(|error| format!("last error {error}"));
    let link = match &view.event_id {
        Some(id) if task.is_finished() => Some(("Send again", console.act("redeliver", id))),
        _ => (!task.is_finished()).then(|| ("Retry now", console.act("retry", view.key.as_str()))),
    };
    let details = [view.event_id.clone(), result, error, view.next_try_at.map(|at| format!("next try {at}"))];
    Some(Moment { link, ..moment(Time(at), what, view.status, details) })
}
