//! A run in which everything is sold in an app: its buyers and their receipts, the merchant, and what is audited.

use paylatch_auditor::Finding;
use paylatch_domain::{
    Commit, Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        billing::{
            ending::{self, When},
            subscribing::{self, Signup},
        },
        checkout::{self, NewOrder, Opened, Started, pricing::Basket, routing::Choice},
        mirroring::{
            assigning,
            receipts::{self, Submission},
        },
    },
};

use crate::{
    calls::{Call, Returned},
    store::{self, PLANS, UNLISTED},
    tally::Mark,
    world::{HOUR, MINUTE, Step, World, id, money},
};

const DAYS: u32 = 30;
/// How long the gateway may take to learn of a change: a day for the store's record, and some more for retries.
const CATCHING_UP: std::time::Duration = std::time::Duration::from_hours(30);
const ONE_OFF: &str = "pro";

#[derive(Debug, Clone)]
pub enum AppRequest {
    Order(Caller, OrderNo, Box<Purchase>),
    /// The session of that order has this account token.
    Opened(Caller, Box<Order>, SessionNo, SessionRef),
    Receipt(Box<Submission>),
    Assign(MirrorKey, Owner),
    Cancel(SubscriptionNo),
}

#[derive(Debug)]
pub enum AppStep {
    Shop,
    Audit,
}

impl AppRequest {
    pub fn rule(&self, draft: &mut Draft<'_>) -> Result<Returned, Halt> {
        let choice = Choice::of(store::source().channel);
        match self {
            Self::Order(caller, order_no, purchase) if purchase.sku.as_str() == ONE_OFF => {
                let order = NewOrder { order_no: order_no.clone(), purchase: *purchase.clone(), expected_minor: None };
                checkout::create_basket(draft, caller, &order, &Basket::default(), &choice).map(Returned::Started)
            }
            Self::Order(caller, order_no, purchase) => {
                let signup = Signup {
                    subscription_no: SubscriptionNo::random(caller.token.0.into()),
                    order_no: order_no.clone(),
                    purchase: *purchase.clone(),
                    wants_trial: false,
                    allowed_methods: Vec::new(),
                    allowed_currencies: Vec::new(),
                    promotion_code: None,
                };
                subscribing::subscribe(draft, caller, &signup, &choice, None).map(Returned::Started)
            }
            Self::Opened(caller, order, no, token) => {
                let render =
                    Render::StorePurchase { product_id: id(order.purchase.sku.as_str()), account_token: token.clone() };
                let opened = Opened { reference: token.clone(), render, expires_at: None };
                checkout::record_opening(draft, caller, &order.no, *no, Some(&opened)).map(|_| Returned::Done)
            }
            Self::Receipt(submission) => {
                receipts::submit(draft, &Caller::plain(FencingToken(0)), submission).map(|_| Returned::Done)
            }
            Self::Assign(key, owner) => assigning::assign(draft, key, owner).map(|_| Returned::Done),
            Self::Cancel(no) => ending::cancel(draft, no, None, When::PeriodEnd).map(|_| Returned::Done),
        }
    }
}

impl World {
    pub fn sells_in_app(&self) -> bool {
        self.store.until.is_some()
    }

    pub fn sell_in_app(&mut self) {
        self.store.until = Some(self.now + DAYS * DAY);
        let skus = PLANS.into_iter().chain([ONE_OFF]);
        let products = skus.map(|sku| SourceProduct { id: id(sku), sku: id(sku), is_trial: false }).collect();
        let account = Account {
            mirroring: Some(Mirroring { kind: RecurringKind::StoreManaged, products, cancels: Cancels::AtPeriodEnd }),
            render_types: vec![RenderType::IapReceipt],
            ..Account::new(
                store::source(),
                Vec::new(),
                Traits {
                    answers_queries: false,
                    sends_refunds: false,
                    keeps_refund_status: false,
                    ..Traits::default()
                },
            )
        };
        self.invoke(Call::KeepDaily(Box::new(account.clone())));
        self.policy.accounts = vec![account];
        for sku in PLANS {
            let product =
                Product::new(id(sku), sku.to_owned(), vec![money(999, id("USD"))], true).expect("a valid product");
            let recurrence = Recurrence { every: id("1 week"), trial: None, group: id("plans") };
            self.preload(Product { recurrence: Some(recurrence), ..product });
        }
        let shift = if self.rng.bool() { 7 * DAY - HOUR } else { MINUTE };
        let downtime = &mut self.weather.channel_down.times;
        *downtime = downtime.start + shift..downtime.end + shift;
        (0..self.rng.u8(1..=3)).for_each(|_| self.within(10 * DAY, Step::App(AppStep::Shop)));
        (1..DAYS + 10).for_each(|day| self.after(day * DAY, Step::App(AppStep::Audit)));
    }

    fn customer(&mut self) -> Owner {
        Owner::customer(id("shop"), format!("customer {}", self.rng.u8(..2)), None)
    }

