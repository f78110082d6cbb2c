//! The commands that call a running gateway's operator API.

mod client;
mod codes;
mod customers;
mod doctor;
mod import;
mod ledger;
mod output;
mod purchases;
mod reconcile;
mod replay;
mod report;
mod stored_products;
mod subscriptions;

use std::path::PathBuf;

use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use paylatch_domain::model::*;
use serde_json::json;

use self::{client::Client, output::*};

#[derive(Subcommand)]
pub enum Command {
    /// Find and show orders
    Orders(With<Orders>),
    /// Find, show, cancel and extend subscriptions
    Subscriptions(With<subscriptions::Subscriptions>),
    /// List and assign purchases made at an app store
    Purchases(With<purchases::Purchases>),
    /// Show and resolve cases
    Cases(With<Cases>),
    /// List disputes: the open ones first, by the deadline for evidence
    Disputes {
        #[command(flatten)]
        client: Client,
    },
    /// Erase a customer
    Customers(With<customers::Customers>),
    /// List what operators have changed, newest first
    Audit {
        #[command(flatten)]
        listing: Listing,
        #[command(flatten)]
        client: Client,
    },
    /// Add up a month or another period: totals, fees, sales, payouts, and the days that are not yet reconciled
    Report {
        #[command(flatten)]
        options: report::Options,
        #[command(flatten)]
        client: Client,
    },
    /// Show, retry and dismiss tasks
    Tasks(With<Tasks>),
    /// List the accounts and systems that are down
    Outages {
        #[command(flatten)]
        client: Client,
    },
    /// Show channels' events, and send webhooks again
    Events(With<Events>),
    /// Show and start refunds
    Refunds(With<Refunds>),
    /// Show and import products
    Products(With<Products>),
    /// Show, add and replace promotions
    Promotions(With<codes::Promotions>),
    /// Make, show and revoke batches of redemption codes
    Codes(With<codes::Codes>),
    /// Export every movement of money as CSV, and print the totals
    Ledger {
        #[command(flatten)]
        options: ledger::Options,
        #[command(flatten)]
        client: Client,
    },
    /// Check an account's day against the channel's own record. Exits non-zero on a difference
    Reconcile {
        #[command(flatten)]
        options: reconcile::Options,
        #[command(flatten)]
        client: Client,
    },
    /// Check a running gateway's config, credentials and receivers, and say what to enter at each channel
    Doctor {
        /// Also send a test alert to the desk and the pager
        #[arg(long)]
        alerts: bool,
        #[command(flatten)]
        client: Client,
    },
}

#[derive(Args)]
pub struct With<Verb: Subcommand> {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    client: Client,
}

#[derive(Args)]
pub struct Listing {
    #[arg(long)]
    status: Option<String>,
    /// The most rows to show
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
}

