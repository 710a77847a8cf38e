//! What all files share: a preamble, and then checksummed chunks.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use rollstep_determinism::hash_bytes;

use super::FileError;
use super::fields::Reader;

const MAGIC: &[u8; 8] = b"ROLLSTEP";
pub(super) const VERSION: u16 = 2;
const PREAMBLE_BYTES: usize = 16;
const HEAD_BYTES: usize = 13;

/// What a chunk holds.
pub(crate) mod tag {
    pub(crate) const HEADER: u8 = b'G';
    pub(crate) const MATCH: u8 = b'M';
    pub(crate) const JUMP: u8 = b'J';
    pub(crate) const KEYFRAME: u8 = b'K';
    pub(crate) const CORRECTION: u8 = b'C';
    pub(crate) const RECORDS: u8 = b'R';
    pub(crate) const HASHES: u8 = b'H';
    pub(crate) const SEATS: u8 = b'S';
    pub(crate) const DESYNC: u8 = b'D';
    pub(crate) const END: u8 = b'E';
    /// From here up, a reader passes over the tags that it does not know.
    pub(super) const FIRST_OPTIONAL: u8 = 0x80;
}

/// The kinds of file that Rollstep writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// A recorded match.
    Replay,
    /// A saved confirmed state.
    Snapshot,
    /// All that it takes to repeat a desync.
    DesyncReport,
}

impl FileKind {
    const ALL: [Self; 3] = [Self::Replay, Self::Snapshot, Self::DesyncReport];

    fn code(self) -> [u8; 2] {
        match self {
            Self::Replay => *b"RP",
            Self::Snapshot => *b"SN",
            Self::DesyncReport => *b"DR",
        }
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replay => "replay",
            Self::Snapshot => "snapshot",
            Self::DesyncReport => "desync report",
        })
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (hash_bytes(bytes) as u32).to_le_bytes()
}

/// The head has a check of its own, to tell a damaged length from a file that is cut short. It
/// covers the offset, so that a missing or moved chunk is noticed.
fn head_checksum(offset: u64, head: &[u8; HEAD_BYTES]) -> [u8; 4] {
    let mut bytes = [0; 17];
    bytes[..8].copy_from_slice(&offset.to_le_bytes());
    bytes[8..].copy_from_slice(&head[..9]);
    checksum(&bytes)
}

/// Writes nothing before the first chunk.
pub(crate) struct ChunkWriter<W> {
    pub(crate) out: W,
    kind: FileKind,
    offset: u64,
}

impl<W: Write> ChunkWriter<W> {
    pub(crate) fn new(out: W, kind: FileKind) -> Self {
        Self { out, kind, offset: 0 }
    }

    pub(crate) fn write(&mut self, tag: u8, payload: &[u8]) -> io::Result<()> {
        if self.offset == 0 {
            let mut preamble = [&MAGIC[..], &self.kind.code(), &VERSION.to_le_bytes()].concat();
            preamble.extend(checksum(&preamble));
            self.out.write_all(&preamble)?;
            self.offset = PREAMBLE_BYTES as u64;
        }
        let length = u32::try_from(payload.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let mut head = [tag; HEAD_BYTES];
        head[1..5].copy_from_slice(&length.to_le_bytes());
        head[5..9].copy_from_slice(&checksum(payload));
        let check = head_checksum(self.offset, &head);
        head[9..].copy_from_slice(&check);
        self.out.write_all(&head)?;
        self.out.write_all(payload)?;
        self.offset += HEAD_BYTES as u64 + u64::from(length);
        Ok(())
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        self.write(tag::END, &[])?;
        self.out.flush()
    }
}

/// Holds one chunk at a time.
pub(crate) struct ChunkReader<R> {
    source: BufReader<R>,
    pub(super) version: u16,
    /// Where the chunk begins.
    offset: u64,
    /// Where `source` stands, unless a read has failed or has gone past the last chunk.
    position: Option<u64>,
    payload: Vec<u8>,
    has_trailing_whitespace: bool,
}

impl<R: Read> ChunkReader<R> {
    pub(crate) fn new(source: R, wanted: FileKind) -> Result<Self, FileError> {
        let mut source = BufReader::new(source);
        let mut preamble = Vec::new();
        source.by_ref().take(PREAMBLE_BYTES as u64).read_to_end(&mut preamble)?;
        if preamble.iter().zip(MAGIC).any(|(found, magic)| found != magic) {
            return Err(FileError::Foreign);
        }
        if preamble.len() < PREAMBLE_BYTES {
            return Err(FileError::CutShort);
        }
        let version = u16::from_le_bytes([preamble[10], preamble[11]]);
        let kind = FileKind::ALL.into_iter().find(|kind| kind.code() == preamble[8..10]);
        match kind {
            _ if preamble[12..] != checksum(&preamble[..12]) || version == 0 => {
                Err(FileError::Damaged { offset: 0 })
            }
            Some(found) if found != wanted => Err(FileError::OtherKind { found, wanted }),
            _ if version > VERSION => {
                Err(FileError::NewerVersion { found: version, supported: VERSION })
            }
            None => Err(FileError::Foreign),
            Some(_) => {
                let position = Some(PREAMBLE_BYTES as u64);
                Ok(Self {
                    source,
                    version,
                    offset: 0,
                    position,
                    payload: Vec::new(),
                    has_trailing_whitespace: false,
                })
            }
        }
    }