    pub fn app_acts(&mut self, step: AppStep) -> Finding {
        match step {
            AppStep::Audit => return self.audit_access(),
            // It is bought in the store's own app, so it has no token.
            AppStep::Shop if self.chance(30) => {
                let product = [PLANS[0], PLANS[1], ONE_OFF, UNLISTED][self.rng.usize(..4)];
                let purchase = self.buy_at_store(product, None, None);
                self.send_receipts(&purchase, None);
            }
            AppStep::Shop => {
                let (sku, serial) = ([PLANS[0], PLANS[1], ONE_OFF][self.rng.usize(..3)], self.serial());
                let Owner { system, customer_id, .. } = self.customer();
                let purchase = Box::new(Purchase { system, customer_id, ..Purchase::of(id(sku)) });
                let order_no = self.policy.order_prefix.order_no(serial.into());
                self.invoke(Call::App(AppRequest::Order(Caller::plain(FencingToken(serial)), order_no, purchase)));
            }
        }
        Ok(())
    }

    /// Often none, often several, and now and then in another customer's name.
    fn send_receipts(&mut self, purchase: &PurchaseRef, buyer: Option<Owner>) {
        for _ in 0..self.rng.u8(..3) {
            let claimant = buyer.clone().filter(|_| self.chance(80)).unwrap_or_else(|| self.customer());
            let receipt = StoreReceipt { names: Hint { purchase: purchase.clone(), charge: None }, is_signed: false };
            let request = AppRequest::Receipt(Submission { source: store::source(), receipt, claimant }.into());
            self.within(HOUR, Step::Invoke(Call::App(request).into()));
        }
        if self.chance(15) {
            let request = AppRequest::Assign(Mirror::key_at(&store::source(), purchase), self.customer());
            self.within(20 * DAY, Step::Invoke(Call::App(request).into()));
        }
    }

    pub fn app_request_returned(&mut self, request: AppRequest, returned: Returned) {
        match (request, returned) {
            (AppRequest::Order(caller, ..), Returned::Started(Started::Opening(order, no))) => {
                let token = id(&format!("token{}", self.serial()));
                self.invoke(Call::App(AppRequest::Opened(caller, order, no, token)));
            }
            (AppRequest::Opened(_, order, _, token), Returned::Done) => {
                // The app may hand the token over with another product, or twice.
                for _ in 0..if self.chance(10) { 2 } else { 1 } {
                    let product = if self.chance(10) {
                        [ONE_OFF, PLANS[0]][self.rng.usize(..2)]
                    } else {
                        order.purchase.sku.as_str()
                    };
                    let purchase = self.buy_at_store(product, Some(token.clone()), None);
                    let buyer =
                        Owner::customer(id("shop"), order.purchase.customer_id.clone().unwrap_or_default(), None);
                    self.send_receipts(&purchase, Some(Owner { order_no: Some(order.no.clone()), ..buyer }));
                }
            }
            (request @ AppRequest::Receipt(_), Returned::Nothing) => {
                self.within(MINUTE, Step::Invoke(Call::App(request).into()))
            }
            _ => {}
        }
    }

    /// The business system has been sent this.
    pub fn app_webhook(&mut self, call: &OutboundCall) -> Finding {
        match call {
            OutboundCall::Deliver(delivery) if delivery.announcement.news.topic() == Topic::PaymentSucceeded => {
                return self.store.auditor.payment_announced(delivery.order_no.as_str(), &delivery.id());
            }
            OutboundCall::DeliverSubscription(delivery) if self.chance(5) => {
                let request = AppRequest::Cancel(delivery.event.subscription_no.clone());
                self.within(7 * DAY, Step::Invoke(Call::App(request).into()));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn report_mirrored(&mut self, commit: &Commit) -> Finding {
        for case in commit.records::<Case>().filter(|case| case.resolution.is_none()) {
            self.tally.count(Mark::Case(case.reason));
            if !matches!(
                case.reason,
                Reason::DuplicateSubscription | Reason::UnclaimedPurchase | Reason::UnknownProduct
            ) {
                return Err(format!("a truthful store brought about {}", case.key));
            }
        }
        for order in commit.records::<Order>() {
            // An operator's move makes an order that no charge pays.
            if let Some(payment) = order.payment.as_ref().filter(|payment| payment.session != SessionNo::NONE) {
                let amounts = (payment.collected.minor(), order.refunded_minor());
                self.store.auditor.order_paid(order.no.as_str(), payment.attempt.as_str(), amounts)?;
            }
        }
        Ok(())
    }

    fn audit_access(&self) -> Finding {
        let down = &self.weather.channel_down.times;
        if !down.is_empty() && (down.start..down.end + CATCHING_UP).contains(&self.now) {
            return Ok(());
        }
        for (purchase, bought) in &self.store.purchases {
            let key = Mirror::key_at(&store::source(), purchase);
            let is_owned =
                bought.has_owner || self.stored::<Mirror>(&key).is_some_and(|mirror| mirror.order_no.is_some());
            if is_owned && bought.changed_at + CATCHING_UP < self.now {
                let is_its = |one: &&Subscription| one.mirror.as_ref().is_some_and(|mirrored| mirrored.key == key);
                let giving = self.all::<Subscription>().filter(is_its).filter(|one| one.gives_access(self.now)).count();
                self.store.auditor.compare_access(
                    purchase.as_str(),
                    bought.entitled_until(self.now).is_some(),
                    giving,
                )?;
            }
        }
        Ok(())
    }
}
