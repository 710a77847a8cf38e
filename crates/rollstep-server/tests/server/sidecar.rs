//! A stand-in for Agones' sidecar. It refuses whatever the REST guide does not describe:
//! <https://agones.dev/site/docs/guides/client-sdks/rest/>
//!
//! Like the real one, it begins a watch with the present state, never frees a watch, and applies
//! labels a little later. It allocates as `deploy/allocation.yaml` asks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Map, Value, json};
use socket2::{Domain, Socket, Type};

const FREE_MATCHES: &str = "agones.dev/sdk-free-matches";
const LABEL_DELAY: Duration = Duration::from_millis(30);

#[derive(Default)]
pub(crate) struct Pod {
    pub(crate) state: &'static str,
    /// The paths of the posts that were accepted.
    pub(crate) posts: Vec<String>,
    /// So many of the next requests are answered with an error.
    pub(crate) outages: usize,
    /// The API server is out of reach, so labels are accepted and not applied.
    pub(crate) holds_labels: bool,
    /// The length of one more header in each answer.
    pub(crate) header_padding: usize,
    /// How many watches were ever opened.
    pub(crate) watches: usize,
    /// Only the stand-in ends it.
    pub(crate) watcher: Option<TcpStream>,
    labels: Value,
    /// All that the server has ever set. Each change applies them all again.
    sdk_labels: Map<String, Value>,
    annotations: Value,
    allocations: u32,
    breaches: Vec<String>,
}

impl Pod {
    pub(crate) fn count(&self, path: &str) -> usize {
        self.posts.iter().filter(|post| *post == path).count()
    }

    pub(crate) fn free_matches(&self) -> Option<usize> {
        self.labels[FREE_MATCHES].as_str().map(|count| count.parse().unwrap())
    }

    /// Returns false if the selectors pass this server over.
    pub(crate) fn allocate(&mut self, annotations: Value) -> bool {
        let is_selected =
            matches!(self.state, "Ready" | "Allocated") && self.free_matches() != Some(0);
        if is_selected {
            self.labels[FREE_MATCHES] = "0".into();
            self.allocate_blindly(annotations);
        }
        is_selected
    }

    /// As a matchmaker does that ignores the label.
    pub(crate) fn allocate_blindly(&mut self, annotations: Value) {
        self.allocations += 1;
        for (key, value) in annotations.as_object().unwrap() {
            self.annotations[key] = value.clone();
        }
        self.annotations["agones.dev/last-allocated"] =
            format!("2026-01-01T00:00:00.{:09}Z", self.allocations).into();
        self.change("Allocated");
    }

    pub(crate) fn change(&mut self, state: &'static str) {
        self.state = state;
        self.send_line(&json!({ "result": self.game_server() }).to_string());
    }

    pub(crate) fn send_line(&mut self, line: &str) {
        // A line may be cut anywhere.
        let (head, tail) = line.split_at(line.len() / 2);
        let chunks = [head, &format!("{tail}\n")].map(|it| format!("{:x}\r\n{it}\r\n", it.len()));
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.write_all(chunks.concat().as_bytes());
        }
    }

    fn apply_labels(&mut self) {
        let old = self.labels.clone();
        for (key, value) in self.sdk_labels.iter().filter(|_| !self.holds_labels) {
            self.labels[format!("agones.dev/sdk-{key}")] = value.clone();
        }
        if self.labels != old {
            self.change(self.state);
        }
    }

    fn game_server(&self) -> Value {
        json!({
            "object_meta": {
                "name": "arena-x7",
                "generation": "1",
                "annotations": self.annotations,
                "labels": self.labels,
            },
            "status": { "state": self.state, "ports": [{ "name": "default", "port": 7777 }] },
        })
    }
}

pub(crate) struct Sidecar {
    pub(crate) port: u16,
    socket: Socket,
    /// `localhost` may mean this too.
    _ipv6: Option<Socket>,
    pod: Arc<Mutex<Pod>>,
}

impl Sidecar {
    /// It holds a port, and refuses connections until it is started.
    pub(crate) fn new() -> Self {
        let bind = |address: SocketAddr| {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.bind(&address.into()).map(|()| socket)
        };
        let socket = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let port = socket.local_addr().unwrap().as_socket().unwrap().port();
        let _ipv6 = match bind((Ipv6Addr::LOCALHOST, port).into()) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Self::new(),
            bound => bound.ok(),
        };
        let labels = json!({ "agones.dev/fleet": "arena" });
        let pod = Pod { state: "Scheduled", labels, annotations: json!({}), ..Pod::default() };
        Self { port, socket, _ipv6, pod: Arc::new(Mutex::new(pod)) }
    }

    /// It takes connections, and answers none until it is started.
    pub(crate) fn listen(&self) {
        self.socket.listen(128).unwrap();
    }

    pub(crate) fn start(&self) {
        self.listen();
        let listener = TcpListener::from(self.socket.try_clone().unwrap());
        let pod = self.pod.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(answer(stream, &pod)));
        });
    }

    #[track_caller]
    pub(crate) fn pod(&self) -> MutexGuard<'_, Pod> {
        let pod = self.pod.lock().unwrap();
        assert_eq!(pod.breaches, [""; 0]);
        pod
    }
}

fn answer(mut stream: TcpStream, shared: &Arc<Mutex<Pod>>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = lines.collect();
    let Some(request) = head.first() else { return Ok(()) };
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("Content-Length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let is_json = header("Content-Type") == Some("application/json");

    let mut pod = shared.lock().unwrap();
    let (status, body) = match (&request.split(' ').collect::<Vec<_>>()[..], &body[..]) {
        _ if pod.outages > 0 => {
            pod.outages -= 1;
            ("503 Service Unavailable", json!({ "code": 14 }))
        }
        (["GET", "/gameserver", _], []) => ("200 OK", pod.game_server()),
        (["GET", "/watch/gameserver", _], []) => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")?;
            pod.watches += 1;
            if pod.watcher.replace(stream).is_some() {
                pod.breaches.push("a watch was left behind".to_owned());
            }
            let state = pod.state;
            pod.change(state);
            return Ok(());
        }
        (["PUT", "/metadata/label", _], body) if is_json && label(body).is_some() => {
            pod.sdk_labels.extend(label(body));
            let shared = shared.clone();
            thread::spawn(move || {
                thread::sleep(LABEL_DELAY);
                shared.lock().unwrap().apply_labels();
            });
            ("200 OK", json!({}))
        }
        (&["POST", path @ ("/ready" | "/health" | "/shutdown"), _], b"{}") if is_json => {
            pod.posts.push(path.to_owned());
            match path {
                "/ready" if pod.state != "Shutdown" => pod.change("Ready"),
                "/shutdown" => pod.change("Shutdown"),
                _ => {}
            }
            ("200 OK", json!({}))
        }
        _ => {
            pod.breaches.push(format!("{head:?} {body:?}"));
            ("400 Bad Request", json!({ "code": 3 }))
        }
    };
    let body = body.to_string();
    let padding = "x".repeat(pod.header_padding);
    let head = format!("HTTP/1.1 {status}\r\nPadding: {padding}\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}

/// The key and the value in a request, if Kubernetes would take them for a label.
fn label(body: &[u8]) -> Option<(String, Value)> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let (key, value) = (body["key"].as_str()?, body["value"].as_str()?);
    let is_name = |text: &str| {
        text.len() <= 63
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
            && text.trim_matches(['-', '_', '.']) == text
    };
    (is_name(&format!("sdk-{key}")) && is_name(value)).then(|| (key.to_owned(), value.into()))
}
