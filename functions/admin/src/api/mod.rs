//! The operator API.

mod actions;
pub mod books;
pub mod codes;
mod ledger;
pub mod lists;
mod noted;
mod products;
mod purchases;
pub mod report;
pub mod subscriptions;

use paylatch_domain::model::*;
use paylatch_gateway::{
    api::{operator::*, purchases::PurchaseRow, team::AuditRow},
    http::{
        extractors::{InPath, PathParameters},
        routes::{Route, Routes},
        web::{self, ApiError, OrderPath, Reply},
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::auth::{Administer, KeepBooks, May, Read};

/// The statuses with which an action can be refused.
const NOT_POSSIBLE: &[u16] = &[404, 409];

/// Adds the operator API's routes.
pub fn api<R: Routes>(routes: R) -> R {
    routes
        .add(Route::get("/api/v2/admin/orders", "listOrders", "List or search orders"), lists::orders)
        .add(Route::get("/api/v2/admin/orders/{order_no}", "getOrderFile", "All that is known of an order"), order)
        .add(
            Route::post("/api/v2/admin/orders/{order_no}/query", "askChannel", "Ask the channels now"),
            actions::ask_channel,
        )
        .add(
            Route::get("/api/v2/admin/subscriptions", "listSubscriptions", "List or search subscriptions"),
            subscriptions::list,
        )
        .add(
            Route::get(
                "/api/v2/admin/subscriptions/{subscription_no}",
                "getSubscriptionFile",
                "A subscription with its orders",
            ),
            subscriptions::view,
        )
        .add(
            Route::post(
                "/api/v2/admin/subscriptions/{subscription_no}/cancel",
                "cancelAsOperator",
                "Cancel any subscription",
            )
            .refuses(NOT_POSSIBLE),
            subscriptions::cancel,
        )
        .add(
            Route::post(
                "/api/v2/admin/subscriptions/{subscription_no}/free-days",
                "giveFreeDays",
                "Add free days, which moves the next charge",
            )
            .refuses(NOT_POSSIBLE),
            subscriptions::give_free_days,
        )
        .add(
            Route::get(
                "/api/v2/admin/purchases",
                "listPurchases",
                "List the purchases at a source that are not booked",
            ),
            lists::list::<Read, Mirror, PurchaseRow>,
        )
        .add(
            Route::post("/api/v2/admin/purchases/assign", "assignPurchase", "Give a purchase to a customer")
                .refuses(NOT_POSSIBLE),
            purchases::assign,
        )
        .add(Route::get("/api/v2/admin/cases", "listCases", "List cases"), lists::list::<Read, Case, CaseView>)
        .add(Route::get("/api/v2/admin/cases/{key}", "getCase", "View a case"), case)
        .add(
            Route::post("/api/v2/admin/cases/resolve", "resolveCase", "Resolve a case").refuses(NOT_POSSIBLE),
            actions::resolve,
        )
        .add(
            Route::post("/api/v2/admin/cases/reopen", "reopenCase", "Open a resolved case again").refuses(NOT_POSSIBLE),
            actions::reopen,
        )
        .add(Route::get("/api/v2/admin/tasks", "listTasks", "List tasks"), lists::list::<Read, Task, TaskView>)
        .add(
            Route::post(
                "/api/v2/admin/tasks/retry",
                "retryTask",
                "Run a task again, or all of a system's or an account's",
            )
            .refuses(NOT_POSSIBLE),
            actions::retry,
        )
        .add(
            Route::post("/api/v2/admin/tasks/dismiss", "dismissTask", "Give up a task that is failing")
                .refuses(NOT_POSSIBLE),
            actions::dismiss,
        )
        .add(Route::get("/api/v2/admin/outages", "listOutages", "List the accounts and systems that are down"), outages)
        .add(
            Route::get("/api/v2/admin/events", "listEvents", "List channels' events"),
            lists::list::<Read, Event, EventView>,
        )
        .add(
            Route::post("/api/v2/admin/events/redeliver", "redeliver", "Send a webhook again").refuses(NOT_POSSIBLE),
            actions::redeliver,
        )
        .add(
            Route::post("/api/v2/admin/refunds", "refundAsOperator", "Refund any order").refuses(&[404, 409, 422]),
            actions::refund,
        )
        .add(
            Route::get("/api/v2/admin/products", "listAllProducts", "List products"),
            lists::list::<Read, Product, ProductRow>,
        )
        .add(Route::put("/api/v2/admin/products", "putProducts", "Add or replace products by sku"), products::put)
        .add(
            Route::get("/api/v2/admin/promotions", "listPromotions", "List promotions, with their uses"),
            codes::list_promotions,
        )
        .add(
            Route::put("/api/v2/admin/promotions", "putPromotions", "Add or replace promotions by code"),
            codes::put_promotions,
        )
        .add(
            Route::get("/api/v2/admin/code-batches", "listCodeBatches", "List batches of codes, with their uses"),
            codes::list_batches,
        )
        .add(
            Route::post("/api/v2/admin/code-batches", "createCodeBatch", "Make redemption codes").refuses(&[404]),
            codes::create_batch,
        )
        .add(
            Route::post(
                "/api/v2/admin/code-batches/{batch_no}/revoke",
                "revokeCodeBatch",
                "Revoke a batch's unspent codes",
            ),
            codes::revoke,
        )
        .add(Route::get("/api/v2/admin/ledger", "listLedger", "List movements of money, oldest first"), ledger::list)
        .add(
            Route::post("/api/v2/admin/reconciliations", "reconcile", "Check an account's day against the channel")
                .refuses(&[409]),
            books::start,
        )
        .add(
            Route::get(
                "/api/v2/admin/reconciliations/{account}/{date}",
                "getReconciliation",
                "View a day's reconciliation",
            ),
            books::view,
        )
        .add(
            Route::post("/api/v2/admin/statements", "uploadRows", "Upload rows of a statement to reconcile"),
            books::upload,
        )
        .add(
            Route::get("/api/v2/admin/report", "getReport", "Add up a period, and list its unreconciled days"),
            report::view,
        )
        .add(
            Route::get("/api/v2/admin/disputes", "listDisputes", "List disputes, the open ones first by deadline"),
            lists::disputes,
        )
        .add(
            Route::get("/api/v2/admin/audit", "listAudit", "List what operators have changed"),
            lists::list::<Administer, AuditEntry, AuditRow>,
        )
        .add(
            Route::post("/api/v2/admin/customers/erase", "eraseCustomer", "Erase a customer, and keep the money")
                .refuses(&[409]),
            actions::erase,
        )
        .add(Route::get("/api/v2/admin/setup", "getSetup", "The running configuration"), setup)
        .add(Route::post("/api/v2/admin/probe", "probe", "Try an account or a receiver"), actions::probe)
}

#[derive(Deserialize, JsonSchema)]
pub struct CasePath {
    pub key: CaseKey,
}

impl PathParameters for CasePath {
    fn not_found() -> ApiError {
        Refusal::CaseNotFound.into()
    }
}

async fn order(May(gateway, _): May<Read>, OrderPath(order_no): OrderPath) -> Reply<OrderFileView> {
    web::data(OrderFileView::of(&gateway.order_file(&order_no).await?, gateway.now()))
}

async fn case(May(gateway, _): May<Read>, InPath(CasePath { key }): InPath<CasePath>) -> Reply<CaseView> {
    web::data(CaseView::from(&gateway.case(&key).await?))
}

async fn outages(May(gateway, _): May<Read>) -> Reply<Vec<OutageView>> {
    web::data(gateway.outages().await?.iter().map(OutageView::from).collect())
}

async fn setup(May(gateway, _): May<KeepBooks>) -> Reply<SetupView> {
    web::data(gateway.setup().await?)
}
