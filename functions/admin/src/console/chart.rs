//! A bar chart of money received by day, stacked by channel. Each currency has its own chart.

use std::collections::{BTreeMap, BTreeSet};

use paylatch_domain::model::*;
use paylatch_gateway::{
    api::ledger_csv::major,
    config::Zone,
    usecases::overview::{OVERVIEW_DAYS, Overview},
};

/// In the units of the SVG.
const HEIGHT: i128 = 120;
const DAY_WIDTH: usize = 30;

pub struct Chart {
    pub currency: Currency,
    pub total: String,
    /// The total that was refunded or lost in disputes, less what came back.
    pub out: Option<String>,
    pub highest: String,
    pub bars: Vec<Bar>,
    /// Each day's place, and its day of the month.
    pub days: Vec<(usize, String)>,
    /// Each channel, with its colour's number and its total.
    pub legend: Vec<(Method, usize, String)>,
}

pub struct Bar {
    pub x: usize,
    pub y: i128,
    pub height: i128,
    pub colour: usize,
    pub title: String,
}

impl Chart {
    /// A chart for each currency. The currency with the most payments comes first.
    pub fn all(overview: &Overview, zone: &Zone) -> Vec<Self> {
        let mut counts = BTreeMap::<&str, (usize, Currency)>::new();
        for currency in overview.figures.iter().map(|figure| figure.amount.currency()) {
            counts.entry(currency.code()).or_insert((0, currency)).0 += 1;
        }
        let mut counts: Vec<_> = counts.into_values().collect();
        counts.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let channels: BTreeSet<_> = overview.figures.iter().map(|figure| &figure.channel).collect();
        counts.into_iter().map(|(_, currency)| Self::of(overview, zone, currency, &channels)).collect()
    }

    fn of(overview: &Overview, zone: &Zone, currency: Currency, channels: &BTreeSet<&Method>) -> Self {
        let first = zone.day_of(overview.first_day);
        let ends: Vec<_> = (1..=OVERVIEW_DAYS).map(|days| zone.start_of(first.plus(days.into()))).collect();
        let mut sums = vec![BTreeMap::<&Method, i128>::new(); OVERVIEW_DAYS as usize];
        let mut out = 0;
        for figure in overview.figures.iter().filter(|figure| figure.amount.currency() == currency) {
            let day = ends.partition_point(|end| *end <= figure.at);
            let minor = i128::from(figure.amount.minor());
            if figure.kind.is_reversal() {
                out -= minor;
            } else if !figure.kind.is_money_in() {
                out += minor;
            } else if let Some(sums) = sums.get_mut(day) {
                *sums.entry(&figure.channel).or_default() += minor;
            }
        }
        let totals: Vec<i128> = sums.iter().map(|day| day.values().sum()).collect();
        let highest = totals.iter().copied().max().unwrap_or(0);
        let mut bars = Vec::new();
        let mut days = Vec::new();
        let colour = |channel: &Method| channels.iter().position(|one| *one == channel).unwrap_or(0);
        for (day, sums) in sums.iter().enumerate() {
            let date = first.plus(day as i64).to_string();
            let x = day * DAY_WIDTH;
            let mut below = 0;
            for (channel, sum) in sums {
                let [bottom, top] = [below, below + sum].map(|level| HEIGHT - level * HEIGHT / highest.max(1));
                let title = format!("{date}, {channel}: {} {currency}", major(*sum, currency));
                bars.push(Bar { x, y: top, height: (bottom - top).max(1), colour: colour(channel), title });
                below += sum;
            }
            days.push((x, date[8..].to_owned()));
        }
        let entry = |channel: &&Method| {
            let total: i128 = sums.iter().filter_map(|day| day.get(channel)).sum();
            (total > 0).then(|| ((*channel).clone(), colour(channel), major(total, currency)))
        };
        Self {
            currency,
            total: major(totals.iter().sum(), currency),
            out: (out != 0).then(|| major(out, currency)),
            highest: major(highest, currency),
            bars,
            days,
            legend: channels.iter().filter_map(entry).collect(),
        }
    }
}
