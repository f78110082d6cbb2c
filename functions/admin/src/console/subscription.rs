//! One subscription: where it stands, and one timeline for it and its orders.

use askama::Template;
use axum::{extract::RawQuery, response::Response};
use paylatch_domain::model::{billing::Subscription, *};
use paylatch_gateway::{
    OrderFile,
    api::{
        Time,
        operator::{OrderFileView, SubscriptionRow},
    },
    http::{
        extractors::{InPath, SubscriptionPath},
        pages,
        web::ApiError,
    },
};

use super::{
    Console, acts, escaped, spaced,
    timeline::{self, Moment},
    tone,
};
use crate::api::subscriptions;

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage<'a> {
    console: &'a Console,
    subscription: &'a Subscription,
    row: SubscriptionRow,
    done: Option<&'a str>,
    outlook: String,
    timeline: Vec<Moment>,
    truncated: bool,
}

pub async fn show(
    console: Console,
    path: Result<InPath<SubscriptionPath>, ApiError>,
    RawQuery(query): RawQuery,
) -> Response {
    let page = async {
        let gateway = &console.gateway;
        let subscription = &gateway.subscription(&path?.0.subscription_no, None).await?;
        let file = gateway.subscription_file(&subscription.no).await?;
        let orders = file.items.iter().filter_map(Order::within).flat_map(|order| order_moments(&console, order));
        let tasks = file.items.iter().filter_map(Task::within).filter_map(|task| timeline::task_moment(&console, task));
        let mut timeline: Vec<_> = orders.chain(tasks).collect();
        timeline.sort_by_key(|moment| moment.at);
        Ok(pages::page(SubscriptionPage {
            console: &console,
            subscription,
            row: subscriptions::row(gateway, subscription),
            done: acts::done(query),
            outlook: outlook(subscription, &gateway.config.policy.billing, gateway.now()),
            timeline,
            truncated: file.next_cursor.is_some(),
        }))
    };
    console.answer(page.await)
}

/// The order's own timeline without its events and tasks, and with a first row that says what it is for.
fn order_moments(console: &Console, order: &Order) -> Vec<Moment> {
    let file = OrderFile { order: order.clone(), items: Vec::new(), truncated: false };
    let view = OrderFileView::of(&file, console.gateway.now());
    let mut moments = timeline::of_order(console, &file, &view);
    let role = order.billing.as_ref().map(|link| spaced(link.role)).unwrap_or_default();
    let period = order
        .billing
        .as_ref()
        .and_then(|link| link.period)
        .map(|(start, end)| format!("{} to {}", Time(start), Time(end)));
    let surplus = (view.row.view.surplus_payments > 0).then(|| "it has a surplus payment".to_owned());
    let disputed = (!order.disputes.is_empty()).then(|| "it has had a dispute".to_owned());
    let what = format!("Order ({role}) for {}", order.price());
    let created = timeline::moment(
        Time(order.created_at),
        what,
        order.status(),
        [Some(order.subject.clone()), period, surplus, disputed],
    );
    moments[0] = Moment { link: Some(("Open", format!("{}/orders/{}", console.base, order.no))), ..created };
    moments
}

fn outlook(subscription: &Subscription, billing: &Billing, now: Timestamp) -> String {
    let amount = subscription.next_amount();
    match Outlook::of(subscription, &billing.retry_after, billing.end_after, now) {
        Outlook::NotStarted => "Its first order is not paid, so it gives no access.".to_owned(),
        Outlook::NoRenewal => match subscription.ending(now) {
            Some((at, reason)) => format!("It ended at {} UTC: {}.", Time(at), spaced(reason)),
            None => "It is canceled, and ends with its period.".to_owned(),
        },
        Outlook::Free(at) => format!("It renews for nothing at {} UTC.", Time(at)),
        Outlook::WillCharge(at) if subscription.has_window() => {
            format!("{amount} will be charged from {} UTC, once the channel's window is open.", Time(at))
        }
        Outlook::WillCharge(at) => format!("{amount} will be charged at {} UTC.", Time(at)),
        Outlook::Charging => {
            format!("A charge of {amount} is due, and has no result yet. If this lasts, look at the open order.")
        }
        Outlook::WillRetry(at) => {
            format!("The charge of {amount} was declined, and is tried again at {} UTC.", Time(at))
        }
        Outlook::Declined => {
            format!("The charge of {amount} was declined, and is not tried again. The buyer must pay by the link.")
        }
        Outlook::PayBy(at) => format!("The buyer renews by hand, and must pay {amount} by {} UTC.", Time(at)),
        Outlook::Overdue => format!("The buyer renews by hand, and has not paid {amount}."),
        Outlook::SourceRenews(at) => {
            format!("It is run by {}, which renews it at {} UTC.", subscription.method, Time(at))
        }
        Outlook::SourceOverdue => {
            format!(
                "It is run by {}, which has shown no renewal yet. It is asked again at least daily.",
                subscription.method
            )
        }
    }
}