    /// Reads the next chunk, and returns its tag.
    pub(crate) fn next(&mut self) -> Result<u8, FileError> {
        loop {
            let tag = self.next_of_any_tag()?;
            if tag == tag::END {
                self.check_end()?;
            }
            if tag < tag::FIRST_OPTIONAL {
                return Ok(tag);
            }
        }
    }

    /// Reads the next chunk, which must have this tag.
    pub(crate) fn expect(&mut self, tag: u8) -> Result<(), FileError> {
        if self.next()? == tag { Ok(()) } else { Err(self.damaged()) }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    pub(crate) fn payload(&self) -> &[u8] {
        &self.payload
    }

    pub(super) fn has_trailing_whitespace(&self) -> bool {
        self.has_trailing_whitespace
    }

    /// Reads the whole payload with `parse`.
    pub(crate) fn parse<'a, T>(
        &'a self,
        parse: impl FnOnce(&mut Reader<'a>) -> Option<T>,
    ) -> Result<T, FileError> {
        let mut reader = Reader(&self.payload);
        parse(&mut reader).filter(|_| reader.0.is_empty()).ok_or_else(|| self.damaged())
    }

    pub(crate) fn damaged(&self) -> FileError {
        FileError::Damaged { offset: self.offset }
    }

    fn next_of_any_tag(&mut self) -> Result<u8, FileError> {
        self.offset = self.position.take().ok_or(FileError::CutShort)?;
        self.fill(HEAD_BYTES as u64)?;
        let head: [u8; HEAD_BYTES] = self.parse(Reader::array)?;
        if head[9..] != head_checksum(self.offset, &head) {
            return Err(self.failed_checksum()?);
        }
        let length = u64::from(u32::from_le_bytes([head[1], head[2], head[3], head[4]]));
        self.fill(length)?;
        if head[5..9] != checksum(&self.payload) {
            return Err(self.failed_checksum()?);
        }
        self.position = Some(self.offset + HEAD_BYTES as u64 + length);
        Ok(head[0])
    }

    /// The buffer grows with the bytes that arrive, never with the length that is claimed.
    fn fill(&mut self, length: u64) -> Result<(), FileError> {
        self.payload.clear();
        let read = self.source.by_ref().take(length).read_to_end(&mut self.payload)?;
        if read as u64 == length { Ok(()) } else { Err(FileError::CutShort) }
    }

    /// Editors, shells and uploads add a line end to what they take for text.
    fn check_end(&mut self) -> Result<(), FileError> {
        let mut has_whitespace = false;
        let is_harmless = |byte: u8| {
            has_whitespace |= byte != 0;
            byte == 0 || byte.is_ascii_whitespace()
        };
        if !(self.payload.is_empty() && self.is_rest(is_harmless)?) {
            return Err(self.damaged());
        }
        if has_whitespace {
            tracing::warn!("the file has whitespace after its end: something took it for text");
        }
        self.has_trailing_whitespace = has_whitespace;
        Ok(())
    }

    /// After a power cut, a file system may leave zeros in place of the last writes.
    fn failed_checksum(&mut self) -> io::Result<FileError> {
        let is_unwritten = self.payload.last() == Some(&0) && self.is_rest(|byte| byte == 0)?;
        Ok(if is_unwritten { FileError::CutShort } else { self.damaged() })
    }

    fn is_rest(&mut self, mut is_filler: impl FnMut(u8) -> bool) -> io::Result<bool> {
        const LONGEST_BLANK: u64 = 64 << 20;
        self.position = None;
        let mut rest = self.source.by_ref().take(LONGEST_BLANK + 1);
        loop {
            let bytes = rest.fill_buf()?;
            let (length, is_blank) = (bytes.len(), bytes.iter().all(|&byte| is_filler(byte)));
            if length == 0 || !is_blank {
                return Ok(is_blank && rest.limit() > 0);
            }
            rest.consume(length);
        }
    }
}

impl<R: Read + Seek> ChunkReader<R> {
    /// Reads the chunk at `offset` again.
    pub(crate) fn revisit(&mut self, offset: u64) -> Result<(), FileError> {
        match self.position.take() {
            // This keeps what is buffered.
            Some(position) => self.source.seek_relative(offset as i64 - position as i64)?,
            None => drop(self.source.seek(SeekFrom::Start(offset))?),
        }
        self.position = Some(offset);
        self.next_of_any_tag().map(drop)
    }
}
