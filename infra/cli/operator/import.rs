//! `paylatch products import`: a row for each price, and nothing imported from a file with an error.

use std::{
    collections::BTreeMap,
    io::{Cursor, Read},
    path::Path,
};

use anyhow::{Context, anyhow, bail, ensure};
use paylatch_channels::statements::sheet::{self, Row, Sheet, SheetError};
use paylatch_domain::model::*;
use paylatch_gateway::api::{product_csv, views::Amount};
use serde_json::{Value, json};

use super::{
    client::Client,
    output::PRODUCTS,
    stored_products::{PlanFields, Stored},
};
use crate::terminal;

const COLUMNS: [&str; 4] = ["sku", "name", "currency", "price"];
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_ERRORS_SHOWN: usize = 20;
/// This many of the largest possible products still fit in a request's 64 KiB.
const PER_REQUEST: usize = 25;

/// Each product by its sku in lower case, with the row that it starts at.
type Catalogue = BTreeMap<String, (u64, Product, PlanFields)>;

/// The gateway checks every product before the first is written.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Check,
    Write,
}

pub async fn run(client: &Client, path: &Path, dry_run: bool) -> anyhow::Result<()> {
    let in_file = || format!("nothing was imported from {}", path.display());
    let File { mut catalogue, has_active, ignored_columns } = read(path).with_context(in_file)?;
    for column in ignored_columns {
        eprintln!(
            "Warning: the column \"{}\" is ignored. The columns are {}.",
            terminal::line(&column),
            product_csv::COLUMNS.join(", ")
        );
    }
    if client.token.is_none() && dry_run {
        client.show_rows(
            PRODUCTS,
            &catalogue.values().map(|(_, product, plan)| entry(product, plan)).collect::<Vec<_>>(),
        )?;
        eprintln!("Products in the file: {}. With no admin token, no gateway has checked them.", catalogue.len());
        return Ok(());
    }
    let stored = Stored::fetch(client).await.with_context(in_file)?;
    for (_, product, _) in catalogue.values_mut().filter(|_| !has_active) {
        product.active = stored.find(&product.sku).is_none_or(|stored| stored.active);
    }
    let (lines, mut products): (Vec<_>, Vec<_>) =
        catalogue.values().map(|(line, product, plan)| (*line, entry(product, plan))).unzip();
    put(client, &lines, &products, Pass::Check).await.with_context(in_file)?;
    if !dry_run {
        put(client, &lines, &products, Pass::Write)
            .await
            .context("the import stopped part of the way: run it again")?;
    }
    for (row, (_, product, plan)) in products.iter_mut().zip(catalogue.values()) {
        stored.compare(product, plan, row)?;
    }
    client.show_rows(&["sku", "change", "before", "after"], &products)?;
    eprintln!("Products {}: {}.", if dry_run { "that would be imported" } else { "imported" }, products.len());
    Ok(())
}

struct File {
    catalogue: Catalogue,
    has_active: bool,
    ignored_columns: Vec<String>,
}

/// It has no field that a file lacks, so the gateway keeps what it has of those.
fn entry(Product { sku, name, prices, active, .. }: &Product, plan: &PlanFields) -> Value {
    let prices: Vec<_> = prices.iter().copied().map(Amount::from).collect();
    let mut entry = json!({ "sku": sku, "name": name, "prices": prices, "active": active });
    plan.iter().for_each(|(field, value)| entry[field] = json!(value));
    entry
}

fn plan_fields(sheet: &Sheet<'_>, row: &Row) -> Result<PlanFields, SheetError> {
    let mut fields = PlanFields::new();
    for column in ["every", "trial", "group"].into_iter().filter(|column| sheet.column(column).is_some()) {
        let value = match row.cell(sheet.column(column)) {
            "" => None,
            _ if fields.get("every") == Some(&None) => {
                return Err(row.fault(column, "is for a plan, which needs every"));
            }
            text if column == "group" => Some(
                product_csv::unguarded(text).parse::<Group>().map_err(|error| row.fault(column, error))?.to_string(),
            ),
            text => Some(text.parse::<Interval>().map_err(|error| row.fault(column, error))?.to_string()),
        };
        fields.insert(column, value);
    }
    Ok(fields)
}

