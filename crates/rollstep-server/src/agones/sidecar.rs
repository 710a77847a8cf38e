//! The calls of Agones' REST interface.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;

const CALL_SECONDS: u64 = 2;
/// A watch is renewed this often, so that its thread sees when it should stop.
const WATCH_SECONDS: u64 = 30;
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
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sidecar {
    pub(super) port: u16,
}

impl Sidecar {
    pub(super) fn post(self, path: &str) -> io::Result<()> {
        // The sidecar refuses a health ping without a body.
        send(minreq::post(self.url(path)).with_body("{}"), CALL_SECONDS).map(drop)
    }

    pub(super) fn game_server(self) -> io::Result<GameServer> {
        let answer = send(minreq::get(self.url("/gameserver")), CALL_SECONDS)?;
        Ok(serde_json::from_reader(BufReader::new(answer.take(MAX_ANSWER_BYTES)))?)
    }

    /// Passes on each change, until the stream ends.
    pub(super) fn watch(self, mut changed: impl FnMut(GameServer)) -> io::Result<()> {
        #[derive(Deserialize)]
        struct Line {
            result: GameServer,
        }
        let answer = send(minreq::get(self.url("/watch/gameserver")), WATCH_SECONDS)?;
        let (mut stream, mut line) = (BufReader::new(answer), Vec::new());
        while stream.by_ref().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line)? > 0 {
            changed(serde_json::from_slice::<Line>(&line)?.result);
            line.clear();
        }
        Ok(())
    }

    fn url(self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }
}

fn send(request: minreq::Request, seconds: u64) -> io::Result<minreq::ResponseLazy> {
    let answer = request
        .with_header("Content-Type", "application/json")
        .with_timeout(seconds)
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
