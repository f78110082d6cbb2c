//! The catalogue: its list, its export, and the form that adds or edits a product.

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use paylatch_domain::{
    model::*,
    rules::checkout::catalogue::{self, Oddity},
};
use paylatch_gateway::{
    api::product_csv,
    http::{pages, web::ApiError},
};
use serde::Deserialize;

use super::{
    Console, SignedIn,
    done::Done,
    escaped,
    forms::{self, Sent, field, optional},
    language::say,
    lists::Tables,
    questions::product_named,
};
use crate::auth::{Administer, Read};

const PER_PAGE: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    q: String,
    status: String,
    /// From 0.
    page: usize,
}

#[derive(Template)]
#[template(path = "products.html")]
struct Products<'a> {
    console: &'a Console,
    query: &'a Query,
    shown: Vec<Item>,
    has_more: bool,
    is_whole: bool,
}

pub async fn list(SignedIn(console, _): SignedIn<Read>, query: Sent<Query>) -> Response {
    let page = async {
        let query = forms::read(query)?;
        let (products, is_whole) = console.gateway.all_products().await?;
        let wanted = query.q.trim().to_lowercase();
        let is_wanted = |product: &Product| {
            let mut texts =
                [product.sku.as_str(), &product.name].into_iter().chain(product.names.values().map(String::as_str));
            let status = if product.active { "active" } else { "inactive" };
            texts.any(|text| text.to_lowercase().contains(&wanted)) && ["", status].contains(&query.status.as_str())
        };
        let mut rest = products.into_iter().filter(is_wanted).skip(query.page.saturating_mul(PER_PAGE));
        let shown = rest.by_ref().take(PER_PAGE).map(Item::from).collect();
        Ok(pages::page(Products { console: &console, query: &query, shown, has_more: rest.next().is_some(), is_whole }))
    };
    console.answer(page.await)
}

pub async fn export(SignedIn(console, _): SignedIn<Read>) -> Response {
    let page = async {
        let (products, is_whole) = console.gateway.all_products().await?;
        if !is_whole {
            let message = console.t(
                "There are too many products for one download. Use `paylatch products list --json`.",
                "商品过多，无法一次下载。请使用 `paylatch products list --json`。",
            );
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message));
        }
        Ok(forms::csv_file("products", product_csv::write(&products)))
    };
    console.answer(page.await)
}

/// The form's inputs, as they were typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    seal: String,
    /// A digest of the product as the form first showed it. It is empty for a new one.
    edits: String,
    /// The warnings that the operator has been shown.
    warned: String,
    sku: String,
    name: String,
    name_zh: String,
    prices: String,
    every: String,
    trial: String,
    group: String,
    unlisted: String,
}

#[derive(Template)]
#[template(path = "product.html")]
struct ProductForm<'a> {
    console: &'a Console,
    fields: &'a Fields,
    problem: Option<String>,
    warnings: Vec<String>,
}

fn digest(product: &Product) -> String {
    Digest::of([format!("{product:?}")]).to_string()
}

impl Fields {
    fn of(product: &Product) -> Self {
        let plan = product.recurrence.as_ref();
        let chinese = product.names.iter().find(|(language, _)| language.as_str() == "zh");
        Self {
            edits: digest(product),
            sku: product.sku.to_string(),
            name: product.name.clone(),
            name_zh: chinese.map(|(_, name)| name.clone()).unwrap_or_default(),
            prices: product.prices.iter().map(Money::to_string).collect::<Vec<_>>().join("\n"),
            every: plan.map(|plan| plan.every.to_string()).unwrap_or_default(),
            trial: plan.and_then(|plan| plan.trial).map(|trial| trial.to_string()).unwrap_or_default(),
            group: plan.map(|plan| plan.group.to_string()).unwrap_or_default(),
            unlisted: if product.unlisted { "yes" } else { "" }.to_owned(),
            ..Self::default()
        }
    }

    /// What the form does not show stays as it is stored.
    fn product(&self, console: &Console, stored: Option<&Product>) -> Result<Product, ApiError> {
        let sku: Sku = field("sku", &self.sku)?;
        let mut names = stored.map(|stored| stored.names.clone()).unwrap_or_default();
        names.retain(|language, _| language.as_str() != "zh");
        names.extend("zh".parse().ok().zip(optional("name", &self.name_zh)?));
        let lines = self.prices.lines().filter(|line| !line.trim().is_empty());
        let recurrence = Recurrence::of(
            &sku,
            optional("every", &self.every)?,
            optional("trial", &self.trial)?,
            optional("group", &self.group)?,
        );
        let product = Product {
            name: self.name.trim().to_owned(),
            names,
            prices: lines.map(|line| price(console, line)).collect::<Result<_, _>>()?,
            active: stored.is_none_or(|stored| stored.active),
            unlisted: !self.unlisted.is_empty(),
            open_price: stored.map(|stored| stored.open_price.clone()).unwrap_or_default(),
            recurrence: recurrence.map_err(ApiError::bad_request)?,
            sku,
        };
        product.checked().map_err(ApiError::bad_request)
    }
}

