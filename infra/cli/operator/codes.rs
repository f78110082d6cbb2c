//! `paylatch promotions` and `paylatch codes`.

use std::{
    fs::File,
    io::Write,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{Args, Subcommand};
use paylatch_domain::model::*;
use paylatch_gateway::api::{
    Time,
    codes::{self, IssuedView, PromotionView},
};
use serde_json::json;

use super::{
    Listing,
    client::{Client, Refused},
    output::{BATCHES, PROMOTIONS},
};
use crate::files::create_private;

#[derive(Subcommand)]
pub enum Promotions {
    /// List promotions, with their uses
    List(Listing),
    /// Add a promotion, or replace the whole of the one that has its code. Its count of uses stays
    Put(NewPromotion),
}

#[derive(Args)]
pub struct NewPromotion {
    code: PromotionCode,
    /// A percentage such as 10%, or amounts such as "5 USD, 35 CNY"
    #[arg(long, value_name = "DISCOUNT")]
    off: Reduction,
    /// A product that it covers. Repeat it for more. By default it covers all
    #[arg(long = "sku", value_name = "SKU")]
    skus: Vec<Sku>,
    /// An RFC 3339 time, or a date for its 00:00 UTC
    #[arg(long, value_parser = time, value_name = "TIME")]
    starts_at: Option<Time>,
    /// The first moment at which it is no longer valid
    #[arg(long, value_parser = time, value_name = "TIME")]
    ends_at: Option<Time>,
    #[arg(long, value_name = "N")]
    max_uses: Option<NonZeroU64>,
    #[arg(long, value_name = "N")]
    max_uses_per_customer: Option<NonZeroU64>,
    /// How many periods of a subscription it covers. By default, one
    #[arg(long, value_name = "N")]
    periods: Option<std::num::NonZeroU32>,
    /// Switch it off
    #[arg(long)]
    inactive: bool,
}

#[derive(Subcommand)]
pub enum Codes {
    /// List batches, with how many of their codes are redeemed
    List(Listing),
    /// Make a batch, and write it to a CSV file. That file is the only copy of its codes
    Create(NewBatch),
    /// Refuse a batch's unspent codes from now on
    Revoke { batch_no: BatchNo },
}

#[derive(Args)]
pub struct NewBatch {
    /// Each code is good for one of this product
    #[arg(long)]
    sku: Sku,
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_CODES_IN_BATCH)))]
    count: u32,
    /// A file that exists is never replaced
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The only business system that may redeem them
    #[arg(long)]
    system: Option<SystemName>,
    /// An RFC 3339 time, or a date for its 00:00 UTC
    #[arg(long, value_parser = time, value_name = "TIME")]
    expires_at: Option<Time>,
    #[arg(long)]
    note: Option<String>,
}

fn time(text: &str) -> Result<Time, &'static str> {
    Time::try_from(text.to_owned())
}

pub async fn promotions(client: &Client, verb: Promotions) -> anyhow::Result<()> {
    let new = match verb {
        Promotions::List(listing) => return client.show_list("promotions", PROMOTIONS, &listing, None).await,
        Promotions::Put(new) => new,
    };
    let promotion = Promotion {
        skus: new.skus,
        starts_at: new.starts_at.map(|time| time.0),
        ends_at: new.ends_at.map(|time| time.0),
        max_uses: new.max_uses,
        max_uses_per_customer: new.max_uses_per_customer,
        periods: new.periods,
        active: !new.inactive,
        ..Promotion::new(new.code, new.off)
    };
    // A request has the same fields as a view, without the count.
    let mut entry = json!(PromotionView::of(&promotion.checked()?, 0));
    entry.as_object_mut().and_then(|fields| fields.remove("uses"));
    client
        .call(reqwest::Method::PUT, &["admin", "promotions"], &[], Some(client.noted(json!({ "promotions": [entry] }))))
        .await?;
    client.show_rows(&PROMOTIONS[..PROMOTIONS.len() - 1], &[entry])
}

pub async fn codes(client: &Client, verb: Codes) -> anyhow::Result<()> {
    match verb {
        Codes::List(listing) => client.show_list("code-batches", BATCHES, &listing, None).await,
        Codes::Create(new) => create(client, &new).await,
        Codes::Revoke { batch_no } => {
            client.show(&client.act(&["admin", "code-batches", batch_no.as_str(), "revoke"], json!({})).await?)
        }
    }
}

/// The file is made first, so that no batch is made whose codes have nowhere to go.
async fn create(client: &Client, new: &NewBatch) -> anyhow::Result<()> {
    let NewBatch { sku, count, output, system, expires_at, note } = new;
    let file = create_private(output)?;
    let body = json!({ "sku": sku, "count": count, "system": system, "expires_at": expires_at, "note": note });
    let issued = client.post(&["admin", "code-batches"], body).await.map_err(|error| {
        drop(std::fs::remove_file(output));
        match error.downcast_ref::<Refused>() {
            Some(refused) if refused.code != "unavailable" => error,
            _ => error.context("no codes were received. If `paylatch codes list` shows a new batch, revoke it"),
        }
    })?;
    let IssuedView { batch_no, codes } = serde_json::from_value(issued)?;
    let csv = codes::as_csv(&batch_no, sku, *expires_at, &codes.unwrap_or_default());
    write(file, output, &csv)
        .with_context(|| format!("run `paylatch codes revoke {batch_no}`, whose codes are lost"))?;
    client.show(&json!({ "batch_no": batch_no, "count": count, "file": output }))
}

fn write(mut file: File, path: &Path, csv: &[u8]) -> anyhow::Result<()> {
    file.write_all(csv).and_then(|()| file.sync_all()).with_context(|| format!("cannot write {}", path.display()))
}
