//! `paylatch customers`.

use anyhow::bail;
use clap::{ArgGroup, Subcommand};
use paylatch_domain::model::SystemName;
use paylatch_gateway::api::team::ErasedView;
use serde_json::json;

use super::client::Client;

/// Each request erases at least one order, and usually hundreds.
const MAX_REQUESTS: usize = 1000;

#[derive(Subcommand)]
pub enum Customers {
    /// Remove a customer's id, email and metadata from all that is stored. The money stays. This cannot be undone
    #[command(group(ArgGroup::new("who").required(true)))]
    Erase {
        #[arg(long, group = "who")]
        email: Option<String>,
        #[arg(long, group = "who", requires = "system", value_name = "ID")]
        customer: Option<String>,
        /// The business system that knows the customer by that id
        #[arg(long, conflicts_with = "email")]
        system: Option<SystemName>,
        /// Why, for the audit trail
        #[arg(long)]
        note: String,
    },
}

pub async fn run(client: &Client, Customers::Erase { email, customer, system, note }: Customers) -> anyhow::Result<()> {
    let body = json!({ "email": email, "customer_id": customer, "system": system, "note": note });
    let mut all = ErasedView { orders: 0, orders_left: 0, searched_all_callbacks: true };
    for _ in 0..MAX_REQUESTS {
        let erased: ErasedView =
            serde_json::from_value(client.post(&["admin", "customers", "erase"], body.clone()).await?)?;
        all.orders += erased.orders;
        all.searched_all_callbacks &= erased.searched_all_callbacks;
        if erased.orders_left > 0 {
            continue;
        }
        if all.orders == 0 {
            eprintln!("No order has this customer. Check the spelling, and the system's name.");
        }
        if !all.searched_all_callbacks {
            eprintln!(
                "There were too many callbacks to look through. One that belongs to no order may name them for up to 90 days."
            );
        }
        return client.show(&json!(all));
    }
    bail!("orders erased: {}. More are left: run the command again", all.orders)
}
