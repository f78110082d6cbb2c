//! Tables as channels write them and as spreadsheets save them again, read a row at a time.

use std::io::{Read, Seek};

use chardetng::EncodingDetector;
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use paylatch_domain::model::{Currency, Money};

use crate::statements::row_guard::RowGuard;

/// The encoding and the header are looked for in this much of the file.
const HEAD_BYTES: u64 = 1 << 20;
const MAX_ROWS_ABOVE_HEADER: usize = 50;
/// How an `.xlsx` and an `.xls` file begin.
const WORKBOOKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const SEPARATORS: [u8; 3] = *b",;\t";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SheetError(pub String);

impl From<std::io::Error> for SheetError {
    fn from(error: std::io::Error) -> Self {
        Self(format!("cannot be read: {error}"))
    }
}

pub struct Sheet<'a> {
    rows: Rows<'a>,
    header: Vec<String>,
    /// The cells of the rows above the header.
    pub titles: Vec<String>,
}

struct Rows<'a>(csv::StringRecordsIntoIter<RowGuard<Box<dyn Read + Send + 'a>>>);

pub struct Row {
    /// The row's number, as an editor counts lines.
    pub line: u64,
    pub cells: Vec<String>,
}

/// A column's name without letter case, spaces or full-width brackets.
fn plain(name: &str) -> String {
    name.to_lowercase().replace('（', "(").replace('）', ")").split_whitespace().collect()
}

/// Turns the lone carriage returns of an old Mac's file into line feeds.
struct MacLines<R>(R);

impl<R: Read> Read for MacLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

impl<'a> Rows<'a> {
    /// Every row is made to end in a line feed, which is what the reader counts.
    fn new(bytes: impl Read + Send + 'a, head: &[u8], encoding: &'static Encoding, separator: u8) -> Self {
        let text =
            DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(bytes).chain(&b"\n"[..]);
        let text: Box<dyn Read + Send> = if head.contains(&b'\n') { Box::new(text) } else { Box::new(MacLines(text)) };
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(separator).terminator(csv::Terminator::Any(b'\n'));
        Self(reader.from_reader(RowGuard::new(text, separator)).into_records())
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row, SheetError>;

    /// Skips rows with nothing in them.
    fn next(&mut self) -> Option<Self::Item> {
        let filled = |record: &csv::StringRecord| record.iter().any(|cell| !cell.trim().is_empty());
        let record = self.0.find(|record| record.as_ref().map_or(true, filled))?;
        Some(record.map_err(|error| SheetError(error.to_string())).and_then(|record| {
            let line = self.0.reader().position().line() - 1;
            match record.iter().any(|cell| cell.contains(['\u{fffd}', '\0'])) {
                true => Err(SheetError(format!(
                    "row {line} is not UTF-8, UTF-16 or GBK text: save the file as CSV in UTF-8"
                ))),
                false => Ok(Row { line, cells: record.iter().map(|cell| cell.trim().to_owned()).collect() }),
            }
        }))
    }
}

/// Other encodings are refused, because in a short file the detector mistakes them for each other, and a wrong one would
/// garble names with no error.
fn encoding_of(head: &[u8]) -> Result<&'static Encoding, SheetError> {
    let mut detector = EncodingDetector::new();
    detector.feed(head, false);
    match Encoding::for_bom(head).map_or_else(|| detector.guess(None, true), |(encoding, _)| encoding) {
        encoding if [UTF_8, UTF_16LE, UTF_16BE, GBK].contains(&encoding) => Ok(encoding),
        other => {
            Err(SheetError(format!("looks like {}, not UTF-8, UTF-16 or GBK: save it as CSV in UTF-8", other.name())))
        }
    }
}

fn no_column(names: &str) -> SheetError {
    SheetError(format!("has no header row with the column {names}"))
}

impl<'a> Sheet<'a> {
    /// Finds the encoding, the separator, and the header: the first row that has all these columns.
    pub fn open(mut file: impl Read + Seek + Send + 'a, columns: &[&str]) -> Result<Self, SheetError> {
        let mut head = Vec::new();
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        file.rewind()?;
        if WORKBOOKS.iter().any(|start| head.starts_with(start)) {
            return Err(SheetError("is a workbook: save it as CSV".to_owned()));
        }
        let encoding = encoding_of(&head)?;
        let missing = |row: &Row| -> Vec<&str> {
            columns.iter().copied().filter(|name| !row.cells.iter().any(|cell| plain(cell) == plain(name))).collect()
        };
        let mut nearest = columns.to_vec();
        let mut fault = None;
        for separator in SEPARATORS {
            for (above, row) in
                Rows::new(head.as_slice(), &head, encoding, separator).take(MAX_ROWS_ABOVE_HEADER).enumerate()
            {
                // Quotes that are wrong with one separator may be right with the next.
                let Ok(row) = row.map_err(|error| fault.get_or_insert(error)) else { break };
                if missing(&row).is_empty() {
                    let mut rows = Rows::new(file, &head, encoding, separator);
                    let titles = rows.by_ref().take(above).flatten().flat_map(|row| row.cells).collect();
                    rows.next();
                    let sheet = Self { rows, header: row.cells.iter().map(|cell| plain(cell)).collect(), titles };
                    return sheet.refuse_repeats(columns).map(|()| sheet);
                }
                nearest = std::cmp::min_by_key(nearest, missing(&row), Vec::len);
            }
        }
        Err(fault.unwrap_or_else(|| no_column(&nearest.join(", "))))
    }

