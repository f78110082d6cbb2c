//! One subscription: where it stands, and one timeline for it and its orders.

use askama::Template;
use axum::response::Response;
use paylatch_domain::model::{billing::Subscription, *};
use paylatch_gateway::{
    OrderFile,
    api::operator::{OrderFileView, SubscriptionRow},
    http::{
        extractors::{InPath, SubscriptionPath},
        pages,
        web::ApiError,
    },
};

use super::{
    Console, SignedIn,
    act::Act,
    escaped,
    language::say,
    timeline::{self, Moment},
    tone,
};
use crate::{api::subscriptions, auth::Read};

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage<'a> {
    console: &'a Console,
    subscription: &'a Subscription,
    row: SubscriptionRow,
    outlook: String,
    timeline: Vec<Moment>,
    truncated: bool,
}

pub async fn show(SignedIn(console, _): SignedIn<Read>, path: Result<InPath<SubscriptionPath>, ApiError>) -> Response {
    let page = async {
        let gateway = &console.gateway;
        let subscription = &gateway.subscription(&path?.0.subscription_no, None).await?;
        let file = gateway.subscription_file(&subscription.no).await?;
        let orders = file.items.iter().filter_map(Order::within).flat_map(|order| order_moments(&console, order));
        let tasks = file.items.iter().filter_map(|item| timeline::filed_moment(&console, item));
        let mut timeline: Vec<_> = orders.chain(tasks).collect();
        timeline.sort_by_key(|moment| moment.at);
        Ok(pages::page(SubscriptionPage {
            console: &console,
            subscription,
            row: subscriptions::row(gateway, subscription),
            outlook: outlook(&console, subscription),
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
    let role = order.billing.as_ref().map(|link| console.name(link.role)).unwrap_or_default();
    let period = order.billing.as_ref().and_then(|link| link.period);
    let period = period.map(|(start, end)| format!("{} – {}", console.time(start), console.time(end)));
    let surplus = (view.row.view.surplus_payments > 0).then(|| say!(console, "it has a surplus payment", "有多付款"));
    let price = order.price();
    let what = say!(console, "Order ({role}) for {price}", "订单（{role}）{price}");
    let created =
        timeline::moment(order.created_at, what, order.status(), [Some(order.subject.clone()), period, surplus]);
    moments[0] = Moment {
        link: Some((console.t("Open", "打开"), format!("{}/orders/{}", console.base, order.no))),
        ..created
    };
    moments
}

fn outlook(console: &Console, subscription: &Subscription) -> String {
    let (billing, now) = (&console.gateway.config.policy.billing, console.gateway.now());
    let (amount, method) = (subscription.next_amount(), &subscription.method);
    let outlook = Outlook::of(subscription, &billing.retry_after, billing.end_after, now);
    let at = match outlook {
        Outlook::Free(at)
        | Outlook::WillCharge(at)
        | Outlook::WillRetry(at)
        | Outlook::PayBy(at)
        | Outlook::SourceRenews(at) => console.zoned(at),
        _ => String::new(),
    };
    match outlook {
        Outlook::NotStarted => {
            say!(console, "Its first order is not paid, so it gives no access.", "首个订单尚未支付，因此没有权益。")
        }
        Outlook::NoRenewal => {
            match subscription.ending(now).map(|(at, reason)| (console.zoned(at), console.name(reason))) {
                Some((at, reason)) => say!(console, "It ended at {at}: {reason}.", "已于 {at} 结束：{reason}。"),
                None => say!(console, "It is canceled, and ends with its period.", "已取消，将在本期结束时终止。"),
            }
        }
        Outlook::Free(_) => say!(console, "It renews for nothing at {at}.", "将于 {at} 免费续期。"),
        Outlook::WillCharge(_) if subscription.has_window() => {
            say!(
                console,
                "{amount} will be charged from {at}, once the channel's window is open.",
                "将从 {at} 起、在渠道允许的时间内扣款 {amount}。"
            )
        }
        Outlook::WillCharge(_) => say!(console, "{amount} will be charged at {at}.", "将于 {at} 扣款 {amount}。"),
        Outlook::Charging => say!(
            console,
            "A charge of {amount} is due, and has no result yet. If this lasts, look at the open order.",
            "{amount} 的扣款已到期，尚无结果。如长时间如此，请查看未支付的订单。",
        ),
        Outlook::WillRetry(_) => say!(
            console,
            "The charge of {amount} was declined, and is tried again at {at}.",
            "{amount} 的扣款被拒，将于 {at} 重试。"
        ),
        Outlook::Declined => say!(
            console,
            "The charge of {amount} was declined, and is not tried again. The buyer must pay by the link.",
            "{amount} 的扣款被拒，不再重试。买家需通过链接支付。",
        ),
        Outlook::PayBy(_) => say!(
            console,
            "The buyer renews by hand, and must pay {amount} by {at}.",
            "买家手动续费，需在 {at} 前支付 {amount}。"
        ),
        Outlook::Overdue => {
            say!(console, "The buyer renews by hand, and has not paid {amount}.", "买家手动续费，尚未支付 {amount}。")
        }
        Outlook::SourceRenews(_) => {
            say!(console, "It is run by {method}, which renews it at {at}.", "由 {method} 管理，将于 {at} 续费。")
        }
        Outlook::SourceOverdue => say!(
            console,
            "It is run by {method}, which has shown no renewal yet. It is asked again at least daily.",
            "由 {method} 管理，对方尚未显示续费。我们每天至少查询一次。",
        ),
    }
}
