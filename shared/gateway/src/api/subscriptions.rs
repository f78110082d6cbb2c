//! The requests and the replies that concern subscriptions.

use paylatch_channels::Client;
use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::billing::ending::When,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    Line, Time,
    codes::RedeemingCustomer,
    requests::MAX_ALLOWED,
    views::{Amount, OfferView},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateSubscription {
    /// The sku of a product that has `every`.
    pub plan: Sku,
    /// A channel, a name from `[methods]`, or `checkout` to let the buyer choose on the pay page.
    pub method: Method,
    pub customer: RedeemingCustomer,
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: Option<u32>,
    /// With false, the plan's trial is left out.
    pub trial: Option<bool>,
    pub currency: Option<Currency>,
    pub region: Option<Region>,
    /// A card is saved only with `redirect`.
    pub render_type: Option<RenderType>,
    /// Your own reference. It is also each order's.
    pub biz_ref: Option<Line<128>>,
    /// Where the buyer goes after each payment by hand, with that order's `order_no` added to its query.
    #[schemars(length(max = 1024))]
    pub return_url: Option<String>,
    #[schemars(length(max = 1024))]
    pub cancel_url: Option<String>,
    pub client: Option<Client>,
    /// At most 2 KiB. It comes back in webhooks.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub metadata: Option<Box<RawValue>>,
    /// These two bind every order of the subscription.
    #[schemars(length(min = 1, max = MAX_ALLOWED))]
    pub allowed_methods: Option<Vec<Method>>,
    #[schemars(length(min = 1, max = MAX_ALLOWED))]
    pub allowed_currencies: Option<Vec<Currency>>,
    #[schemars(length(min = 1, max = 40))]
    pub promotion_code: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SubscribedView {
    pub subscription_no: SubscriptionNo,
    pub order_no: OrderNo,
    /// Null if the first order needed neither money nor a card. The subscription has then started.
    pub session: Option<OfferView>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelSubscription {
    /// By default, `period_end`.
    pub when: Option<When>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeSubscription {
    pub plan: Sku,
    /// By default, `period_end`.
    pub when: Option<When>,
    /// By default, as it is.
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: Option<u32>,
    /// Gives the amount, and changes nothing.
    pub preview: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangeView {
    /// What is due now.
    #[serde(flatten)]
    pub due: Amount,
    pub order_no: Option<OrderNo>,
    pub pay_url: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenPortal {
    /// Where the portal's link back to the shop leads.
    #[schemars(length(max = 1024))]
    pub return_url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PortalView {
    /// Whoever has it can cancel the subscription, so give it only to a customer who has signed in.
    pub url: String,
    pub expires_at: Time,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GiveFreeDays {
    #[schemars(range(min = 1, max = 1825))]
    pub days: u16,
    /// Any name for this gift. A repeat with the same one gives nothing more.
    pub reference: Line<128>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomerFilter {
    pub customer_id: Line<128>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnSubscriptionsFilter {
    pub customer_id: Line<128>,
    pub cursor: Option<String>,
    /// By default, 50.
    #[schemars(range(min = 1, max = 200))]
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionView {
    pub subscription_no: SubscriptionNo,
    pub status: SubscriptionStatus,
    /// The plan of the present period.
    pub plan: Sku,
    pub quantity: u32,
    pub group: Group,
    pub customer_id: Option<String>,
    pub biz_ref: Option<String>,
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub metadata: Option<Box<RawValue>>,
    /// The channel that last paid.
    pub method: Method,
    pub recurring_kind: RecurringKind,
    /// Of the next renewal.
    #[serde(flatten)]
    pub next: Amount,
    pub paid_through: Option<Time>,
    /// `paid_through`, plus grace while a renewal is expected.
    pub access_until: Option<Time>,
    pub cancel_at_period_end: bool,
    /// These two are set if another plan or quantity will follow.
    pub next_plan: Option<Sku>,
    pub next_quantity: Option<u32>,
    pub open_order_no: Option<OrderNo>,
    /// Where the buyer can pay the open order.
    pub pay_url: Option<String>,
    pub end_reason: Option<EndReason>,
    /// It was bought with a store's test account.
    pub test: bool,
    /// Of its latest event.
    pub sequence: u32,
}

/// Gives the address of an order's pay page.
pub type PayUrl<'a> = &'a dyn Fn(&OrderNo) -> Option<String>;

impl SubscriptionView {
    pub fn of(subscription: &Subscription, now: Timestamp, pay_url: PayUrl<'_>) -> Self {
        let Subscription { no, purchase, group, sequence, .. } = subscription;
        Self::new((no, *sequence), Standing::of(subscription, now), purchase, group, pay_url)
    }

    pub(crate) fn announced(
        SubscriptionDelivery { event, purchase, group }: &SubscriptionDelivery,
        pay_url: PayUrl<'_>,
    ) -> Self {
        Self::new((&event.subscription_no, event.sequence), event.standing.clone(), purchase, group, pay_url)
    }

    fn new(
        (no, sequence): (&SubscriptionNo, u32),
        standing: Standing,
        purchase: &Purchase,
        group: &Group,
        pay_url: PayUrl<'_>,
    ) -> Self {
        let (next_plan, next_quantity) = standing.next_plan.unzip();
        Self {
            subscription_no: no.clone(),
            status: standing.status,
            plan: standing.plan,
            quantity: standing.quantity,
            group: group.clone(),
            customer_id: purchase.customer_id.clone(),
            biz_ref: purchase.biz_ref.clone(),
            metadata: purchase.metadata.clone().and_then(|text| RawValue::from_string(text).ok()),
            method: standing.method,
            recurring_kind: standing.recurring_kind,
            next: standing.next_amount.into(),
            paid_through: standing.paid_through.map(Time),
            access_until: standing.access_until.map(Time),
            cancel_at_period_end: standing.cancel_at_period_end,
            next_plan,
            next_quantity,
            pay_url: standing.open_order_no.as_ref().and_then(pay_url),
            open_order_no: standing.open_order_no,
            end_reason: standing.end_reason,
            test: standing.is_test,
            sequence,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct EntitlementView {
    pub group: Group,
    pub plan: Sku,
    pub quantity: u32,
    pub subscription_no: SubscriptionNo,
    pub access_until: Time,
    pub test: bool,
}

impl EntitlementView {
    /// `None` unless the subscription gives access now.
    pub fn of(subscription: &Subscription, now: Timestamp) -> Option<Self> {
        let period = subscription.period_at(now).filter(|_| subscription.gives_access(now))?;
        Some(Self {
            group: subscription.group.clone(),
            plan: period.sku.clone(),
            quantity: period.quantity,
            subscription_no: subscription.no.clone(),
            access_until: Time(subscription.access_until()?),
            test: subscription.is_test(),
        })
    }
}