    /// The first of a column's names that the header has.
    pub(crate) fn one_of(&self, names: &[&'static str]) -> Result<&'static str, SheetError> {
        let name = names.iter().find(|name| self.column(name).is_some()).ok_or_else(|| no_column(names[0]))?;
        self.refuse_repeats(&[name]).map(|()| *name)
    }

    fn refuse_repeats(&self, columns: &[&str]) -> Result<(), SheetError> {
        match columns.iter().find(|name| self.header.iter().filter(|own| **own == plain(name)).count() > 1) {
            Some(name) => Err(SheetError(format!("has two columns named {name}: remove one"))),
            None => Ok(()),
        }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        let name = plain(name);
        self.header.iter().position(|own| *own == name)
    }

    /// The names of its other columns.
    pub fn columns_beside(&self, known: &[&str]) -> Vec<String> {
        let is_other = |name: &&String| !name.is_empty() && known.iter().all(|known| plain(known) != **name);
        self.header.iter().filter(is_other).cloned().collect()
    }

    /// How many columns there are, up to the last that has a name.
    pub fn width(&self) -> usize {
        self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// Files that were joined repeat their header.
    pub fn is_header(&self, row: &Row) -> bool {
        row.cells.iter().map(|cell| plain(cell)).take(self.width()).eq(self.header[..self.width()].iter().cloned())
    }
}

impl Iterator for Sheet<'_> {
    type Item = Result<Row, SheetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next()
    }
}

impl Row {
    pub fn cell(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).map_or("", String::as_str)
    }

    pub fn fault(&self, column: &str, problem: impl std::fmt::Display) -> SheetError {
        SheetError(format!("row {}, column {column}: {problem}", self.line))
    }
}

/// Refuses an id that a spreadsheet has taken for a number and shortened, as to `2.02E+27`.
pub fn intact_id(text: &str) -> Result<&str, String> {
    let digits =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    match text.to_uppercase().split_once("E+") {
        Some((left, right)) if digits(left) && digits(right) => Err(format!(
            "a spreadsheet has turned this id into the number {text}: use the original file, or import the column as text"
        )),
        _ => Ok(text),
    }
}

/// Major units with a decimal point or comma, and perhaps with thousands marked. Nothing is guessed.
pub fn amount(text: &str, currency: Currency) -> Result<Money, String> {
    if text.contains(char::is_control) || text.len() > 40 {
        return Err("is not a number such as 19.99 or 19,99".to_owned());
    }
    let bare = text.replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], "_");
    // With `point` as the decimal mark, any other mark must separate whole groups of three digits.
    let reading = |point: char| {
        let (whole, fraction) = bare.split_once(point).unwrap_or((&bare, "0"));
        let groups: Vec<_> = whole.split(['.', ',', '_']).collect();
        let first_fits = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
        let grouped = groups.len() == 1 || (first_fits && groups[1..].iter().all(|group| group.len() == 3));
        (grouped && !fraction.contains(['.', ',', '_']))
            .then(|| Money::from_major(&format!("{}.{fraction}", groups.concat()), currency))
    };
    match (reading('.'), reading(',')) {
        (Some(Ok(one)), Some(Ok(other))) if one == other => Ok(one),
        (Some(only), None) | (None, Some(only)) => only.map_err(|error| format!("`{text}` {error}")),
        // In a currency with no decimals, `2,900` has only one meaning. In others it could be a slip for `2,90`.
        (Some(Ok(only)), Some(Err(_))) | (Some(Err(_)), Some(Ok(only))) if currency.places() == 0 => Ok(only),
        (Some(Err(error)), Some(Err(_))) => Err(format!("`{text}` {error}")),
        (Some(_), Some(_)) => Err(format!(
            "in `{text}` the mark could be for decimals or for thousands: leave out a thousands mark, or add a 0 after the decimals"
        )),
        (None, None) => Err(format!("`{text}` is not a number such as 19.99 or 19,99")),
    }
}
