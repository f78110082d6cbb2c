//! On a schedule, rings for every task that is overdue or whose lease has run out, and reports the gateway's health.

use paylatch_gateway::{Deployment, Error, Swept};

pub async fn handle(deployment: &Deployment) -> Result<Swept, Error> {
    Ok(deployment.sweep().await?)
}
