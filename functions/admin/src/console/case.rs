//! One case, with its evidence, what it means, and the actions that the core allows for it.

use askama::Template;
use axum::response::Response;
use paylatch_domain::{model::*, rules::operations::resolving};
use paylatch_gateway::{
    api::{Time, operator::CaseView},
    http::{extractors::InPath, pages, web::ApiError},
};

use super::{Console, SignedIn, act::Act, advice, tone};
use crate::{api::CasePath, auth::Read};

#[derive(Template)]
#[template(path = "case.html")]
struct CasePage<'a> {
    console: &'a Console,
    case: CaseView,
    advice: &'a str,
    /// The path and the label of each action.
    acts: Vec<(String, &'a str)>,
}

impl CasePage<'_> {
    /// A time in the evidence is shown in the console's zone.
    fn shown(&self, value: &str) -> String {
        let time = Time::try_from(value.to_owned()).ok().filter(|_| value.ends_with('Z'));
        time.map_or_else(|| value.to_owned(), |time| self.console.zoned(time))
    }
}

pub async fn show(SignedIn(console, _): SignedIn<Read>, path: Result<InPath<CasePath>, ApiError>) -> Response {
    let page = async {
        let CasePath { key } = path?.0;
        let (case, actions) = console.gateway.case_with_actions(&key).await?;
        let mut buttons: Vec<_> = actions.into_iter().map(|action| button(&console, &case, action)).collect();
        let can_reopen = case.resolution.as_ref().is_some_and(|resolution| resolving::can_reopen(&case, resolution));
        buttons.extend(can_reopen.then_some((Act::CaseReopen, console.t("Open again", "重新打开"))));
        let acts = buttons.into_iter().filter_map(|(act, label)| Some((console.offer(act, &key)?, label))).collect();
        let advice = advice::on(console.language, case.reason);
        Ok(pages::page(CasePage { console: &console, case: (&case).into(), advice, acts }))
    };
    console.answer(page.await)
}

fn button(console: &Console, case: &Case, action: Action) -> (Act, &'static str) {
    let is_by_hand = matches!(case.matter, Some(CaseTarget::RefundByHand(_)));
    match action {
        Action::Accept => (Act::CaseAccept, console.t("Accept as the payment", "接受为订单付款")),
        Action::Attach => (Act::CaseAttach, console.t("Count as part of a payment", "计为分次付款之一")),
        Action::Refund if is_by_hand => (Act::CaseRefund, console.t("Record the transfer", "登记转账")),
        Action::Refund => (Act::CaseRefund, console.t("Refund", "退款")),
        Action::Record if case.reason == Reason::DisputeConflict => {
            (Act::CaseRecord, console.t("Record this outcome", "登记此结果"))
        }
        Action::Record => (Act::CaseRecord, console.t("Record a refund made at the channel", "补记渠道已做的退款")),
        Action::Release => (Act::CaseRelease, console.t("The channel made no refund", "渠道并未退款")),
        Action::Dismiss if is_by_hand => (Act::CaseDismiss, console.t("Fail the refund", "将退款记为失败")),
        Action::Dismiss => (Act::CaseDismiss, console.t("Dismiss", "忽略")),
    }
}
