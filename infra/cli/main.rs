use std::{
    io::{ErrorKind, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use paylatch::{
    deploy::{config, init},
    dev::{self, demo, sandbox, trigger},
    operator, terminal,
};
use paylatch_gateway::runtime::logging;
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
    /// Write a commented config file with fresh secrets
    Init(init::Options),
    /// Check a config file, or push it to a deployed stack
    #[command(subcommand)]
    Config(config::Command),
    #[command(flatten)]
    Operator(operator::Command),
    /// Send signed sample webhooks to a receiver. No gateway is needed
    Trigger(trigger::Options),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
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
        Command::Init(options) => init::run(&options),
        Command::Operator(command) => operator::run(command).await,
        Command::Trigger(options) => trigger::run(options).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "paylatch", &mut script);
            std::io::stdout().write_all(&script).map_err(Into::into)
        }
        Command::Sandbox(options) => sandbox::run(options).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // As when the output is piped to `head`.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", terminal::lines(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}
