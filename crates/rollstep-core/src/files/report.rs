//! Desync reports: writing one, and running it again.

use std::fmt;
use std::io::{Read, Write};

use rollstep_determinism::{Difference, diff};

use super::chunk::{ChunkReader, ChunkWriter, tag};
use super::fields::put_varint;
use super::header::Header;
use super::keyframe::{Keyframe, read_tick};
use super::records::{self, RecordReader, RecordWriter};
use super::{FileError, FileKind};
use crate::event::describe_difference;
use crate::game::Output;
use crate::game::world::World;
use crate::limits::MAX_DIFFERENCES;
use crate::record::Log;
use crate::repair::Repaired;
use crate::timeline::Kept;
use crate::{Game, Tick};

/// From the last agreed state to the compared ones.
pub(crate) const MAX_REPORT_TICKS: u64 = 1 << 14;

/// `anchor` is a state that both sides agreed on, no later than those of `repaired`.
pub(crate) fn write_report(
    out: impl Write,
    world: &dyn World,
    log: &Log,
    anchor: &Kept,
    repaired: &Repaired,
) -> Result<(), FileError> {
    let Repaired { own, host, .. } = repaired;
    let mut file = ChunkWriter::new(out, FileKind::DesyncReport);
    Header::of(&anchor.record).write(&mut file, &world.identity())?;

    // After a change of host, the first mismatch may lie before what the old host agreed with.
    let covered = anchor.record.tick + 1..=own.record.tick;
    let (tick, own_hash, host_hash) = match repaired.desync.filter(|it| covered.contains(&it.tick))
    {
        Some(desync) => (desync.tick, desync.local_hash, desync.host_hash),
        None => (own.record.tick, world.hash(Some(&own.state)), world.hash(Some(&host.state))),
    };
    let mut desync = Vec::new();
    put_varint(&mut desync, tick.get());
    desync.extend([own_hash, host_hash].into_iter().flat_map(u64::to_le_bytes));
    desync.push(repaired.conflict().is_some().into());
    file.write(tag::DESYNC, &desync)?;

    for kept in [own, host, anchor] {
        Keyframe::write_kept(&mut file, tag::KEYFRAME, world, kept)?;
    }
    let mut records = RecordWriter::after(&anchor.record);
    if !records.follow(&mut file, log, own.record.tick)? {
        return Err(FileError::NotNow("the records since the last agreed state are gone"));
    }
    records.end_chunk(&mut file)?;
    Ok(file.finish()?)
}

/// Whose result a build gets, when it runs a desync report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Side {
    /// The host's. The fault lies in the reporter's build or machine, or outside its step.
    Host,
    /// That of the participant who wrote the report. The fault lies with the host, unless there
    /// was [conflicting input](Verdict::had_conflicting_input).
    Reporter,
    /// A third one. The step is not deterministic, or the rules have changed since.
    Neither,
}

/// What running a desync report has shown. It prints as a few lines for people.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    side: Side,
    first_bad_tick: Tick,
    compared_tick: Tick,
    differences: Vec<Difference>,
    more_differs: bool,
    had_conflicting_input: bool,
}

impl Verdict {
    /// Whom this build agrees with at the [`first_bad_tick`](Self::first_bad_tick).
    pub fn side(&self) -> Side {
        self.side
    }

    /// The first hashed tick on which the two sides differed.
    pub fn first_bad_tick(&self) -> Tick {
        self.first_bad_tick
    }

    /// The tick of the two states in the report.
    pub fn compared_tick(&self) -> Tick {
        self.compared_tick
    }

    /// Up to 32 fields in which those differ: left is the reporter's value, right the host's.
    pub fn differences(&self) -> &[Difference] {
        &self.differences
    }

    /// Whether a player of a mesh had sent the two sides different input. Then both may be sound,
    /// and a sound build agrees with the reporter, whose records the report holds.
    pub fn had_conflicting_input(&self) -> bool {
        self.had_conflicting_input
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = match self.side {
            Side::Host => "the host",
            Side::Reporter => "the reporter",
            Side::Neither => "neither side",
        };
        write!(
            f,
            "the desync began at tick {}, where this build agrees with {side}",
            self.first_bad_tick
        )?;
        if self.had_conflicting_input {
            write!(f, "\na player had sent the two sides different input")?;
        }
        for difference in &self.differences {
            let line = describe_difference(self.compared_tick, difference, "on the reporter");
            write!(f, "\n{line}")?;
        }
        if self.more_differs { write!(f, "\nand more differs") } else { Ok(()) }
    }
}

/// Runs a desync report's ticks on `world`, from the last state that both sides agreed on, and says
/// which side this build agrees with. It leaves `world` at the first bad tick.
pub fn rerun_desync_report_from<G: Game>(
    source: impl Read,
    world: &mut G,
) -> Result<Verdict, FileError> {
    let mut file = ChunkReader::new(source, FileKind::DesyncReport)?;
    let header = Header::read(&mut file, world)?;
    header.check_math()?;
    file.expect(tag::DESYNC)?;
    let (first_bad_tick, own_hash, host_hash, had_conflicting_input) = file.parse(|reader| {
        let tick = read_tick(reader)?;
        let [own, host] = [reader.array()?, reader.array()?].map(u64::from_le_bytes);
        Some((tick, own, host, reader.byte()? != 0))
    })?;
    let mut next_state = || {
        file.expect(tag::KEYFRAME)?;
        let keyframe = Keyframe::read(&file, header)?;
        keyframe.state::<G::Snapshot>(&file).map(|state| (state, keyframe.record))
    };
    let ((own, compared), (host, _)) = (next_state()?, next_state()?);
    let differences = diff(&own, &host, MAX_DIFFERENCES);
    // Fields share the room, so even a short list may have been cut.
    let more_differs = diff(&own, &host, 8 * MAX_DIFFERENCES).len() > differences.len();
    drop((own, host));
    let (anchor, mut record) = next_state()?;
    if !(record.tick..=compared.tick).contains(&first_bad_tick)
        || compared.tick.since(record.tick) > MAX_REPORT_TICKS
    {
        return Err(file.damaged());
    }

    world.load(&anchor);
    let (mut records, mut inputs, mut output) =
        (RecordReader::default(), Vec::new(), Output::default());
    let mut end = record.tick;
    while end < compared.tick {
        file.expect(tag::RECORDS)?;
        let (first, last) = file.parse(|reader| records::span(reader, header))?;
        records
            .enter(file.payload(), header, first)
            .filter(|()| first == end + 1)
            .ok_or_else(|| file.damaged())?;
        end = last;
        while record.tick < last.min(first_bad_tick) {
            records.advance(&mut record, header).ok_or_else(|| file.damaged())?;
            header.step(world, &record, &mut inputs, &mut output);
        }
    }
    file.expect(tag::END)?;

    let side = match header.hash(world, |hash| [host_hash, own_hash].contains(&hash)) {
        hash if hash == host_hash => Side::Host,
        hash if hash == own_hash => Side::Reporter,
        _ => Side::Neither,
    };
    Ok(Verdict {
        side,
        first_bad_tick,
        compared_tick: compared.tick,
        differences,
        more_differs,
        had_conflicting_input,
    })
}
