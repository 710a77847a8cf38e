//! A stand-in for Agones' sidecar. It refuses whatever the REST guide does not describe:
//! <https://agones.dev/site/docs/guides/client-sdks/rest/>

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

#[derive(Default)]
pub(crate) struct Pod {
    pub(crate) state: &'static str,
    /// The paths of the posts that were accepted.
    pub(crate) posts: Vec<String>,
    /// So many of the next requests are answered with an error.
    pub(crate) outages: usize,
    pub(crate) watchers: Vec<TcpStream>,
    annotations: Value,
    allocations: u32,
    breaches: Vec<String>,
}

impl Pod {
    pub(crate) fn count(&self, path: &str) -> usize {
        self.posts.iter().filter(|post| *post == path).count()
    }

    pub(crate) fn allocate(&mut self, annotations: Value) {
        assert!(matches!(self.state, "Ready" | "Allocated"), "the server is {}", self.state);
        self.allocations += 1;
        self.annotations = annotations;
        self.annotations["agones.dev/last-allocated"] =
            format!("2026-01-01T00:00:{:02}Z", self.allocations).into();
        self.change("Allocated");
    }

    pub(crate) fn change(&mut self, state: &'static str) {
        self.state = state;
        let line = format!("{}\n", json!({ "result": self.game_server() }));
        // A line may be cut anywhere.
        let (head, tail) = line.split_at(line.len() / 2);
        let chunks = [head, tail].map(|part| format!("{:x}\r\n{part}\r\n", part.len())).concat();
        self.watchers.retain_mut(|watcher| watcher.write_all(chunks.as_bytes()).is_ok());
    }

    fn game_server(&self) -> Value {
        json!({
            "object_meta": {
                "name": "arena-x7",
                "generation": "1",
                "annotations": self.annotations,
                "labels": { "agones.dev/fleet": "arena" },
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
        let pod = Pod { state: "Scheduled", annotations: json!({}), ..Pod::default() };
        Self { port, socket, _ipv6, pod: Arc::new(Mutex::new(pod)) }
    }

    pub(crate) fn start(&self) {
        self.socket.listen(16).unwrap();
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

fn answer(mut stream: TcpStream, pod: &Mutex<Pod>) -> io::Result<()> {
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

    let mut pod = pod.lock().unwrap();
    let (status, body) = match (&request.split(' ').collect::<Vec<_>>()[..], &body[..]) {
        _ if pod.outages > 0 => {
            pod.outages -= 1;
            ("503 Service Unavailable", json!({ "code": 14 }))
        }
        (["GET", "/gameserver", _], []) => ("200 OK", pod.game_server()),
        (["GET", "/watch/gameserver", _], []) => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")?;
            pod.watchers.push(stream);
            return Ok(());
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
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
