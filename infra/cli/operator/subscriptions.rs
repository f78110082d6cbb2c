//! `paylatch subscriptions`.

use clap::Subcommand;
use paylatch_domain::model::SubscriptionNo;
use serde_json::json;

use super::{Listing, client::Client, output::SUBSCRIPTIONS};

#[derive(Subcommand)]
pub enum Subscriptions {
    /// List subscriptions, newest first. The statuses are incomplete, trialing, active, past_due and ended
    List(Listing),
    /// Find subscriptions by number, or by anything that finds one of their orders
    Search {
        text: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show a subscription with its orders and its webhooks
    Show { subscription_no: SubscriptionNo },
    /// Cancel a subscription at the end of its period. Nothing is refunded
    Cancel {
        subscription_no: SubscriptionNo,
        /// End it and its access at once
        #[arg(long)]
        now: bool,
    },
    /// Add free days after the last period, which moves the next renewal
    Extend {
        subscription_no: SubscriptionNo,
        #[arg(long)]
        days: u16,
        /// Any name for this gift. Running the command again with the same one gives nothing more
        #[arg(long = "ref", value_name = "NAME")]
        reference: String,
    },
}

pub async fn run(client: &Client, verb: Subscriptions) -> anyhow::Result<()> {
    let act = async |no: &SubscriptionNo, action: &str, body| {
        client.show(&client.act(&["admin", "subscriptions", no.as_str(), action], body).await?)
    };
    match verb {
        Subscriptions::List(listing) => client.show_list("subscriptions", SUBSCRIPTIONS, &listing, None).await,
        Subscriptions::Search { text, listing } => {
            client.show_list("subscriptions", SUBSCRIPTIONS, &listing, Some(&text)).await
        }
        Subscriptions::Show { subscription_no } => {
            client.show_subscription(&client.get(&["admin", "subscriptions", subscription_no.as_str()]).await?)
        }
        Subscriptions::Cancel { subscription_no, now } => {
            act(&subscription_no, "cancel", json!({ "when": if now { "now" } else { "period_end" } })).await
        }
        Subscriptions::Extend { subscription_no, days, reference } => {
            act(&subscription_no, "free-days", json!({ "days": days, "reference": reference })).await
        }
    }
}
