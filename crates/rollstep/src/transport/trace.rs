use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const MAX_LINES: usize = 1 << 24;

/// The moments at which a link can deliver 1,500 bytes, repeated for ever.
///
/// It is parsed from [Mahimahi](http://mahimahi.mit.edu)'s format: a whole number of milliseconds
/// on each line, none less than the one before. The last is the trace's length. It may have up to
/// 16,777,216 lines. Each different trace stays in memory until the program ends, so that
/// [`Conditions`](super::Conditions) can be copied.
///
/// ```
/// # use rollstep::transport::{Conditions, Trace};
/// let trace: Trace = "10\n10\n20\n500\n".parse()?;
/// let fading = Conditions::new().trace(trace);
/// # Ok::<(), rollstep::transport::ParseTraceError>(())
/// ```
#[derive(Clone, Copy, Eq)]
pub struct Trace(&'static [u32]);

/// Why some text is not a [`Trace`]. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseTraceError(String);

impl Trace {
    /// `millis` is sorted, and ends above 0.
    pub(super) fn new(millis: Vec<u32>) -> Self {
        static KNOWN: Mutex<BTreeSet<&[u32]>> = Mutex::new(BTreeSet::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = known.get(&millis[..]).copied().unwrap_or_else(|| millis.leak());
        known.insert(kept);
        Self(kept)
    }

    /// When the delivery with this number takes place.
    pub(super) fn time(self, delivery: u64) -> Duration {
        let count = self.0.len() as u64;
        let within = u64::from(self.0[(delivery % count) as usize]);
        Duration::from_millis(
            (delivery / count).saturating_mul(self.millis()).saturating_add(within),
        )
    }

    /// The number of the first delivery that is not before `time`.
    pub(super) fn first_from(self, time: Duration) -> u64 {
        let millis = time.as_nanos().div_ceil(1_000_000) as u64;
        // The last moment of a round is also the first of the next.
        let round = millis.saturating_sub(1) / self.millis();
        let within = millis - round * self.millis();
        let place = self.0.partition_point(|&at| u64::from(at) < within) as u64;
        round.saturating_mul(self.0.len() as u64).saturating_add(place)
    }

    fn millis(self) -> u64 {
        self.0[self.0.len() - 1].into()
    }
}

impl FromStr for Trace {
    type Err = ParseTraceError;

    fn from_str(text: &str) -> Result<Self, ParseTraceError> {
        let mut millis = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1_usize..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
            let problem = match (line.parse::<u32>(), millis.last()) {
                (Err(_), _) => {
                    let start: String = line.chars().take(40).collect();
                    format!(
                        "{start:?} is not a whole number of milliseconds from 0 to {}",
                        u32::MAX
                    )
                }
                (Ok(time), Some(last)) if time < *last => {
                    format!("{time} is earlier than the {last} before it")
                }
                _ if millis.len() == MAX_LINES => format!("a trace has at most {MAX_LINES} lines"),
                (Ok(time), _) => {
                    millis.push(time);
                    continue;
                }
            };
            return Err(ParseTraceError(format!("line {number} of the trace: {problem}")));
        }
        match millis.last() {
            None => Err(ParseTraceError("the trace is empty".to_owned())),
            Some(0) => {
                Err(ParseTraceError("the trace ends at 0 ms, so it has no length".to_owned()))
            }
            Some(_) => Ok(Self::new(millis)),
        }
    }
}

impl PartialEq for Trace {
    /// Equal traces are kept once.
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trace({} deliveries in {} ms)", self.0.len(), self.millis())
    }
}
