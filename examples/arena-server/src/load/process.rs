//! The processes of a run. Each answers the one that started it in lines of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Role;
use crate::Failure;

/// A socket for each of the most clients, and some to spare.
const OPEN_FILES: u64 = 16_384;
/// With glibc, this saves a thousand bots an eighth of their core. Other systems ignore it.
const HUGE_PAGES: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");

pub(super) struct Helper {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Helper {
    pub(super) fn start(role: &Role) -> io::Result<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .arg("load")
            .env(super::ROLE_VARIABLE, serde_json::to_string(role)?)
            .envs(matches!(role, Role::Bots(..)).then_some(HUGE_PAGES))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().expect("it was piped"));
        Ok(Self { child, answers })
    }

    pub(super) fn hear<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            return Err(Failure::Run(format!(
                "a process of the run ended: {}",
                self.child.wait()?
            )));
        }
        Ok(serde_json::from_str(&line).map_err(io::Error::other)?)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Keeps a host on the first core and its clients on the last, where the system allows that.
pub(super) fn settle_in(is_host: bool) -> io::Result<()> {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    if let Some(&core) = if is_host { cores.first() } else { cores.last() } {
        core_affinity::set_for_current(core);
    }
    rlimit::increase_nofile_limit(OPEN_FILES)?;
    // The pipe closes when the parent goes, however it goes.
    std::thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1);
    })?;
    Ok(())
}

pub(super) fn tell(answer: &impl Serialize) -> Result<(), Failure> {
    let line = serde_json::to_string(answer).map_err(io::Error::other)?;
    Ok(writeln!(io::stdout(), "{line}")?)
}