/// Reads `19.99 USD`, or `USD 19.99`.
fn price(console: &Console, line: &str) -> Result<Money, ApiError> {
    let line = line.trim();
    let refuse = |problem: &dyn std::fmt::Display| ApiError::bad_request(format!("“{line}” {problem}"));
    let [first, second] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err(refuse(&console.t(
            "is not one price such as 19.99 USD. Put each on its own line.",
            "不是形如 19.99 USD 的价格。请每行填写一个。",
        )));
    };
    let (amount, code) = if first.starts_with(char::is_alphabetic) { (second, first) } else { (first, second) };
    let price =
        code.parse().and_then(|currency| Money::from_major(amount, currency)).map_err(|error| refuse(&error))?;
    console.gateway.config.check_price(price).map(|()| price).map_err(ApiError::bad_request)
}

pub async fn form(SignedIn(console, _): SignedIn<Administer>, query: Sent<Fields>) -> Response {
    let page = async {
        let fields = match forms::read(query)?.sku.as_str() {
            "" => Fields::default(),
            sku => Fields::of(&product_named(&console, sku).await?),
        };
        Ok(pages::page(ProductForm { console: &console, fields: &fields, problem: None, warnings: Vec::new() }))
    };
    console.answer(page.await)
}

pub async fn save(SignedIn(console, _): SignedIn<Administer>, form: Sent<Fields>) -> Response {
    let page = async {
        let fields = forms::read(form)?;
        console.check_form(&fields.seal)?;
        let (status, problem, warnings) = match store(&console, &fields).await {
            Ok(warnings) if warnings.is_empty() => {
                let list = format!("{}/products?q={}", console.base, escaped(fields.sku.trim()));
                return Ok(Redirect::to(&Done::Saved.after(&list)).into_response());
            }
            Ok(warnings) => (StatusCode::OK, None, warnings),
            Err(error) => (error.status, Some(error.message), Vec::new()),
        };
        Ok((status, pages::page(ProductForm { console: &console, fields: &fields, problem, warnings })).into_response())
    };
    console.answer(page.await)
}

/// Stores the product, unless it gives warnings that the operator has yet to see.
async fn store(console: &Console, fields: &Fields) -> Result<Vec<String>, ApiError> {
    let gateway = &console.gateway;
    let stored = gateway.products_by_sku([field::<Sku>("sku", &fields.sku)?].iter()).await?.pop();
    let product = fields.product(console, stored.as_ref())?;
    if stored.as_ref().is_some_and(|stored| *stored != product && digest(stored) != fields.edits) {
        let message = if fields.edits.is_empty() {
            console.t(
                "A product has this sku. Edit that one, or choose another sku.",
                "已有商品使用此 sku。请编辑该商品，或另选一个 sku。",
            )
        } else {
            console.t(
                "Somebody has changed this product meanwhile. Nothing was saved. Open it again.",
                "此商品刚被他人修改，本次未保存。请重新打开。",
            )
        };
        return Err(ApiError::new(StatusCode::CONFLICT, "action_not_allowed", message));
    }
    let oddities = catalogue::oddities(&product, &gateway.all_products().await?.0, &gateway.config.currencies());
    let words = |oddity: &Oddity| match oddity {
        Oddity::LookAlike(sku) => {
            say!(console, "Its sku differs only in letter case from {sku}.", "此 sku 与 {sku} 仅大小写不同。")
        }
        Oddity::Untaken(currency) => {
            say!(console, "No enabled account takes {currency}.", "没有已启用的账户支持 {currency}。")
        }
        Oddity::NoLongerAPlan => {
            say!(console, "It is a plan now, and will be sold only once.", "它目前是订阅方案，保存后将变为一次性商品。")
        }
    };
    let warnings: Vec<_> = oddities.iter().map(words).collect();
    if warnings.is_empty() || warnings.concat() == fields.warned {
        return Ok(gateway.stock(&[product]).await.map(|()| Vec::new())?);
    }
    Ok(warnings)
}
