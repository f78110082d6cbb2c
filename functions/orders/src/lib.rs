//! The `orders` function: the public API and the pay page. [`routes`] serves both, and [`api`] lists the API's routes.

mod basket;
mod caller;
mod catalogue;
mod cors;
mod guide;
mod orders;
mod pay_page;
mod portal_link;
mod purchase;
mod receipts;
mod redemptions;
mod refunds;
mod subscriptions;

use axum::{Router, middleware};
use paylatch_gateway::{
    Deployment,
    http::{
        routes::{Route, Routes},
        web,
    },
};

/// The statuses with which a request for a session can be refused.
const NO_SESSION: &[u16] = &[404, 409, 502];

/// The public API and the pay page.
pub fn routes(deployment: &Deployment) -> Router<Deployment> {
    api(Router::new())
        // Set before the layer, so that a preflight passes through it.
        .method_not_allowed_fallback(web::wrong_method)
        .layer(middleware::from_fn_with_state(deployment.clone(), cors::allow_listed_origins))
        .merge(pay_page::routes())
}

/// Adds the public API's routes.
pub fn api<R: Routes>(routes: R) -> R {
    routes
        .add(
            Route::post("/api/v2/orders", "createOrder", "Create an order").signed().refuses(NO_SESSION),
            orders::create,
        )
        .add(Route::get("/api/v2/orders", "findOrders", "List your orders of one customer or reference"), orders::list)
        .add(Route::get("/api/v2/orders/{order_no}", "getOrder", "View an order"), orders::view)
        .add(
            Route::post("/api/v2/orders/{order_no}/retry", "retryOrder", "Open another session").refuses(NO_SESSION),
            orders::retry,
        )
        .add(
            Route::post("/api/v2/orders/{order_no}/cancel", "cancelOrder", "Cancel an unpaid order").refuses(&[409]),
            orders::cancel,
        )
        .add(
            Route::post("/api/v2/orders/{order_no}/receipt", "sendOrderReceipt", "Send a store's receipt for an order")
                .refuses(&[409, 429]),
            receipts::for_order,
        )
        .add(
            Route::post("/api/v2/receipts", "sendReceipt", "Send a store's receipt for a customer")
                .signed()
                .refuses(&[409, 429]),
            receipts::for_customer,
        )
        .add(Route::post("/api/v2/refunds", "createRefund", "Start a refund").signed().refuses(&[404]), refunds::create)
        .add(Route::get("/api/v2/refunds/{refund_no}", "getRefund", "View a refund"), refunds::view)
        .add(
            Route::post("/api/v2/redemptions", "redeemCode", "Redeem a code").signed().refuses(&[404]),
            redemptions::create,
        )
        .add(
            Route::post("/api/v2/subscriptions", "createSubscription", "Start a subscription")
                .signed()
                .refuses(NO_SESSION),
            subscriptions::create,
        )
        .add(
            Route::get("/api/v2/subscriptions", "findSubscriptions", "List a customer's subscriptions"),
            subscriptions::list,
        )
        .add(
            Route::get("/api/v2/subscriptions/{subscription_no}", "getSubscription", "View a subscription"),
            subscriptions::view,
        )
        .add(
            Route::post(
                "/api/v2/subscriptions/{subscription_no}/cancel",
                "cancelSubscription",
                "Cancel a subscription",
            )
            .refuses(&[409]),
            subscriptions::cancel,
        )
        .add(
            Route::post("/api/v2/subscriptions/{subscription_no}/resume", "resumeSubscription", "Undo a cancellation")
                .refuses(&[409]),
            subscriptions::resume,
        )
        .add(
            Route::post(
                "/api/v2/subscriptions/{subscription_no}/change",
                "changeSubscription",
                "Change the plan or the quantity",
            )
            .refuses(&[409]),
            subscriptions::change,
        )
        .add(
            Route::post(
                "/api/v2/subscriptions/{subscription_no}/portal",
                "openPortal",
                "Get a link to the buyer's portal",
            ),
            subscriptions::portal,
        )
        .add(
            Route::get("/api/v2/entitlements", "listEntitlements", "What a customer may use now"),
            subscriptions::entitlements,
        )
        .add(Route::get("/api/v2/methods", "listMethods", "List the ways to pay"), catalogue::methods)
        .add(Route::get("/api/v2/products", "listProducts", "List the active products"), catalogue::products)
        .add(Route::get("/api/v2/openapi.json", "getOpenApi", "This description"), catalogue::openapi)
        .add(Route::get("/healthz", "getHealth", "Whether the gateway has its configuration"), catalogue::health)
        .add(
            Route::post("/api/checkout/create", "createGuideOrder", "Create an order, as in Clink's guide")
                .signed()
                .refuses(NO_SESSION),
            guide::create,
        )
        .add(Route::get("/api/orders/{order_no}", "getGuideOrder", "View an order, as in Clink's guide"), guide::view)
}
