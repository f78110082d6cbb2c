//! What an operator can do.

use paylatch_domain::model::*;
use paylatch_gateway::{
    api::{operator::*, requests::*, views::RefundView},
    http::{
        extractors::JsonBody,
        requests::Retried,
        web::{self, OrderPath, Reply},
    },
};

use crate::auth::Operator;

pub async fn resolve(Operator(gateway): Operator, JsonBody(request): JsonBody<ResolveCase>) -> Reply<CaseView> {
    let request = request.checked()?;
    web::data(CaseView::from(&gateway.resolve_case(&request).await?))
}

pub async fn reopen(Operator(gateway): Operator, JsonBody(request): JsonBody<ReopenCase>) -> Reply<CaseView> {
    web::data(CaseView::from(&gateway.reopen_case(&request.key).await?))
}

pub async fn retry(Operator(gateway): Operator, JsonBody(request): JsonBody<RetryTasks>) -> Reply<TaskView> {
    let task = match request.checked(&gateway.config.policy)? {
        Retried::Task(key) => gateway.retry_task(&key).await?,
        Retried::All(target) => gateway.retry_all(&target).await?,
    };
    web::data(TaskView::from(&task))
}

pub async fn dismiss(Operator(gateway): Operator, JsonBody(request): JsonBody<DismissTask>) -> Reply<TaskView> {
    let DismissTask { key, note } = request.checked()?;
    web::data(TaskView::from(&gateway.dismiss_task(&key, &note).await?))
}

pub async fn redeliver(Operator(gateway): Operator, JsonBody(request): JsonBody<Redeliver>) -> Reply<TaskView> {
    let Redeliver { id } = request;
    web::data(TaskView::from(&gateway.redeliver(&id).await?))
}

pub async fn ask_channel(Operator(gateway): Operator, OrderPath(order_no): OrderPath) -> Reply<AskedView> {
    web::data(AskedView { sessions: gateway.ask_channel(&order_no).await? })
}

pub async fn refund(Operator(gateway): Operator, JsonBody(request): JsonBody<CreateRefund>) -> Reply<RefundView> {
    web::data(RefundView::from(&request.start(&gateway, &Caller::plain(FencingToken(rand::random())), None).await?))
}

pub async fn probe(Operator(gateway): Operator, JsonBody(probe): JsonBody<Probe>) -> Reply<ProbeView> {
    web::data(gateway.diagnose(probe).await?)
}
