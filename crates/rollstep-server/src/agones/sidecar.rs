//! The calls of Agones' REST interface.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;

use crate::log::shielded;

const CALL_SECONDS: u64 = 2;
/// The sidecar puts `agones.dev/sdk-` before a label's key.
const FREE_MATCHES_KEY: &str = "free-matches";
const FREE_MATCHES_LABEL: &str = "agones.dev/sdk-free-matches";
/// Kubernetes allows 256 KiB of annotations, and JSON's escapes may make more of them.
const MAX_ANSWER_BYTES: u64 = 2 << 20;
const MAX_HEADER_BYTES: usize = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
}

/// What this crate needs of Agones' `GameServer`.
#[derive(Deserialize)]
pub(super) struct GameServer {
    #[serde(default, alias = "objectMeta")]
    pub(super) object_meta: Metadata,
    status: Status,
}

impl GameServer {
    pub(super) fn state(&self) -> &str {
        &self.status.state
    }

    pub(super) fn free_matches(&self) -> Option<usize> {
        self.object_meta.labels.get(FREE_MATCHES_LABEL)?.parse().ok()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sidecar {
    pub(super) port: u16,
}

impl Sidecar {
    pub(super) fn post(self, path: &str) -> io::Result<()> {
        // The sidecar refuses a health ping without a body.
        call(minreq::post(self.url(path)).with_body("{}")).map(drop)
    }

    pub(super) fn set_free_matches(self, count: usize) -> io::Result<()> {
        let label = serde_json::json!({ "key": FREE_MATCHES_KEY, "value": count.to_string() });
        call(minreq::put(self.url("/metadata/label")).with_body(label.to_string())).map(drop)
    }

    pub(super) fn game_server(self) -> io::Result<GameServer> {
        let answer = call(minreq::get(self.url("/gameserver")))?;
        Ok(serde_json::from_reader(BufReader::new(answer.take(MAX_ANSWER_BYTES)))?)
    }

    /// Gives the present state and then each change, for as long as the sidecar keeps the stream.
    pub(super) fn watch(self) -> io::Result<impl Iterator<Item = GameServer>> {
        #[derive(Deserialize)]
        struct Line {
            result: GameServer,
        }
        let mut stream = BufReader::new(send(minreq::get(self.url("/watch/gameserver")))?);
        let lines = std::iter::from_fn(move || {
            let mut line = Vec::new();
            let read = stream.by_ref().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line);
            read.is_ok_and(|bytes| bytes > 0).then_some(line)
        });
        // A new watch would begin with the same line.
        Ok(lines.filter_map(|line| match serde_json::from_slice::<Line>(&line) {
            Ok(line) => Some(line.result),
            Err(error) => {
                // The error's own text could quote a match's key.
                let kind = error.classify();
                shielded(|| tracing::warn!(?kind, "skipped an unreadable line from Agones"));
                None
            }
        }))
    }

    fn url(self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }
}

fn call(request: minreq::Request) -> io::Result<minreq::ResponseLazy> {
    send(request.with_timeout(CALL_SECONDS))
}

fn send(request: minreq::Request) -> io::Result<minreq::ResponseLazy> {
    let answer = request
        .with_header("Content-Type", "application/json")
        .with_follow_redirects(false)
        .with_max_headers_size(MAX_HEADER_BYTES)
        .with_max_status_line_length(MAX_HEADER_BYTES)
        .send_lazy()
        .map_err(io::Error::other)?;
    match answer.status_code {
        200 => Ok(answer),
        code => Err(io::Error::other(format!("the sidecar answered with status {code}"))),
    }
}
