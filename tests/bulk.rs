//! Putting new items straight into the table, past the rules. Shared by the tests and the benchmarks.

use anyhow::ensure;
use paylatch_domain::{Commit, Write, model::Item};
use paylatch_store::{Committed, Table};

pub async fn store(table: &Table, items: impl IntoIterator<Item = Item>) -> anyhow::Result<()> {
    let mut writes =
        items.into_iter().map(|item| Write { key: item.key(), expected: None, item: Some(item) }).peekable();
    while writes.peek().is_some() {
        let committed = table.commit(&Commit { writes: writes.by_ref().take(100).collect() }).await?;
        ensure!(committed == Committed::Yes, "the table refused a new item");
    }
    Ok(())
}
