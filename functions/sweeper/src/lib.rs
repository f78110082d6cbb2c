//! On a schedule, rings for every task that is overdue or whose lease has run out.

use paylatch_gateway::{Deployment, Error};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Swept {
    pub rung: usize,
}

pub async fn handle(deployment: &Deployment) -> Result<Swept, Error> {
    Ok(Swept { rung: deployment.sweep().await? })
}
