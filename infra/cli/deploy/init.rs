//! `paylatch init`: a config to start from.

use std::{io::Write, path::PathBuf};

use anyhow::Context;
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use clap::Args;

use crate::files::create_private;

#[derive(Args)]
pub struct Options {
    /// Where to write it. A file that exists is never replaced
    #[arg(default_value = "paylatch.toml")]
    file: PathBuf,
}

pub fn run(Options { file }: &Options) -> anyhow::Result<()> {
    let signing_secret = || format!("whsec_{}", STANDARD.encode(rand::random::<[u8; 30]>()));
    let text = include_str!("init.toml")
        .replace("{operator_token}", &format!("operator_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 30]>())))
        .replace("{admin_token}", &format!("admin_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 30]>())))
        .replace("{api_key}", &format!("key_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 30]>())))
        .replace("{shop_secret}", &signing_secret())
        .replace("{alert_secret}", &signing_secret());
    let written = create_private(file)?.write_all(text.as_bytes());
    let file = file.display();
    written.with_context(|| format!("cannot write {file}"))?;
    println!(
        "Wrote {file}. It holds secrets: keep it out of version control.\nTry it:  paylatch dev --config {file} --simulators"
    );
    Ok(())
}
