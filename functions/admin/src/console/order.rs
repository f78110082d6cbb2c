//! One order: a sentence on where it stands, and all that happened to it in one timeline.

use askama::Template;
use axum::{extract::RawQuery, response::Response};
use paylatch_domain::model::*;
use paylatch_gateway::{
    api::operator::*,
    http::{
        pages,
        web::{ApiError, OrderPath},
    },
};

use super::{
    Console, acts, escaped, money, spaced,
    timeline::{self, Moment},
    tone,
};

#[derive(Template)]
#[template(path = "order.html")]
struct OrderPage<'a> {
    console: &'a Console,
    order: &'a Order,
    view: OrderFileView,
    done: Option<&'a str>,
    /// A notice's class, and its text.
    verdict: (&'static str, String),
    timeline: Vec<Moment>,
    can_refund: bool,
}

pub async fn show(console: Console, path: Result<OrderPath, ApiError>, RawQuery(query): RawQuery) -> Response {
    let page = async {
        let file = console.gateway.order_file(&path?.0).await?;
        let view = OrderFileView::of(&file, console.gateway.now());
        let verdict = verdict(&file.order, &view);
        let timeline = timeline::of_order(&console, &file, &view);
        let done = acts::done(query);
        let (order, policy) = (&file.order, &console.gateway.config.policy);
        let paid_at =
            order.payment.as_ref().and_then(|payment| order.sessions.iter().find(|one| one.no == payment.session));
        let is_left_to_store =
            paid_at.is_some_and(|one| policy.is_store(&one.source) && !policy.traits(&one.source).sends_refunds);
        let can_refund = order.can_be_refunded() && !is_left_to_store;
        Ok(pages::page(OrderPage { console: &console, order, view, done, verdict, timeline, can_refund }))
    };
    console.answer(page.await)
}

/// A sentence that answers "I paid but got nothing".
fn verdict(order: &Order, view: &OrderFileView) -> (&'static str, String) {
    let delivery = view.tasks.iter().find(|task| task.event_type == Some(Topic::PaymentSucceeded));
    let error = delivery.and_then(|task| task.last_error.as_deref()).unwrap_or("no answer yet");
    let system = order.purchase.system.as_ref().map_or("", SystemName::as_str);
    let role = order.billing.as_ref().map(|link| link.role);
    let paid = match (&order.payment, order.paying_session(), &order.discount) {
        _ if order.is_test() => "A test purchase, for no real money",
        (Some(_), None, _) if order.mirror.is_some() => "An operator moved a purchase to this customer",
        _ if role == Some(OrderRole::Trial) => "A free trial began",
        _ if role == Some(OrderRole::FreeDays) => "An operator gave free days",
        (Some(_), None, Some(_)) => "Made free by a promotion",
        (Some(_), None, None) => "Paid with a redemption code",
        _ => "Paid",
    };
    match (&order.payment, order.fulfillment()) {
        (Some(_), _) if role == Some(OrderRole::NewMandate) => ("good", "The buyer saved a card, and paid nothing.".to_owned()),
        (Some(_), Fulfillment::Fulfilled) => ("good", format!("{paid}, and {system} accepted the webhook. If the buyer has nothing, look in {system}.")),
        (Some(_), Fulfillment::Pending) => ("", format!("{paid}, but {system} has not accepted the webhook ({error}). It is still being tried.")),
        (Some(_), Fulfillment::Failed) => ("bad", format!("{paid}, but {system} never accepted the webhook ({error}). Fix the receiver, then retry the webhook.")),
        (Some(payment), _) if payment.found_refunded => ("", "It had been refunded in full when we learned of it, so nobody was told.".to_owned()),
        (Some(_), _) if delivery.is_some() => ("", format!("{paid}, and an operator dismissed the webhook, so {system} has not accepted it.")),
        (Some(_), _) => ("", format!("{paid}. Nobody was told: the order is unsigned, or its system takes no payment.succeeded.")),
        _ if let Some(PartPaid { received, owed }) = order.part_paid() => ("", format!("{received} has come, and {owed} is still owed. If the order ends like this, a case is opened.")),
        _ if order.sessions.iter().any(Session::took_money) => ("bad", "Money came, and did not pay this order. Its case below says why.".to_owned()),
        _ if order.payment_in_progress() => ("", "A payment is under way at the channel, and has no result yet.".to_owned()),
        _ if order.sessions.iter().any(|session| session.slot.is_some()) => {
            ("", "No payment is on record. A transfer of another amount would be among the cases: search for its transaction id.".to_owned())
        }
        _ => ("", "No payment is on record. If the buyer says otherwise, ask the channel now.".to_owned()),
    }
}