#[derive(Subcommand)]
pub enum Orders {
    /// List orders, newest first
    List(Listing),
    /// Find orders by number, biz_ref, customer id, email or sku, or any id of a channel's or a webhook's
    Search {
        text: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show an order with its sessions, refunds, cases, tasks and events
    Show { order_no: OrderNo },
    /// Ask the channels about an order now
    Query { order_no: OrderNo },
}

#[derive(Subcommand)]
pub enum Cases {
    /// List cases, newest first
    List(Listing),
    /// Show a case with its evidence
    Show { key: CaseKey },
    /// Resolve a case with an action and a note
    Resolve {
        key: CaseKey,
        #[arg(long, value_parser = PossibleValuesParser::new(["accept", "attach", "refund", "record", "release", "dismiss"]).try_map(|name| name.parse::<Action>()))]
        action: Action,
        /// Why you chose this action
        #[arg(long)]
        note: String,
        /// For record, the channel's id for the refund. For a refund that you made by hand, the id of the transfer
        #[arg(long)]
        reference: Option<RefundRef>,
        /// For record, how much the channel refunded, in minor units of the currency that was collected
        #[arg(long)]
        amount_minor: Option<std::num::NonZeroU64>,
        /// The order that an unmatched transfer was meant for
        #[arg(long)]
        order_no: Option<OrderNo>,
    },
    /// Open a resolved case again, to take another action on it
    Reopen { key: CaseKey },
}

#[derive(Subcommand)]
pub enum Tasks {
    /// List tasks, newest first
    List {
        #[command(flatten)]
        listing: Listing,
        /// Such as deliver or send_refund
        #[arg(long)]
        kind: Option<String>,
        /// The business system of their order or subscription
        #[arg(long)]
        system: Option<String>,
    },
    /// Run a task now, or every waiting or failed task of a system or an account. A failed task gets all its tries again
    #[command(group(clap::ArgGroup::new("which").required(true)))]
    Retry {
        #[arg(group = "which")]
        key: Option<TaskKey>,
        #[arg(long, group = "which")]
        system: Option<SystemName>,
        #[arg(long, group = "which")]
        account: Option<AccountId>,
    },
    /// Give up a task that has failed or is failing. Dismissing a send_refund fails its refund
    Dismiss {
        key: TaskKey,
        /// Why the task is no longer wanted
        #[arg(long)]
        note: String,
    },
}

#[derive(Subcommand)]
pub enum Events {
    /// List the channels' callbacks, newest first
    List(Listing),
    /// Send one webhook again, by its id
    Redeliver { id: String },
    /// Send again every webhook that has failed for good since a time
    Replay(replay::Options),
}

#[derive(Subcommand)]
pub enum Refunds {
    /// List one order's refunds. For all refunds, use `paylatch ledger`
    List { order_no: OrderNo },
    /// Show a refund's status
    Show { refund_no: RefundNo },
    /// Refund an order's payment
    Create {
        order_no: OrderNo,
        /// Any name for this refund. Running the command again with the same one refunds nothing more
        #[arg(long = "ref", value_name = "NAME")]
        reference: String,
        /// Such as 5.50, in the currency that was paid. By default, all that is left
        #[arg(long)]
        amount: Option<String>,
        /// Why. It is shown on the order, and passed to the channel
        #[arg(long)]
        reason: Option<String>,
        /// Also end the order's subscription now
        #[arg(long)]
        end_subscription: bool,
    },
}

#[derive(Subcommand)]
pub enum Products {
    /// List products, active or not
    List(Listing),
    /// Add or replace products from a CSV file with the columns sku, name, currency, price, and optionally active, every, trial and group
    Import {
        file: PathBuf,
        /// Check the file and show what it would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Orders(With { verb, client }) => match verb {
            Orders::List(listing) => client.show_list("orders", ORDERS, &listing, None).await,
            Orders::Search { text, listing } => client.show_list("orders", ORDERS, &listing, Some(&text)).await,
            Orders::Show { order_no } => client.show_order(&client.get(&["admin", "orders", order_no.as_str()]).await?),
            Orders::Query { order_no } => {
                let asked = client.act(&["admin", "orders", order_no.as_str(), "query"], json!({})).await?;
                eprintln!(
                    "The questions are queued. `paylatch orders show {order_no}` gives the answers, or the errors."
                );
                client.show(&asked)
            }
        },
        Command::Cases(With { verb, client }) => match verb {
            Cases::List(listing) => client.show_list("cases", CASES, &listing, None).await,
            Cases::Show { key } => client.show_case(&client.get(&["admin", "cases", key.as_str()]).await?),
            Cases::Reopen { key } => {
                client.show(&client.act(&["admin", "cases", "reopen"], json!({ "key": key })).await?)
            }
            Cases::Resolve { key, action, note, reference, amount_minor, order_no } => {
                let body = json!({
                    "key": key,
                    "action": action,
                    "note": note,
                    "reference": reference,
                    "amount_minor": amount_minor,
                    "order_no": order_no,
                });
                client.show(&client.post(&["admin", "cases", "resolve"], body).await?)
            }
        },
        Command::Tasks(With { verb, client }) => match verb {
            Tasks::List { listing, kind, system } => {
                let filters =
                    [("kind", kind.as_deref().unwrap_or_default()), ("system", system.as_deref().unwrap_or_default())];
                client.show_filtered("tasks", TASKS, &listing, &filters).await
            }
            Tasks::Retry { key, system, account } => {
                let body = json!({ "key": key, "system": system, "account": account });
                let task = client.act(&["admin", "tasks", "retry"], body).await?;
                if key.is_none() {
                    eprintln!(
                        "This task now runs each of them again. `paylatch outages` and `paylatch tasks list` show what still fails."
                    );
                }
                client.show(&task)
            }
            Tasks::Dismiss { key, note } => {
                client.show(&client.post(&["admin", "tasks", "dismiss"], json!({ "key": key, "note": note })).await?)
            }
        },
        Command::Disputes { client } => {
            client.show_rows(ALL_DISPUTES, rows(&client.get(&["admin", "disputes"]).await?))
        }
        Command::Customers(With { verb, client }) => customers::run(&client, verb).await,
        Command::Audit { listing, client } => client.show_list("audit", AUDIT, &listing, None).await,
        Command::Report { options, client } => report::run(&client, &options).await,
        Command::Outages { client } => client.show_rows(OUTAGES, rows(&client.get(&["admin", "outages"]).await?)),
        Command::Events(With { verb, client }) => match verb {
            Events::List(listing) => client.show_list("events", EVENTS, &listing, None).await,
            Events::Redeliver { id } => {
                client.show(&client.act(&["admin", "events", "redeliver"], json!({ "id": id })).await?)
            }
            Events::Replay(options) => replay::run(&client, &options).await,
        },
        Command::Refunds(With { verb, client }) => refunds(&client, verb).await,
        Command::Products(With { verb, client }) => match verb {
            Products::List(listing) => client.show_list("products", PRODUCTS, &listing, None).await,
            Products::Import { file, dry_run } => import::run(&client, &file, dry_run).await,
        },
        Command::Subscriptions(With { verb, client }) => subscriptions::run(&client, verb).await,
        Command::Purchases(With { verb, client }) => purchases::run(&client, verb).await,
        Command::Promotions(With { verb, client }) => codes::promotions(&client, verb).await,
        Command::Codes(With { verb, client }) => codes::codes(&client, verb).await,
        Command::Ledger { options, client } => ledger::run(&client, &options).await,
        Command::Reconcile { options, client } => reconcile::run(&client, &options).await,
        Command::Doctor { alerts, client } => doctor::run(&client, alerts).await,
    }
}

async fn refunds(client: &Client, verb: Refunds) -> anyhow::Result<()> {
    match verb {
        Refunds::List { order_no } => {
            client.show_rows(REFUNDS, rows(&client.get(&["admin", "orders", order_no.as_str()]).await?["refunds"]))
        }
        Refunds::Show { refund_no } => client.show(&client.get(&["refunds", refund_no.as_str()]).await?),
        Refunds::Create { order_no, reference, amount, reason, end_subscription } => {
            let order = client.get(&["orders", order_no.as_str()]).await?;
            let currency: Currency = order["paid_currency"].as_str().ok_or(Refusal::OrderNotPaid)?.parse()?;
            let amount = amount
                .map(|text| Money::from_major(&text, currency).map_err(|error| anyhow::anyhow!("--amount {error}")));
            let minor = amount.transpose()?.map(Money::minor);
            let mut body = json!({ "order_no": order_no, "biz_refund_ref": reference, "amount_minor": minor, "currency": currency, "reason": reason.or(client.why.clone()) });
            if end_subscription {
                body["end_subscription"] = true.into();
            }
            client.show(&client.post(&["admin", "refunds"], body).await?)
        }
    }
}
