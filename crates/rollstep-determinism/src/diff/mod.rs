//! Finds where two states differ, by descending only into members whose hashes differ.

mod align;
mod probe;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::align::{LOOKAHEAD, Pair};
use self::probe::{Answer, Kind, Question, TEXT_CHARS};
use crate::error::MAX_DEPTH;
use crate::hash;

const MISSING: &str = "(missing)";
/// How many items of a sequence are compared one by one at a time.
const WINDOW: usize = 512;
/// A long sequence is first compared in this many spans.
const SPANS: usize = 32;

/// One place where two states differ. The texts are for people: their form may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    path: String,
    left: String,
    right: String,
}

impl Difference {
    /// The place, such as `monsters[17].hp`, `owners["red"]`, or `loot[*]` for an item of an unordered collection.
    ///
    /// An index is the one on the left, unless only the right has the item. The path of the whole state is empty.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The value on the left as short escaped text, or `(missing)`.
    pub fn left(&self) -> &str {
        &self.left
    }

    /// The value on the right as short escaped text, or `(missing)`.
    pub fn right(&self) -> &str {
        &self.right
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let path = if self.path.is_empty() { "(state)" } else { &self.path };
        write!(formatter, "{path}: {} vs {}", self.left, self.right)
    }
}

/// Up to `limit` places where two states differ. It finds some exactly when their [`hash`](crate::hash())es differ.
///
/// A missing or extra item in a sequence is one difference, and does not make the later items differ. Neither state is
/// copied, and the time is that of a few hashes of each.
pub fn diff<T: Serialize + ?Sized>(left: &T, right: &T, limit: usize) -> Vec<Difference> {
    if limit == 0 || hash(left) == hash(right) {
        return Vec::new();
    }
    let ask = |side: usize, route: &[usize], question: &Question| {
        probe::ask([left, right][side], route, question)
    };
    let mut search = Search {
        ask: &ask,
        routes: Default::default(),
        path: String::new(),
        found: Vec::new(),
        limit,
    };
    search.explain();
    search.found
}

struct Search<'a> {
    ask: &'a dyn Fn(usize, &[usize], &Question) -> Answer,
    routes: [Vec<usize>; 2],
    path: String,
    found: Vec<Difference>,
    limit: usize,
}

