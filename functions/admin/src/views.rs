//! The JSON of the operator API.

use paylatch_domain::model::*;
use paylatch_gateway::{OrderFile, case_status, clock::rfc3339, event_status, task_status, views};
use serde_json::{Value, json};

pub fn item(item: &Item) -> Value {
    match item {
        Item::Order(order) => order_row(order),
        Item::Event(event) => json!({
            "id": event.id,
            "type": event.type_name,
            "status": event_status(event),
            "method": event.source.channel,
            "account": event.source.account,
            "order_no": event.order_no,
            "received_at": rfc3339(event.received_at),
        }),
        Item::Task(task) => json!({
            "key": task.work.key(),
            "kind": task.work.kind().to_string(),
            "status": task_status(task),
            "tries": task.tries,
            "last_error": task.last_error.as_ref().map(Failure::to_string),
            "next_try_at": task.due_at().map(rfc3339),
            "order_no": task.order_no,
            "event_id": task.work.event_id(),
        }),
        Item::Case(case) => json!({
            "key": case.key,
            "reason": case.reason,
            "status": case_status(case),
            "evidence": views::evidence(&case.evidence),
            "resolution": case.resolution.as_ref().map(|resolution| json!({
                "action": resolution.action,
                "note": resolution.note,
                "reference": resolution.reference,
                "at": rfc3339(resolution.at),
            })),
            "order_no": case.order_no,
            "opened_at": rfc3339(case.opened_at),
        }),
        Item::Product(product) => merge(views::product(product), json!({ "active": product.active })),
        _ => Value::Null,
    }
}

pub fn order_file(OrderFile { order, items, truncated }: &OrderFile) -> Value {
    let filed = |kind| items.iter().filter(|filed| filed.key().kind == kind).map(item).collect::<Vec<_>>();
    let payment = order.payment.as_ref().map(|payment| {
        json!({
            "attempt_ref": payment.attempt,
            "amount_minor": payment.collected.minor(),
            "currency": payment.collected.currency(),
        })
    });
    let file = json!({
        "payment": payment,
        "sessions": order.sessions.iter().map(|each| session(order, each)).collect::<Vec<_>>(),
        "refunds": order.refunds.iter().map(|each| refund(order, each)).collect::<Vec<_>>(),
        "disputes": order.disputes.iter().map(dispute).collect::<Vec<_>>(),
        "cases": filed(Kind::Case),
        "tasks": filed(Kind::Task),
        "events": filed(Kind::Event),
        "truncated": truncated,
    });
    merge(order_row(order), file)
}

fn order_row(order: &Order) -> Value {
    let Purchase { sku, quantity, system, biz_ref, customer_id, customer_email, .. } = &order.purchase;
    let known = customer_id.is_some() || customer_email.is_some();
    let customer = known.then(|| json!({ "id": customer_id, "email": customer_email }));
    let purchase =
        json!({ "sku": sku, "quantity": quantity, "biz_system": system, "biz_ref": biz_ref, "customer": customer });
    merge(views::order(order), purchase)
}

fn session(order: &Order, session: &Session) -> Value {
    let state = match (&session.stage, session.ending) {
        (Stage::Opening { .. }, _) => "opening".to_owned(),
        (Stage::Failed, _) => "failed".to_owned(),
        (_, Some(ending)) => ending.kind.to_string(),
        _ if order.newest_session() == Some(session) => "open".to_owned(),
        _ => "superseded".to_owned(),
    };
    let attempt = |attempt: &Attempt| {
        let collected = attempt.success().map(|success| success.collected);
        json!({
            "ref": attempt.reference,
            "status": attempt.status.as_ref().map_or("pending", Into::into),
            "failure_code": if let Some(Status::Failed(code)) = &attempt.status { code.as_ref() } else { None },
            "amount_minor": collected.map(Money::minor),
            "currency": collected.map(Money::currency),
            "surplus": collected.is_some() && !order.is_paid_by(session.no, &attempt.reference),
        })
    };
    json!({
        "method": session.source.channel,
        "account": session.source.account,
        "provider_ref": session.reference(),
        "state": state,
        "amount_minor": session.price.minor(),
        "currency": session.price.currency(),
        "attempts": session.attempts.iter().map(attempt).collect::<Vec<_>>(),
        "attempts_folded": (session.seen as usize).saturating_sub(session.attempts.len()),
    })
}

fn refund(order: &Order, refund: &Refund) -> Value {
    let more = json!({
        "biz_refund_ref": refund.biz_ref(),
        "attempt_ref": refund.attempt,
        "provider_ref": refund.reference,
        "surplus": !order.is_paid_by(refund.session, &refund.attempt),
    });
    merge(views::refund(refund), more)
}

fn dispute(dispute: &Dispute) -> Value {
    merge(views::dispute(dispute), json!({ "attempt_ref": dispute.attempt, "outcome": dispute.outcome }))
}

fn merge(mut view: Value, more: Value) -> Value {
    if let (Some(view), Value::Object(more)) = (view.as_object_mut(), more) {
        view.extend(more);
    }
    view
}
