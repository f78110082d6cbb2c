//! The ledger as CSV that a spreadsheet opens without changing any value.

use std::io::Write;

use jiff::tz::TimeZone;
use paylatch_domain::model::{Currency, OrderNo, Sku, SystemName};

use crate::api::{Time, operator::LedgerRow};

const HEADER: [&str; 15] = [
    "at",
    "kind",
    "amount_minor",
    "currency",
    "order_no",
    "biz_ref",
    "method",
    "account",
    "provider_ref",
    "amount",
    "fee",
    "fee_currency",
    "booked_at",
    "biz_system",
    "sku",
];

pub struct LedgerCsv<W: Write> {
    writer: csv::Writer<W>,
    zone: TimeZone,
}

impl<W: Write> LedgerCsv<W> {
    /// Without the byte order mark, Excel reads Chinese in the machine's own code page.
    pub fn begin(mut out: W, zone: TimeZone) -> csv::Result<Self> {
        out.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
        writer.write_record(HEADER).map(|()| Self { writer, zone })
    }

    pub fn write(&mut self, row: &LedgerRow) -> csv::Result<()> {
        let in_zone = |Time(time)| {
            let time = jiff::Timestamp::from_millisecond(time.0).unwrap_or_default();
            format!("{:.3}", time.display_with_offset(self.zone.to_offset(time)))
        };
        self.writer.write_record([
            in_zone(row.at),
            row.kind.to_string(),
            row.amount_minor.to_string(),
            row.currency.to_string(),
            as_text(row.order_no.as_ref().map_or("", OrderNo::as_str)),
            as_text(row.biz_ref.as_deref().unwrap_or_default()),
            as_text(row.method.as_str()),
            as_text(row.account.as_str()),
            as_text(&row.provider_ref),
            major(row.amount_minor.into(), row.currency),
            row.fee.as_ref().map(|fee| fee.amount.to_string()).unwrap_or_default(),
            row.fee.as_ref().map(|fee| fee.currency.to_string()).unwrap_or_default(),
            in_zone(row.booked_at.unwrap_or(row.at)),
            as_text(row.biz_system.as_ref().map_or("", SystemName::as_str)),
            as_text(row.sku.as_ref().map_or("", Sku::as_str)),
        ])?;
        Ok(())
    }

    pub fn end(mut self) -> std::io::Result<()> {
        self.writer.flush()
    }
}

impl LedgerCsv<Vec<u8>> {
    /// The file so far.
    pub fn written(&mut self) -> &[u8] {
        self.writer.flush().expect("memory can always be written to");
        self.writer.get_ref()
    }
}

pub fn in_utc(rows: &[LedgerRow]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let written = LedgerCsv::begin(&mut bytes, TimeZone::UTC).and_then(|mut csv| {
        rows.iter().try_for_each(|row| csv.write(row))?;
        Ok(csv.end()?)
    });
    written.expect("memory can always be written to");
    bytes
}

/// Writes minor units as major units. It takes an integer because a total can be negative, or too large for `Money`.
pub fn major(minor: i128, currency: Currency) -> String {
    let places = currency.places() as usize;
    let sign = if minor < 0 { "-" } else { "" };
    let digits = format!("{:0>width$}", minor.unsigned_abs(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })
}

/// Puts an apostrophe before text that a spreadsheet would read as a formula, a number or a date. Some locales split
/// cells at semicolons, so the text after each semicolon is guarded too.
pub(super) fn as_text(text: &str) -> String {
    let starts_formula =
        |text: &str| text.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_numeric = !text.is_empty() && text.chars().all(|one| one.is_ascii_digit() || ".,:/-+eE%$() ".contains(one));
    let guarded = |(place, part): (usize, &str)| {
        let risky = starts_formula(part) || (place == 0 && (is_numeric || part.starts_with('\'')));
        format!("{}{part}", if risky { "'" } else { "" })
    };
    text.split(';').enumerate().map(guarded).collect::<Vec<_>>().join(";")
}
