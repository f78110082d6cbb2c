//! `paylatch purchases`.

use clap::Subcommand;
use paylatch_domain::model::{MirrorKey, SystemName};
use serde_json::json;

use super::{Listing, client::Client, output::Columns};

const PURCHASES: Columns = &["key", "created_at", "status", "customer_id"];

#[derive(Subcommand)]
pub enum Purchases {
    /// List those that are not booked, newest first. The statuses are pending, unowned and unknown_product
    List(Listing),
    /// Give a purchase to a customer, also one that another has claimed
    Assign {
        /// The purchase_key of an order or a case, or a key from the list
        key: MirrorKey,
        #[arg(long)]
        system: SystemName,
        #[arg(long, value_name = "ID")]
        customer: String,
    },
}

pub async fn run(client: &Client, verb: Purchases) -> anyhow::Result<()> {
    match verb {
        Purchases::List(listing) => client.show_list("purchases", PURCHASES, &listing, None).await,
        Purchases::Assign { key, system, customer } => {
            let body = json!({ "key": key, "system": system, "customer": { "id": customer } });
            client.show(&client.act(&["admin", "purchases", "assign"], body).await?)
        }
    }
}
