//! The catalogue as the CSV that `paylatch products import` reads.

use paylatch_domain::model::Product;

use super::ledger_csv::as_text;

pub const COLUMNS: [&str; 8] = ["sku", "name", "currency", "price", "active", "every", "trial", "group"];

/// A row for each price, so a product that has an open price has none.
pub fn write(products: &[Product]) -> Vec<u8> {
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer("\u{feff}".as_bytes().to_vec());
    let mut rows = vec![COLUMNS.map(str::to_owned)];
    for Product { sku, name, prices, active, recurrence, .. } in products {
        let plan = recurrence.as_ref();
        rows.extend(prices.iter().map(|price| {
            [
                as_text(sku.as_str()),
                as_text(name),
                price.currency().to_string(),
                price.major().to_string(),
                active.to_string(),
                plan.map(|plan| plan.every.to_string()).unwrap_or_default(),
                plan.and_then(|plan| plan.trial).map(|trial| trial.to_string()).unwrap_or_default(),
                plan.map(|plan| as_text(plan.group.as_str())).unwrap_or_default(),
            ]
        }));
    }
    rows.iter().try_for_each(|row| writer.write_record(row)).expect("memory can always be written to");
    writer.into_inner().expect("memory can always be written to")
}

/// The cell without any apostrophes that [`write`] has put there for a spreadsheet's sake.
pub fn unguarded(cell: &str) -> String {
    let bare: Vec<_> = cell.split(';').map(|part| part.strip_prefix('\'').unwrap_or(part)).collect();
    Some(bare.join(";")).filter(|bare| as_text(bare) == cell).unwrap_or_else(|| cell.to_owned())
}
