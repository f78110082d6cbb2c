//! `paylatch config check` and `paylatch config push`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use aws_config::timeout::TimeoutConfig;
use clap::{Args, Subcommand};
use paylatch_gateway::config::{Config, ConfigError, Document, Invalid};
use paylatch_store::{StoreError, Table};
use serde_json::json;

use super::changes;
use crate::stocking;

#[derive(Subcommand)]
pub enum Command {
    /// Check the file, and resolve its env: and file: references
    Check(File),
    /// Check the file and show what it changes, then write its products to the stack's table and the rest to its secret
    Push {
        #[command(flatten)]
        file: File,
        /// The CloudFormation stack. The account and region come from the usual AWS variables and profiles
        #[arg(long, env = "PAYLATCH_STACK", default_value = "paylatch")]
        stack: String,
        /// Show what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct File {
    /// The same as --config
    file: Option<PathBuf>,
    #[arg(long, env = "PAYLATCH_CONFIG", default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (Command::Check(file) | Command::Push { file, .. }) = &command;
    let path = file.file.as_ref().unwrap_or(&file.config);
    let (document, config) = Document::load(path, None)?;
    let secret = config.check_deployable().and_then(|()| document.to_secret());
    let in_file = |invalid: Invalid| ConfigError { file: path.display().to_string(), invalid };
    config.weak_tokens().iter().for_each(|warning| eprintln!("Warning: {warning}."));
    match &command {
        Command::Check(_) => {
            let accounts = config.policy.accounts.len();
            let systems = config.systems.len();
            let products = config.products.len();
            writeln!(
                stdout(),
                "{} is valid. Accounts: {accounts}. Systems: {systems}. Products: {products}.",
                path.display()
            )?;
            if let Err(invalid) = secret {
                writeln!(stdout(), "It will run locally, but cannot be pushed. {invalid}")?;
            }
            Ok(())
        }
        Command::Push { stack, dry_run, .. } => {
            let secret = secret.map_err(in_file)?;
            let stack = Stack::connect(stack).await?;
            stack.show_changes(&config, &secret).await?;
            if *dry_run { Ok(writeln!(stdout(), "Nothing was pushed.")?) } else { stack.push(&config, secret).await }
        }
    }
}

struct Stack<'a> {
    name: &'a str,
    table: Table,
    secrets: aws_sdk_secretsmanager::Client,
}

impl<'a> Stack<'a> {
    async fn connect(name: &'a str) -> anyhow::Result<Self> {
        // The time-outs are longer, because a laptop is further from AWS than a function is.
        let patient = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(15)).build();
        let aws = paylatch_store::from_environment().await.into_builder().timeout_config(patient).build();
        ensure!(aws.region().is_some(), "no AWS region is set: set AWS_REGION, or choose a profile that has one");
        // A push writes little, so nothing is gained by compressing what a rollback may have to read.
        let table = Table::new(&aws, name).keeping_format_1();
        Ok(Self { name, table, secrets: aws_sdk_secretsmanager::Client::new(&aws) })
    }

    fn hint(&self, what: &str) -> String {
        format!("cannot {what}; is the stack `{}` deployed in this account and region?", self.name)
    }

    fn secret_id(&self) -> String {
        format!("{}/config", self.name)
    }

    async fn show_changes(&self, config: &Config, secret: &str) -> anyhow::Result<()> {
        let products = paylatch_gateway::preview_from_file(&self.table, &config.policy, &config.products).await;
        let products = products.with_context(|| self.hint("read the products"))?;
        // Whoever pushes may be allowed to write the secret, and not to read it.
        let settings = match self.secrets.get_secret_value().secret_id(self.secret_id()).send().await {
            Ok(stored) => {
                let before = serde_json::from_str(stored.secret_string().unwrap_or_default()).unwrap_or(json!({}));
                changes::between(&before, &serde_json::from_str(secret)?)
            }
            Err(error) => {
                vec![format!("? The settings cannot be compared: {}", StoreError::call("GetSecretValue", &error))]
            }
        };
        let lines: Vec<_> = settings.into_iter().chain(products.iter().filter_map(stocking::change)).collect();
        Ok(writeln!(stdout(), "{}", if lines.is_empty() { "Nothing changes.".to_owned() } else { lines.join("\n") })?)
    }

    async fn push(&self, config: &Config, secret: String) -> anyhow::Result<()> {
        let stocked = paylatch_gateway::stock_from_file(&self.table, &config.policy, &config.products).await;
        stocked.with_context(|| self.hint("write the products"))?;
        match paylatch_gateway::missing_accounts(&self.table, &config.policy).await {
            Ok(warnings) => warnings.iter().for_each(|warning| eprintln!("Warning: {warning}.")),
            Err(error) => {
                eprintln!("Warning: cannot see whether an account that is in use has left the config: {error}.")
            }
        }
        let put = self.secrets.put_secret_value().secret_id(self.secret_id());
        let written =
            put.secret_string(secret).send().await.map_err(|error| StoreError::call("PutSecretValue", &error));
        written.with_context(|| self.hint("write the secret"))?;
        paylatch_gateway::keep_daily(&self.table, &config.policy)
            .await
            .with_context(|| self.hint("write the daily tasks"))?;
        let (name, products) = (self.name, config.products.len());
        Ok(writeln!(stdout(), "Pushed to `{name}`. Products: {products}. The functions take it up within a minute.")?)
    }
}
