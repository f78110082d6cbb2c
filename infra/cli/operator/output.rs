//! Printing what the API gave: tables for people, JSON for scripts.

use std::{
    io::{Write, stdout},
    ops::ControlFlow,
};

use paylatch_gateway::api::ledger_csv::major;
use serde_json::Value;
use tabwriter::TabWriter;

use super::{Listing, client::Client};
use crate::terminal;

pub type Columns = &'static [&'static str];

pub const ORDERS: Columns =
    &["order_no", "created_at", "sku", "biz_ref", "amount_minor", "status", "fulfillment_status"];
pub const SUBSCRIPTIONS: Columns =
    &["subscription_no", "customer_id", "plan", "method", "amount_minor", "paid_through", "status"];
const OWN_TASKS: Columns = &["since", "kind", "event_type", "status", "last_error", "next_try_at"];
pub const CASES: Columns = &["key", "opened_at", "order_no", "status"];
pub const TASKS: Columns = &["key", "event_type", "status", "tries", "last_error", "next_try_at"];
pub const OUTAGES: Columns = &["account", "system", "since", "error", "task_key"];
pub const EVENTS: Columns = &["id", "received_at", "account", "type", "order_no", "status"];
pub const REFUNDS: Columns =
    &["refund_no", "created_at", "amount_minor", "status", "biz_refund_ref", "failure_code", "operator", "reason"];
pub const PRODUCTS: Columns = &["sku", "name", "prices", "active", "every", "trial", "group"];
pub const PROMOTIONS: Columns =
    &["code", "percent_off", "amounts_off", "skus", "starts_at", "ends_at", "active", "periods", "max_uses", "uses"];
pub const BATCHES: Columns = &["batch_no", "created_at", "sku", "count", "used", "status", "expires_at", "note"];
const ITEMS: Columns = &["sku", "name", "quantity", "amount_minor"];
const SESSIONS: Columns = &["account", "created_at", "amount_minor", "state", "error", "provider_ref", "attempts"];
pub const ALL_DISPUTES: Columns = &["order_no", "dispute_ref", "amount_minor", "stage", "evidence_due_at", "outcome"];
pub const AUDIT: Columns = &["at", "operator", "action", "subject", "detail", "note"];
const DISPUTES: Columns = &["dispute_ref", "amount_minor", "stage", "evidence_due_at", "outcome"];
const RESOLUTIONS: Columns = &["at", "operator", "action", "note"];
const PAGE: u32 = 200;

pub fn rows(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Amounts are shown in major units, with their currency.
fn cell(row: &Value, field: &str) -> String {
    let own = match field {
        "amount_minor" | "discount_minor" => "currency",
        "part_paid_amount_minor" => "part_paid_currency",
        _ => "paid_currency",
    };
    let currency = row[own].as_str().or(row["currency"].as_str());
    match (&row[field], currency.and_then(|code| code.parse().ok())) {
        (Value::Null, _) => "-".to_owned(),
        (Value::Number(minor), Some(currency)) if field.ends_with("_minor") => {
            format!("{} {currency}", major(minor.as_i128().unwrap_or(0), currency))
        }
        (Value::String(text), _) => terminal::line(text),
        (Value::Array(prices), _) if field == "prices" || field == "amounts_off" => {
            let range = |range: &Value| format!("{} to {}", cell(range, "min_minor"), cell(range, "max_minor"));
            let fixed = prices.iter().map(|price| cell(price, "amount_minor"));
            fixed.chain(rows(&row["open_price"]).iter().map(range)).collect::<Vec<_>>().join(", ")
        }
        (Value::Array(skus), _) if field == "skus" && skus.is_empty() => "all".to_owned(),
        (Value::Array(skus), _) if field == "skus" => {
            skus.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
        }
        (Value::Array(attempts), _) if field == "attempts" => attempts
            .iter()
            .map(|one| format!("{} {}", cell(one, "ref"), cell(one, "status")))
            .collect::<Vec<_>>()
            .join(", "),
        (other, _) => terminal::json(&other.to_string()),
    }
}

pub fn write_table(out: impl Write, columns: Columns, rows: &[Value]) -> std::io::Result<()> {
    let mut table = TabWriter::new(out);
    writeln!(table, "{}", columns.join("\t").replace("_minor", "").to_uppercase())?;
    for row in rows {
        writeln!(table, "{}", columns.iter().map(|field| cell(row, field)).collect::<Vec<_>>().join("\t"))?;
    }
    table.flush()
}

/// A line for each field that has a value. Lists are left to tables.
fn write_fields(out: &mut impl Write, prefix: &str, object: &Value) -> std::io::Result<()> {
    for (field, value) in object.as_object().into_iter().flatten() {
        match value {
            Value::Null | Value::Array(_) => {}
            Value::Object(_) => write_fields(out, &format!("{prefix}{field}."), value)?,
            _ if field.ends_with("currency") => {}
            _ => {
                let name = terminal::line(&format!("{prefix}{}", field.trim_end_matches("_minor")));
                writeln!(out, "{name}\t{}", cell(object, field))?;
            }
        }
    }
    Ok(())
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(stdout(), "{}", terminal::json(&serde_json::to_string_pretty(value)?))?)
}