async fn put(client: &Client, lines: &[u64], products: &[Value], pass: Pass) -> anyhow::Result<()> {
    for (lines, products) in lines.chunks(PER_REQUEST).zip(products.chunks(PER_REQUEST)) {
        let body = client.noted(json!({ "products": products, "dry_run": pass == Pass::Check }));
        let Err(error) = client.call(reqwest::Method::PUT, &["admin", "products"], &[], Some(body)).await else {
            continue;
        };
        // The gateway knows what each channel can charge, and names a product by its place in the request.
        let said = error.to_string();
        let named = said.strip_prefix("products[").and_then(|rest| rest.split_once("]: "));
        let located = named.and_then(|(index, problem)| Some((lines.get(index.parse::<usize>().ok()?)?, problem)));
        return Err(located.map_or(error, |(line, problem)| {
            anyhow!("the product that starts at row {line}, column price: {problem}")
        }));
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<File> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than 8 MiB: split it");
    let mut sheet = Sheet::open(Cursor::new(bytes), &COLUMNS)?;
    let mut catalogue = Catalogue::new();
    let mut errors = Vec::new();
    while let Some(row) = sheet.next().transpose()? {
        if !sheet.is_header(&row) {
            errors.extend(add(&mut catalogue, &sheet, &row).err().map(|error| error.0));
        }
    }
    if !errors.is_empty() {
        bail!("errors: {}\n  {}", errors.len(), errors[..errors.len().min(MAX_ERRORS_SHOWN)].join("\n  "));
    }
    ensure!(!catalogue.is_empty(), "it has a header and no products");
    let ignored_columns = sheet.columns_beside(&product_csv::COLUMNS);
    Ok(File { catalogue, has_active: sheet.column("active").is_some(), ignored_columns })
}

fn add(catalogue: &mut Catalogue, sheet: &Sheet<'_>, row: &Row) -> Result<(), SheetError> {
    if row.cells.iter().skip(sheet.width()).any(|cell| !cell.is_empty()) {
        return Err(SheetError(format!(
            "row {} has more cells than the header: put quotes round a price or a name with a comma",
            row.line
        )));
    }
    let [sku, name, currency, price] = COLUMNS.map(|column| row.cell(sheet.column(column)));
    let [sku, name] = [sku, name].map(product_csv::unguarded);
    let sku: Sku = sheet::intact_id(&sku)
        .and_then(|sku| sku.parse().map_err(|error| format!("{error}")))
        .map_err(|problem| row.fault("sku", problem))?;
    let currency: Currency = currency
        .parse()
        .map_err(|error| row.fault("currency", format_args!("`{}` {error}", currency.escape_debug())))?;
    let price = sheet::amount(price, currency).map_err(|problem| row.fault("price", problem))?;
    let active = match row.cell(sheet.column("active")).to_lowercase().as_str() {
        "" | "true" | "yes" | "y" | "1" | "是" => true,
        "false" | "no" | "n" | "0" | "否" => false,
        _ => return Err(row.fault("active", "must be true or false")),
    };
    let plan = plan_fields(sheet, row)?;
    let key = sku.as_str().to_lowercase();
    let (line, mut prices) = match catalogue.get(&key) {
        Some((line, first, _)) if first.sku != sku => {
            return Err(row.fault("sku", format_args!("differs from row {line} only in letter case")));
        }
        Some((line, first, _)) if first.name != name || first.active != active => {
            return Err(row.fault(
                if first.name == name { "active" } else { "name" },
                format_args!("differs from row {line}, which has the same sku"),
            ));
        }
        Some((line, _, first)) if let Some(column) = plan.keys().find(|column| first[*column] != plan[*column]) => {
            return Err(row.fault(column, format_args!("differs from row {line}, which has the same sku")));
        }
        Some((line, first, _)) => (*line, first.prices.clone()),
        None => (row.line, Vec::new()),
    };
    prices.push(price);
    let product = Product::new(sku, name, prices, active).map_err(|problem| match problem {
        InvalidProduct::Name | InvalidProduct::Names => row.fault("name", problem),
        InvalidProduct::Free(_) | InvalidProduct::Range(_) | InvalidProduct::OpenPlan => row.fault("price", problem),
        InvalidProduct::NoInterval => row.fault("every", problem),
        InvalidProduct::PriceCount | InvalidProduct::Repeated(_) => row.fault("currency", problem),
    })?;
    catalogue.insert(key, (line, product, plan));
    Ok(())
}
