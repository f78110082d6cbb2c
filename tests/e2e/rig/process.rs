//! The real `paylatch` binary.

use std::{
    fs::File,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
};

use super::*;

/// With an empty environment: it needs no AWS credentials, and must find none.
pub fn paylatch(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_paylatch"));
    command.env_clear().current_dir(folder).args(arguments).stdin(Stdio::null());
    command
}

/// Whether it succeeded, and all that it printed.
pub async fn outcome(mut command: Command) -> (bool, String) {
    let output = tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A free port below the range that the system hands out, so that nothing takes it while `dev` restarts.
pub fn steady_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let next = || 20_000 + (std::process::id() % 500) as u16 * 20 + NEXT.fetch_add(1, Ordering::Relaxed);
    std::iter::repeat_with(next)
        .take(1000)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// `paylatch dev`, killed with SIGKILL when dropped.
pub struct Dev {
    child: Child,
    log: PathBuf,
}

impl Dev {
    pub async fn start(folder: &Path, port: u16, arguments: &[&str]) -> Self {
        Self::start_with(folder, port, arguments, &[]).await
    }

    pub async fn start_with(folder: &Path, port: u16, arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        let log = folder.join("dev.log");
        let file = File::options().create(true).append(true).open(&log).unwrap();
        let mut command = paylatch(folder, &[&["dev", "--port", &port.to_string()], arguments].concat());
        command.envs(environment.iter().copied());
        let mut dev = Self { child: command.stdout(Stdio::null()).stderr(file).spawn().unwrap(), log };
        let api = Api::new(&format!("http://127.0.0.1:{port}"));
        let ready = async || {
            assert!(dev.child.try_wait().unwrap().is_none(), "dev exited: {}", dev.log());
            (api.get("/healthz").await.status == 200).then_some(())
        };
        eventually("dev to be ready", ready).await;
        dev
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Api {
    /// Runs an operator's command against this gateway. Gives whether it succeeded, its output, and its errors.
    pub async fn command(&self, folder: &Path, arguments: &[&str]) -> (bool, String, String) {
        let mut command = paylatch(folder, arguments);
        command.env("PAYLATCH_URL", &self.url).env("PAYLATCH_ADMIN_TOKEN", "admin-token");
        let output = tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    /// The output of a command that must succeed.
    pub async fn printed(&self, arguments: &[&str]) -> String {
        let (passed, output, errors) = self.command(&std::env::temp_dir(), arguments).await;
        assert!(passed, "{arguments:?}: {output}{errors}");
        output
    }
}