impl Search<'_> {
    fn room(&self) -> usize {
        self.limit - self.found.len()
    }

    fn ask_both(&self, question: impl Fn(usize) -> Question) -> [Answer; 2] {
        [0, 1].map(|side| (self.ask)(side, &self.routes[side], &question(side)))
    }

    fn text(&self, side: usize, member: Option<usize>) -> String {
        let route = [&self.routes[side], member.as_slice()].concat();
        let mut text = (self.ask)(side, &route, &Question::Text(TEXT_CHARS)).text;
        if let Some((end, _)) = text.char_indices().nth(TEXT_CHARS) {
            text.replace_range(end.., "…");
        }
        text
    }

    /// Reports at least one difference at or below the current place, which is known to differ.
    fn explain(&mut self) {
        let found_before = self.found.len();
        let [left, right] = self.ask_both(|_| Question::Outline);
        let alike = (left.kind, left.name, &left.fields) == (right.kind, right.name, &right.fields);
        if alike && self.routes[0].len() < MAX_DEPTH {
            match left.kind {
                Kind::Scalar => {}
                Kind::Struct | Kind::TupleStruct | Kind::Wrapper => {
                    self.compare_fields(&left, &right)
                }
                Kind::Sequence => self.compare_sequences([left.len, right.len], left.is_fixed, 0),
                Kind::Pages => self.compare_pages([&left.hashes, &right.hashes]),
                Kind::Unordered => self.compare_unordered([&left.hashes, &right.hashes]),
                Kind::Map => self.compare_maps([&left.hashes, &right.hashes]),
            }
        }
        if self.found.len() == found_before {
            let [mut left, mut right] = [0, 1].map(|side| self.text(side, None));
            if left == right {
                left.push_str(" (differs further on)");
                right.clone_from(&left);
            }
            self.found.push(Difference { path: self.path.clone(), left, right });
        }
    }

    fn explain_member(&mut self, label: &str, pair: Pair) {
        if self.room() == 0 {
            return;
        }
        let path_len = self.path.len();
        self.path.push_str(if path_len == 0 { label.trim_start_matches('.') } else { label });
        if let [Some(left), Some(right)] = pair {
            self.routes[0].push(left);
            self.routes[1].push(right);
            self.explain();
            self.routes[0].pop();
            self.routes[1].pop();
        } else {
            let text = |side: usize| {
                pair[side].map_or(MISSING.to_owned(), |member| self.text(side, Some(member)))
            };
            self.found.push(Difference { path: self.path.clone(), left: text(0), right: text(1) });
        }
        self.path.truncate(path_len);
    }

    fn compare_fields(&mut self, left: &Answer, right: &Answer) {
        let pairs = left.hashes.iter().zip(&right.hashes).enumerate();
        let differing: Vec<_> =
            pairs.filter(|(_, (a, b))| a != b).map(|(position, _)| position).collect();
        let limit = self.limit;
        for (done, &position) in differing.iter().enumerate() {
            // The fields share the room, so that a noisy one can't hide the cause in a later one.
            self.limit =
                self.found.len() + (limit - self.found.len()).div_ceil(differing.len() - done);
            let label = match left.fields.get(position) {
                Some(field) => format!(".{field}"),
                None if left.kind == Kind::Wrapper => String::new(),
                None => format!(".{position}"),
            };
            self.explain_member(&label, [Some(position); 2]);
        }
        self.limit = limit;
    }

    fn compare_unordered(&mut self, hashes: [&[u64]; 2]) {
        for pair in align::unmatched(hashes, 1, self.room()) {
            self.explain_member("[*]", pair);
        }
    }

    fn compare_maps(&mut self, hashes: [&[u64]; 2]) {
        for pair in align::unmatched(hashes, 2, self.room()) {
            let side = usize::from(pair[0].is_none());
            let key = self.text(side, pair[side].map(|entry| 2 * entry));
            self.explain_member(
                &format!("[{key}]"),
                pair.map(|entry| entry.map(|entry| 2 * entry + 1)),
            );
        }
    }

    fn compare_pages(&mut self, hashes: [&[u64]; 2]) {
        let len_of = |search: &Self, side: usize, page: usize| {
            (search.ask)(side, &[&search.routes[side][..], &[page]].concat(), &Question::Outline)
                .len
        };
        let page_len = len_of(self, 0, 0);
        for page in
            (0..hashes[0].len().min(hashes[1].len())).filter(|&it| hashes[0][it] != hashes[1][it])
        {
            if self.room() == 0 {
                break;
            }
            let lens = [0, 1].map(|side| len_of(self, side, page));
            self.routes.iter_mut().for_each(|route| route.push(page));
            self.compare_sequences(lens, true, page * page_len);
            self.routes.iter_mut().for_each(|route| route.truncate(route.len() - 1));
        }
    }

    /// In a path, the first item has the index `first`.
    fn compare_sequences(&mut self, lens: [usize; 2], is_fixed: bool, first: usize) {
        let mut next = [0, 0];
        while self.room() > 0 && next != lens {
            next = self.skip_equal_spans(next, lens);
            next = self.compare_window(next, lens, is_fixed, first);
        }
    }

    /// Moves on to within a window of the next difference. Spans grow while they match, and halve once one does not.
    fn skip_equal_spans(&self, mut next: [usize; 2], lens: [usize; 2]) -> [usize; 2] {
        let longest = WINDOW.max(lens[0] / SPANS);
        let (mut span, mut growing) = (WINDOW, true);
        while span >= WINDOW {
            if (0..2).all(|side| span <= lens[side] - next[side]) && self.spans_match(next, span) {
                next = next.map(|next| next + span);
            } else {
                growing = false;
            }
            span = if growing { longest.min(2 * span) } else { span / 2 };
        }
        next
    }

    fn spans_match(&self, starts: [usize; 2], len: usize) -> bool {
        let [left, right] = self.ask_both(|side| Question::Span(starts[side]..starts[side] + len));
        left.hashes == right.hashes
    }

    fn compare_window(
        &mut self,
        starts: [usize; 2],
        lens: [usize; 2],
        is_fixed: bool,
        first: usize,
    ) -> [usize; 2] {
        let windows =
            self.ask_both(|side| Question::Items(starts[side]..starts[side] + WINDOW + LOOKAHEAD));
        let mut next = starts;
        while self.room() > 0 && (0..2).all(|side| next[side] - starts[side] < WINDOW) {
            let ahead = [0, 1].map(|side| &windows[side].hashes[next[side] - starts[side]..]);
            let surplus = (lens[0] as i64 - next[0] as i64) - (lens[1] as i64 - next[1] as i64);
            let steps = match ahead {
                [[], []] => return lens,
                [_, []] => [1, 0],
                [[], _] => [0, 1],
                [[left, ..], [right, ..]] if left == right => {
                    next = next.map(|next| next + 1);
                    continue;
                }
                _ if is_fixed => [1, 1],
                [left, right] => align::realign(left, right, surplus),
            };
            for offset in 0..steps[0].max(steps[1]) {
                let pair = [0, 1].map(|side| (offset < steps[side]).then_some(next[side] + offset));
                let index = first + pair[0].unwrap_or(next[1] + offset);
                self.explain_member(&format!("[{index}]"), pair);
            }
            next = [next[0] + steps[0], next[1] + steps[1]];
        }
        next
    }
}
