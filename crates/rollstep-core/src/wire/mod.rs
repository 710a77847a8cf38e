//! The formats on the wire. `docs/wire-format.md` describes them.

pub(crate) mod bits;
mod bytes;
pub(crate) mod datagram;
mod entry;
mod input;
mod run;
pub(crate) mod view;

pub(crate) use self::bytes::{Reader, put_varint};
pub(crate) use self::entry::{Ballot, Change, Entries, Entry, Op};
pub(crate) use self::input::InputBytes;
pub(crate) use self::run::Run;

/// Appends one of the engine's own types, in postcard.
pub(crate) fn append(value: &impl serde::Serialize, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("the engine's own types always serialize");
}

/// Holds the code to the examples in `docs/wire-format.md`.
#[cfg(test)]
mod tests {
    use super::datagram::{Datagram, Progress, Timing};
    use super::*;
    use crate::{Player, Tick};

    #[test]
    fn a_status_has_the_documented_bytes() {
        let [old, new] = [[0, 0, 0], [0, 0, 7]].map(|bytes| InputBytes::new(&bytes).unwrap());
        let (mut entry, mut run, mut datagram) = (Vec::new(), Vec::new(), Vec::new());
        Change::write(Player::new(1), &old, &new, &mut entry);
        Run::write([&[][..], &[], &entry, &[]].into_iter(), &mut run);
        assert_eq!(run, [0x23, 0x01, 0x04, 0x07, 0x10]);

        let progress = Progress {
            odd_round: false,
            head: Tick::new(300),
            clock: Some(304.5),
            inputs_needed: Tick::new(301),
            hash: Some((Tick::new(299), 0xdead_beef)),
            input_frames: Run::read(Tick::new(301), &mut Reader(&run)),
            records: None,
            wants_records: false,
            view_ack: None,
        };
        let timing = Timing { sequence: 9, stamp: 0x123, echo: Some(0x456), feedback: None };
        Datagram::write_status(timing, Some(&progress), &mut datagram);
        let header =
            [0x37, 0x09, 0x23, 0x61, 0x45, 0xac, 0x02, 0x48, 0x01, 0xef, 0xbe, 0xad, 0xde, 0x02];
        assert_eq!(datagram, [&header[..], &run].concat());
    }
}
