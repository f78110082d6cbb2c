//! What an operator can do.

use paylatch_domain::model::*;
use paylatch_gateway::{
    api::{
        operator::*,
        requests::*,
        team::{EraseCustomer, ErasedView},
        views::RefundView,
    },
    http::{
        extractors::JsonBody,
        requests::Retried,
        web::{self, ApiError, OrderPath, Reply},
    },
};

use super::noted::{Noted, OnlyNote};
use crate::auth::{Administer, May, Support};

pub async fn resolve(May(gateway, _): May<Support>, JsonBody(request): JsonBody<ResolveCase>) -> Reply<CaseView> {
    let request = request.checked()?;
    web::data(CaseView::from(&gateway.resolve_case(&request).await?))
}

pub async fn reopen(May(gateway, _): May<Support>, Noted(request, note): Noted<ReopenCase>) -> Reply<CaseView> {
    web::data(CaseView::from(&gateway.because(note).reopen_case(&request.key).await?))
}

pub async fn retry(May(gateway, _): May<Support>, Noted(request, note): Noted<RetryTasks>) -> Reply<TaskView> {
    let gateway = gateway.because(note);
    let task = match request.checked(&gateway.config.policy)? {
        Retried::Task(key) => gateway.retry_task(&key).await?,
        Retried::All(target) => gateway.retry_all(&target).await?,
    };
    web::data(TaskView::from(&task))
}

pub async fn dismiss(May(gateway, _): May<Administer>, JsonBody(request): JsonBody<DismissTask>) -> Reply<TaskView> {
    let DismissTask { key, note } = request.checked()?;
    web::data(TaskView::from(&gateway.dismiss_task(&key, &note).await?))
}

pub async fn redeliver(May(gateway, _): May<Support>, Noted(request, note): Noted<Redeliver>) -> Reply<TaskView> {
    let Redeliver { id } = request;
    web::data(TaskView::from(&gateway.because(note).redeliver(&id).await?))
}

/// It has always taken any body, so one that cannot be read is no error.
pub async fn ask_channel(
    May(gateway, _): May<Support>,
    OrderPath(order_no): OrderPath,
    body: Result<Noted<OnlyNote>, ApiError>,
) -> Reply<AskedView> {
    let gateway = gateway.because(body.ok().and_then(|Noted(_, note)| note));
    web::data(AskedView { sessions: gateway.ask_channel(&order_no).await? })
}

pub async fn refund(May(gateway, _): May<Support>, JsonBody(request): JsonBody<CreateRefund>) -> Reply<RefundView> {
    web::data(RefundView::from(&request.start(&gateway, &Caller::plain(FencingToken(rand::random())), None).await?))
}

pub async fn probe(May(gateway, _): May<Administer>, JsonBody(probe): JsonBody<Probe>) -> Reply<ProbeView> {
    web::data(gateway.diagnose(probe).await?)
}

pub async fn erase(May(gateway, _): May<Administer>, JsonBody(request): JsonBody<EraseCustomer>) -> Reply<ErasedView> {
    let erased = gateway.erase_customer(&request.customer()?, &request.note).await?;
    let searched_all_callbacks = erased.has_searched_all_callbacks;
    web::data(ErasedView { orders: erased.orders, orders_left: erased.orders_left, searched_all_callbacks })
}