impl Client {
    pub fn show(&self, object: &Value) -> anyhow::Result<()> {
        if self.json {
            return print_json(object);
        }
        let mut table = TabWriter::new(stdout());
        write_fields(&mut table, "", object)?;
        Ok(table.flush()?)
    }

    pub fn show_rows(&self, columns: Columns, rows: &[Value]) -> anyhow::Result<()> {
        match rows {
            _ if self.json => print_json(&rows),
            [] => Ok(writeln!(stdout(), "None.")?),
            _ => Ok(write_table(stdout(), columns, rows)?),
        }
    }

    pub fn show_order(&self, order: &Value) -> anyhow::Result<()> {
        let mut order = order.clone();
        let currency = order["currency"].clone();
        for item in order["items"].as_array_mut().into_iter().flatten().filter(|_| !self.json) {
            item["currency"] = currency.clone();
        }
        let lists = [
            ("items", ITEMS),
            ("sessions", SESSIONS),
            ("refunds", REFUNDS),
            ("disputes", DISPUTES),
            ("cases", CASES),
            ("tasks", TASKS),
            ("events", EVENTS),
        ];
        self.show_with_tables(&order, &lists)
    }

    pub fn show_subscription(&self, subscription: &Value) -> anyhow::Result<()> {
        self.show_with_tables(subscription, &[("orders", ORDERS), ("tasks", OWN_TASKS)])
    }

    pub fn show_case(&self, case: &Value) -> anyhow::Result<()> {
        self.show_with_tables(case, &[("earlier_resolutions", RESOLUTIONS)])
    }

    fn show_with_tables(&self, object: &Value, lists: &[(&str, Columns)]) -> anyhow::Result<()> {
        self.show(object)?;
        for (list, columns) in lists.iter().filter(|(list, _)| !self.json && !rows(&object[list]).is_empty()) {
            writeln!(stdout(), "\n{list}:")?;
            write_table(stdout(), columns, rows(&object[list]))?;
        }
        Ok(())
    }

    pub async fn show_list(
        &self,
        list: &str,
        columns: Columns,
        listing: &Listing,
        search: Option<&str>,
    ) -> anyhow::Result<()> {
        self.show_filtered(list, columns, listing, &[("q", search.unwrap_or_default())]).await
    }

    pub async fn show_filtered(
        &self,
        list: &str,
        columns: Columns,
        listing: &Listing,
        filters: &[(&str, &str)],
    ) -> anyhow::Result<()> {
        let mut found = Vec::new();
        let limit = listing.limit as usize;
        let page = (listing.limit + 1).min(PAGE).to_string();
        let query = [&[("status", listing.status.as_deref().unwrap_or_default()), ("limit", &page)], filters].concat();
        let take = |rows: Vec<Value>| {
            found.extend(rows);
            Ok(if found.len() <= limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        self.pages(list, &query, take).await?;
        self.show_rows(columns, &found[..limit.min(found.len())])?;
        if found.len() > limit {
            eprintln!("There are more. Raise --limit to see them.");
        }
        Ok(())
    }
}
