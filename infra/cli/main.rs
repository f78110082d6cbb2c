use std::process::ExitCode;

use clap::{Parser, Subcommand};
use paylatch::{config, demo, dev, sandbox};
use paylatch_gateway::logging;
use tracing::level_filters::LevelFilter;

/// A payment gateway for your own AWS account.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole gateway on this machine; with no config, with simulated channels and a demo shop
    Dev(dev::Options),
    /// Make one purchase through the sandbox, with doubled and reordered callbacks, and say what happened
    Demo(demo::Options),
    /// Check a config file, or push it to a deployed stack
    #[command(subcommand)]
    Config(config::Command),
    /// Serve only the simulated channels and the demo shop, for a gateway that runs elsewhere on this machine
    Sandbox(sandbox::Options),
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = Cli::parse().command;
    logging::init(if matches!(command, Command::Dev(_)) { LevelFilter::INFO } else { LevelFilter::WARN });
    let result = match command {
        Command::Dev(options) => dev::run(options).await,
        Command::Demo(options) => demo::run(options).await,
        Command::Config(command) => config::run(command).await,
        Command::Sandbox(options) => sandbox::run(options).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
