//! Customers who subscribe, and the merchant who cancels, resumes and changes their subscriptions at awkward moments.
//! Whoever is given an order to pay becomes an ordinary buyer.

use std::time::Duration;

use paylatch_domain::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        billing::{
            changing::{self, PlanChange},
            ending::{self, When},
            gifts, mandates,
            subscribing::{self, Signup},
        },
        checkout::{Started, redemption::Redemption, routing::Choice},
    },
};

use crate::{
    calls::{Call, PAY_PAGE, Returned},
    tally::Mark,
    world::{HOUR, MINUTE, SECOND, Step, World, id, money},
};

const PLANS: [&str; 2] = ["basic", "plus"];
const PROMOTION: &str = "WELCOME";
const CODE: &str = "GIFT";

#[derive(Debug, Clone)]
pub enum Request {
    Subscribe(Box<Signup>),
    Cancel(SubscriptionNo, When),
    Resume(SubscriptionNo),
    Change(PlanChange),
    GiveFreeDays(SubscriptionNo, OrderNo),
    CollectMandate(SubscriptionNo, OrderNo),
}

#[derive(Debug)]
pub enum SubscriberStep {
    SignUp(String),
    FollowLink(OrderNo),
    /// The run's time is up, and every subscription is ended so that it can come to rest.
    EndAll,
}

impl Request {
    /// Gives the order that the customer is then sent to pay, if there is one.
    pub fn rule(&self, draft: &mut Draft<'_>) -> Result<Option<OrderNo>, Halt> {
        match self {
            Self::Subscribe(signup) => {
                let (caller, choice) = (Caller::plain(FencingToken(0)), Choice::of(id("checkout")));
                Ok(match subscribing::subscribe(draft, &caller, signup, &choice, Some(&|_| PAY_PAGE.to_owned()))? {
                    Started::Repeat(RequestResult::Offered(order_no, _)) => Some(order_no),
                    _ => None,
                })
            }
            Self::Cancel(no, when) => ending::cancel(draft, no, None, *when).map(|_| None),
            Self::Resume(no) => ending::resume(draft, no, None).map(|_| None),
            Self::Change(change) => changing::change(draft, change).map(|quote| quote.order_no),
            Self::GiveFreeDays(no, order_no) => gifts::give_free_time(draft, no, id("5 days"), order_no).map(|_| None),
            Self::CollectMandate(no, order_no) => {
                mandates::collect(draft, no, order_no).map(|()| Some(order_no.clone()))
            }
        }
    }
}

impl World {
    /// Turns the run into one of subscriptions, which lasts this long.
    pub fn sell_plans(&mut self, length: Duration) {
        self.plans_until = Some(self.now + length);
        // The daily check is left to the other runs, because it would have every day of the years to read.
        self.policy
            .accounts
            .retain(|account| account.pool.as_ref().is_none_or(|pool| pool.matching == Matching::Amount));
        for account in &mut self.policy.accounts {
            account.books = None;
            account.traits.keeps_mandates = account.source.channel.as_str() == "cards";
        }
        let every: Interval = id(if length > 365 * DAY || self.chance(30) { "1 month" } else { "1 week" });
        let trial = self.chance(40).then(|| id("7 days"));
        for (sku, times) in PLANS.into_iter().zip(1..) {
            let prices = vec![
                money(999 * times, id("USD")),
                money(1500 * times, id("JPY")),
                money(10_000_000 * times, id("USDT")),
            ];
            let product = Product::new(id(sku), sku.to_owned(), prices, true).expect("a valid product");
            self.preload(Product { recurrence: Some(Recurrence { every, trial, group: id("plans") }), ..product });
        }
        let reduction = Reduction::Share(if self.chance(30) { WHOLE_PRICE } else { 2500 });
        self.preload(Promotion { periods: 2.try_into().ok(), ..Promotion::new(id(PROMOTION), reduction) });
        self.preload_codes(id(PLANS[0]), &[CODE]);
        // An outage is moved to around a renewal.
        let shift = trial.unwrap_or(every).after(self.now, 1).since(self.now) - self.rng.u32(..120) * MINUTE;
        for downtime in [&mut self.weather.channel_down, &mut self.weather.receiver_down] {
            downtime.times = downtime.times.start + shift..downtime.times.end + shift;
        }
        for customer in 0..self.rng.u8(1..=2) {
            self.within(MINUTE, Step::Subscriber(SubscriberStep::SignUp(format!("customer {customer}"))));
        }
        self.after(length, Step::Subscriber(SubscriberStep::EndAll));
    }

    fn new_order_no(&mut self) -> OrderNo {
        let serial = self.serial();
        self.policy.order_prefix.order_no(serial.into())
    }

    pub fn is_past_plans(&self) -> bool {
        self.plans_until.is_some_and(|until| until <= self.now)
    }

