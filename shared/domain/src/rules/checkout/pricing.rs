//! Pricing a basket from the catalogue, in every currency that all of its lines have.

use std::time::Duration;

use crate::{Draft, Halt, model::*};

/// What an order may ask for beyond one product at its own price.
#[derive(Debug, Clone, Default)]
pub struct Basket {
    /// With none, the order has one line, which its purchase gives.
    pub items: Vec<BasketItem>,
    pub subject: Option<String>,
    pub allowed_methods: Vec<Method>,
    pub allowed_currencies: Vec<Currency>,
    /// In place of `order_ttl`.
    pub ttl: Option<Duration>,
    pub promotion_code: Option<PromotionCode>,
    /// The buyer may type a code on the pay page.
    pub takes_code: bool,
}

#[derive(Debug, Clone)]
pub struct BasketItem {
    pub sku: Sku,
    pub quantity: u32,
    /// For a product with an open price.
    pub unit_price: Option<Money>,
}

/// The order's lines, and its totals. Each line has a total in exactly the currencies of those.
pub(super) fn price(
    draft: &mut Draft<'_>,
    purchase: &Purchase,
    basket: &Basket,
) -> Result<(Vec<OrderLine>, Vec<Money>), Halt> {
    let mut lines =
        if basket.items.is_empty() { vec![only_line(draft, purchase)?] } else { lines_of(draft, &basket.items)? };
    let in_every_line = |currency: &Currency| lines.iter().all(|line| Money::find(&line.totals, *currency).is_some());
    let mut currencies: Vec<_> = lines[0].totals.iter().map(|total| total.currency()).filter(in_every_line).collect();
    if currencies.is_empty() {
        return Err(Refusal::NoCommonCurrency("items: the lines have no currency in common").into());
    }
    currencies.retain(|currency| basket.allowed_currencies.is_empty() || basket.allowed_currencies.contains(currency));
    if currencies.is_empty() {
        return Err(Refusal::NoCommonCurrency("allowed_currencies: the order has no price in any of them").into());
    }
    lines.iter_mut().for_each(|line| line.totals.retain(|total| currencies.contains(&total.currency())));
    let totals = currencies.iter().map(|currency| total_of(&lines, *currency)).collect::<Result<_, _>>()?;
    Ok((lines, totals))
}

pub(super) fn total_of<'a>(
    lines: impl IntoIterator<Item = &'a OrderLine>,
    currency: Currency,
) -> Result<Money, Refusal> {
    let mut totals = lines.into_iter().filter_map(|line| Money::find(&line.totals, currency));
    totals.try_fold(Money::zero(currency), |sum, total| sum.plus(total.minor())).map_err(|_| too_large())
}

fn too_large() -> Refusal {
    Refusal::BadOrder("items: the total is too large".to_owned())
}

fn only_line(draft: &Draft<'_>, purchase: &Purchase) -> Result<OrderLine, Halt> {
    let product = draft.read_unchecked::<Product>(&purchase.sku)?;
    let product = product.filter(|product| product.active).ok_or(Refusal::ProductNotFound)?;
    refuse_plan(&product, "sku")?;
    if product.prices.is_empty() {
        return Err(Refusal::BadOrder(
            "sku: this product has an open price, so give it in items with an amount_minor".to_owned(),
        )
        .into());
    }
    let unit_prices = product.prices.clone();
    Ok(line(product, &unit_prices, purchase.quantity).map_err(|_| Refusal::TotalTooLarge)?)
}

fn lines_of(draft: &mut Draft<'_>, items: &[BasketItem]) -> Result<Vec<OrderLine>, Halt> {
    let skus: Vec<_> = items.iter().map(|item| item.sku.clone()).collect();
    let products = draft.read_all_unchecked::<Product>(&skus)?;
    let mut lines = Vec::new();
    for (index, (item, product)) in items.iter().zip(products).enumerate() {
        let product = product.filter(|product| product.active).ok_or(Refusal::LineNotFound(index))?;
        refuse_plan(&product, &format!("items[{index}].sku"))?;
        let unit_prices = unit_prices(&product, item.unit_price)
            .map_err(|problem| Refusal::BadOrder(format!("items[{index}].amount_minor: {problem}")))?;
        lines.push(line(product, &unit_prices, item.quantity).map_err(|_| too_large())?);
    }
    Ok(lines)
}

fn refuse_plan(product: &Product, field: &str) -> Result<(), Refusal> {
    let refusal = |_| Err(Refusal::BadOrder(format!("{field}: this product is a plan, so create a subscription")));
    product.recurrence.as_ref().map_or(Ok(()), refusal)
}

fn unit_prices(product: &Product, named: Option<Money>) -> Result<Vec<Money>, String> {
    let Some(price) = named else {
        let fixed = Some(product.prices.clone()).filter(|prices| !prices.is_empty());
        return fixed.ok_or_else(|| "is needed, because this product has an open price".to_owned());
    };
    match product.open_price.iter().find(|range| range.min.currency() == price.currency()) {
        Some(PriceRange { min, max }) if price.covers(*min) && max.covers(price) => Ok(vec![price]),
        Some(PriceRange { min, max }) => Err(format!("must be from {} to {}", min.minor(), max.minor())),
        None => Err(format!("this product has no open price in {}", price.currency())),
    }
}

fn line(
    Product { sku, name, names, .. }: Product,
    unit_prices: &[Money],
    quantity: u32,
) -> Result<OrderLine, MoneyError> {
    let totals = unit_prices.iter().map(|price| price.times(quantity)).collect::<Result<_, _>>()?;
    Ok(OrderLine { sku, name, names, quantity, totals })
}

/// The lines' names, cut to the length of one name.
pub(super) fn subject_of(lines: &[OrderLine]) -> String {
    let names = lines.iter().map(|line| line.name.as_str()).collect::<Vec<_>>().join(", ");
    if names.chars().count() <= MAX_NAME_CHARS {
        return names;
    }
    names.chars().take(MAX_NAME_CHARS - 1).chain(['…']).collect()
}
