#![cfg(feature = "encryption")]

use crate::network::{MODES, Mode, Network};

const ROWS: [&str; 10] = [
    "Hello", "Cookie", "Welcome", "Finish", "Ready", "Refusal", "Punch", "Payload", "Relayed",
    "Control",
];

fn sizes(mode: Mode) -> Vec<usize> {
    let mut net = Network::star(mode, 3);
    let of_step = |net: &Network, step| {
        let is_step = |bytes: &[u8]| bytes.starts_with(b"\xff\xffRS") && bytes[6] == step;
        net.log.iter().find(|packet| is_step(&packet.bytes)).unwrap().bytes.len()
    };
    net.cuts.insert((1, 2));
    net.introduce(1, 2);
    net.run(1000);
    let mut sizes = Vec::from([0, 2, 3, 4, 5].map(|step| of_step(&net, step)));
    let refusal = rollstep_net::refuse(&net.log[0].bytes, rollstep_net::Refusal::Full);
    sizes.extend([refusal.unwrap().len(), of_step(&net, 6)]);
    sizes.extend([0, 2].map(|to| net.intercept(1, to, b"").bytes.len()));
    net.act(0, |it, _, mut out| it.close_all(&mut out));
    sizes.push(net.log.last().unwrap().bytes.len());
    sizes
}

#[test]
fn datagrams_have_the_documented_sizes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/connections.md");
    let page = std::fs::read_to_string(path).unwrap();
    let [encrypted, plain] = MODES.map(sizes);
    for (index, name) in ROWS.iter().enumerate() {
        let row = format!("| {name} | {} | {} |", encrypted[index], plain[index]);
        assert!(page.contains(&row), "docs/connections.md lacks the row {row}");
    }
}