    pub fn subscriber_acts(&mut self, step: SubscriberStep) {
        match step {
            SubscriberStep::SignUp(_) if self.is_past_plans() => {}
            SubscriberStep::SignUp(customer) => self.sign_up(&customer),
            SubscriberStep::FollowLink(order_no) => self.add_buyer_of(order_no),
            SubscriberStep::EndAll => {
                let live: Vec<_> = self
                    .all::<Subscription>()
                    .filter(|one| one.ending(self.now).is_none())
                    .map(|one| one.no.clone())
                    .collect();
                live.into_iter().for_each(|no| self.invoke(Call::Billing(Request::Cancel(no, When::Now))));
            }
        }
    }

    /// Often twice at once, and now and then for another plan.
    fn sign_up(&mut self, customer: &str) {
        let promotion_code = self.chance(20).then(|| id(PROMOTION));
        for _ in 0..self.rng.u8(1..=2) {
            let sku = id(PLANS[usize::from(self.chance(15))]);
            let signup = Signup {
                subscription_no: SubscriptionNo::random(self.serial().into()),
                order_no: self.new_order_no(),
                purchase: Purchase {
                    system: Some(id("shop")),
                    customer_id: Some(customer.to_owned()),
                    ..Purchase::of(sku)
                },
                wants_trial: true,
                allowed_methods: Vec::new(),
                allowed_currencies: Vec::new(),
                promotion_code: promotion_code.clone(),
            };
            self.within(SECOND, Step::Invoke(Call::Billing(Request::Subscribe(signup.into())).into()));
        }
    }

    pub fn request_returned(&mut self, request: Request, returned: Returned) {
        match returned {
            Returned::ToPay(order_no) => self.add_buyer_of(order_no),
            Returned::Nothing => self.within(MINUTE, Step::Invoke(Call::Billing(request).into())),
            _ => {}
        }
    }

    /// The merchant passes a link on to the customer, and may do something to the subscription.
    pub fn subscription_event_accepted(&mut self, SubscriptionDelivery { event, purchase, .. }: &SubscriptionDelivery) {
        let (no, customer) = (event.subscription_no.clone(), purchase.customer_id.clone().unwrap_or_default());
        let is_request = matches!(event.topic, Topic::SubscriptionRenewalDue | Topic::SubscriptionPaymentFailed);
        for _ in 0..if is_request { self.rng.u8(..4) } else { 0 } {
            // The first retry is a day after a decline.
            let delay = [Duration::ZERO, DAY - MINUTE, self.rng.u32(..20) * DAY][self.rng.usize(..3)];
            event
                .standing
                .open_order_no
                .iter()
                .for_each(|order_no| self.after(delay, Step::Subscriber(SubscriberStep::FollowLink(order_no.clone()))));
        }
        if event.topic == Topic::SubscriptionEnded {
            let delay = [MINUTE, HOUR, 5 * DAY][self.rng.usize(..3)];
            return self.after(delay, Step::Subscriber(SubscriberStep::SignUp(customer)));
        }
        if self.is_past_plans() || event.topic == Topic::SubscriptionUpdated && !event.standing.cancel_at_period_end {
            return;
        }
        let (order_no, when) = (self.new_order_no(), if self.rng.bool() { When::Now } else { When::PeriodEnd });
        let call = match self.rng.u8(..100) {
            ..60 if event.standing.cancel_at_period_end => Call::Billing(Request::Resume(no)),
            ..5 => Call::Billing(Request::Cancel(no, when)),
            5..11 => {
                let plan = id(PLANS[self.rng.usize(..2)]);
                Call::Billing(Request::Change(PlanChange {
                    subscription_no: no,
                    system: None,
                    plan,
                    quantity: None,
                    when,
                    order_no,
                }))
            }
            11..13 => Call::Billing(Request::GiveFreeDays(no, order_no)),
            13..17 => Call::Billing(Request::CollectMandate(no, order_no)),
            17..19 => {
                let code = SecretCode::typed(CODE);
                let request = Redemption {
                    code,
                    order_no,
                    system: id("shop"),
                    customer_id: customer,
                    customer_email: None,
                    biz_ref: None,
                    metadata: None,
                };
                Call::Redeem(Caller::plain(FencingToken(self.serial())), request)
            }
            _ => return,
        };
        self.tally.count(Mark::Total("requests about a subscription"));
        // Half of them race the renewal.
        let renewal = event
            .standing
            .paid_through
            .filter(|_| self.rng.bool())
            .map(|at| at + self.rng.u32(..70_000) * Duration::from_millis(1));
        match renewal {
            Some(at) => self.after(at.since(self.now), Step::Invoke(call.into())),
            None => self.within(5 * DAY, Step::Invoke(call.into())),
        }
    }
}
