//! Answers one question about one place in a state. Serde cannot walk two values side by side, and a copy of a large
//! state as a tree would cost too much, so each question walks down from the root and skips all else.

use std::fmt::{Debug, Write as _};
use std::ops::Range;

use serde::ser::{self, Serialize, Serializer};

use crate::hash::{Hasher, hash_marked, is_unordered};
use crate::marks::{self, Marks};
use crate::scalar::exact_len;
use crate::{EncodeError, hash_bytes};

pub(super) const TEXT_CHARS: usize = 80;

pub(super) enum Question {
    /// What it is, and the hash of each member. A sequence gives only its length, for it may be huge.
    Outline,
    /// The hash of each of these items of a sequence.
    Items(Range<usize>),
    /// One hash for all of these items of a sequence.
    Span(Range<usize>),
    /// How it reads, in about this many characters.
    Text(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Scalar,
    Struct,
    TupleStruct,
    /// `Some`, or a variant with one unnamed field. It adds nothing to a path.
    Wrapper,
    Sequence,
    Unordered,
    /// Its members are the pages of one sequence.
    Pages,
    /// Its members are keys and values in turn.
    Map,
}

#[derive(Default)]
pub(super) struct Answer {
    pub(super) kind: Kind,
    /// The name of the struct or variant.
    pub(super) name: &'static str,
    pub(super) len: usize,
    /// An array or a tuple, in which no item can be missing.
    pub(super) is_fixed: bool,
    pub(super) hashes: Vec<u64>,
    pub(super) fields: Vec<&'static str>,
    pub(super) text: String,
}

/// Asks about the place that is reached by taking the member with each of these positions in turn.
pub(super) fn ask<T: Serialize + ?Sized>(
    state: &T,
    route: &[usize],
    question: &Question,
) -> Answer {
    Probe { route, question, marks: Marks::default(), pod_item_size: 1, is_paged: false }
        .visit(state)
}

type Answered = Result<Answer, EncodeError>;

#[derive(Clone, Copy)]
struct Probe<'a> {
    route: &'a [usize],
    question: &'a Question,
    marks: Marks,
    pod_item_size: usize,
    /// The next sequence is one of pages.
    is_paged: bool,
}

impl<'a> Probe<'a> {
    fn visit<T: Serialize + ?Sized>(self, value: &T) -> Answer {
        value
            .serialize(self)
            .unwrap_or_else(|error| Answer { text: format!("<{error}>"), ..Answer::default() })
    }

    fn open(mut self, kind: Kind, name: &'static str) -> Result<Members<'a>, EncodeError> {
        let kind = match kind {
            Kind::Sequence if std::mem::take(&mut self.is_paged) => Kind::Pages,
            Kind::Sequence if self.marks.unordered => Kind::Unordered,
            other => other,
        };
        self.marks = self.marks.for_members();
        Ok(Members {
            probe: self,
            answer: Answer { kind, name, ..Answer::default() },
            found: None,
            span: None,
        })
    }
}

fn scalar(text: impl Into<String>) -> Answered {
    Ok(Answer { text: text.into(), ..Answer::default() })
}

fn debug(value: impl Debug) -> Answered {
    scalar(format!("{value:?}"))
}

macro_rules! scalars {
    ($($method:ident $scalar:ty)*) => {$(
        fn $method(self, value: $scalar) -> Answered {
            debug(value)
        }
    )*};
}

impl<'a> Serializer for Probe<'a> {
    type Ok = Answer;
    type Error = EncodeError;
    type SerializeSeq = Members<'a>;
    type SerializeTuple = Members<'a>;
    type SerializeTupleStruct = Members<'a>;
    type SerializeTupleVariant = Members<'a>;
    type SerializeMap = Members<'a>;
    type SerializeStruct = Members<'a>;
    type SerializeStructVariant = Members<'a>;

    scalars!(serialize_u8 u8 serialize_u16 u16 serialize_u32 u32 serialize_u64 u64 serialize_u128 u128);
    scalars!(serialize_i8 i8 serialize_i16 i16 serialize_i32 i32 serialize_i64 i64 serialize_i128 i128);
    scalars!(serialize_bool bool serialize_char char serialize_f32 f32 serialize_f64 f64);

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_str(self, value: &str) -> Answered {
        debug(&value[..value.floor_char_boundary(4 * TEXT_CHARS)])
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Answered {
        let size = self.pod_item_size;
        let len = bytes.len() / size;
        let items =
            |range: &Range<usize>| &bytes[range.start.min(len) * size..range.end.min(len) * size];
        let mut answer = Answer { kind: Kind::Sequence, len, ..Answer::default() };
        match (self.route, self.question) {
            (&[index, ..], _) => {
                return match items(&(index..index + 1)) {
                    [byte] => debug(byte),
                    item => scalar(format!("bytes {:02x?}", &item[..item.len().min(TEXT_CHARS)])),
                };
            }
            (_, Question::Outline) => {}
            (_, Question::Items(range)) => {
                answer.hashes = items(range).chunks(size).map(hash_bytes).collect()
            }
            (_, Question::Span(range)) => answer.hashes.push(hash_bytes(items(range))),
            (_, Question::Text(_)) => answer.text = format!("[{len} items]"),
        }
        Ok(answer)
    }

    fn serialize_none(self) -> Answered {
        scalar("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Answered {
        let mut members = self.open(Kind::Wrapper, "Some")?;
        members.probe.marks = self.marks;
        members.add(None, value);
        members.finish()
    }

    fn serialize_unit(self) -> Answered {
        debug(())
    }

    fn serialize_unit_struct(self, name: &str) -> Answered {
        scalar(name)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Answered {
        scalar(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        mut self,
        name: &str,
        value: &T,
    ) -> Answered {
        match name {
            marks::UNHASHED => return scalar("_"),
            marks::POD => self.pod_item_size = marks::POD_ITEM_SIZE.get(),
            _ => self.marks = self.marks.within_newtype(name),
        }
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        type_name: &str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Answered {
        if type_name == marks::PAGED {
            return value.serialize(Self { is_paged: true, ..self });
        }
        let mut members = self.open(Kind::Wrapper, name)?;
        members.add(None, value);
        members.finish()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::Sequence, "")
    }

    /// Jumps to the items that matter, which a slice does at no cost.
    fn collect_seq<I: IntoIterator<Item: Serialize>>(mut self, items: I) -> Answered {
        self.marks.unordered |= is_unordered::<I>();
        let mut items = items.into_iter();
        let mut members = self.open(Kind::Sequence, "")?;
        let len = exact_len(&items);
        let wanted = match (self.route, self.question) {
            (&[index, ..], _) => index..index + 1,
            _ if len.is_none() || self.marks.unordered || self.is_paged => 0..usize::MAX,
            (_, Question::Outline) => 0..0,
            (_, Question::Items(range) | Question::Span(range)) => range.clone(),
            (_, Question::Text(chars)) => 0..chars + 1,
        };
        if let Some(before) = wanted.start.checked_sub(1) {
            items.nth(before);
        }
        members.answer.len = wanted.start;
        let items = items.take(wanted.len());
        match (self.route, self.question, len) {
            ([], Question::Span(_), Some(_)) => members.span().add_each(items)?,
            _ => items.for_each(|item| members.add(None, &item)),
        }
        members.answer.len = len.unwrap_or(members.answer.len);
        members.finish()
    }

    fn serialize_tuple(self, _: usize) -> Result<Members<'a>, EncodeError> {
        let mut members = self.open(Kind::Sequence, "")?;
        members.answer.is_fixed = true;
        Ok(members)
    }

    fn serialize_tuple_struct(
        self,
        name: &'static str,
        _: usize,
    ) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::TupleStruct, name)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::TupleStruct, name)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::Map, "")
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Answered {
        let mut members = self.open(Kind::Map, "")?;
        let (skipped, taken) = self.route.first().map_or((0, usize::MAX), |member| (member / 2, 1));
        members.answer.len = 2 * skipped;
        for (key, value) in entries.into_iter().skip(skipped).take(taken) {
            members.add(None, &key);
            members.add(None, &value);
        }
        members.finish()
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::Struct, name)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Members<'a>, EncodeError> {
        self.open(Kind::Struct, name)
    }
}

struct Members<'a> {
    probe: Probe<'a>,
    answer: Answer,
    /// The answer from further down the route.
    found: Option<Answer>,
    span: Option<Box<Hasher>>,
}

impl Members<'_> {
    fn span(&mut self) -> &mut Hasher {
        self.span.get_or_insert_with(|| Box::new(Hasher::new(self.probe.marks)))
    }

    fn add<T: Serialize + ?Sized>(&mut self, field: Option<&'static str>, value: &T) {
        let Self { probe, answer, .. } = self;
        let position = answer.len;
        answer.len += 1;
        match (probe.route, probe.question) {
            ([next, route @ ..], _) if *next == position => {
                self.found = Some(Probe { route, ..*probe }.visit(value))
            }
            ([], Question::Outline) if answer.kind != Kind::Sequence => {
                answer.hashes.push(hash_marked(value, probe.marks));
                answer.fields.extend(field);
            }
            ([], Question::Items(range)) if range.contains(&position) => {
                answer.hashes.push(hash_marked(value, probe.marks));
            }
            ([], Question::Span(range)) if range.contains(&position) => self.span().add(value),
            // Maps and sets show only their size, for their order differs from run to run.
            ([], Question::Text(chars))
                if !matches!(answer.kind, Kind::Map | Kind::Unordered | Kind::Pages) =>
            {
                let Some(room) = chars.checked_sub(answer.text.len() + 1) else { return };
                let member = Probe { question: &Question::Text(room), ..*probe }.visit(value).text;
                let separator = if position == 0 { "" } else { ", " };
                let label = field.map(|field| format!("{field}: ")).unwrap_or_default();
                let _infallible = write!(answer.text, "{separator}{label}{member}");
            }
            _ => {}
        }
    }

    fn finish(self) -> Answered {
        let Self { mut answer, found, span, probe } = self;
        answer.hashes.extend(span.map(|mut hasher| hasher.finish()));
        if let ([], Question::Text(_)) = (probe.route, probe.question) {
            let Answer { name, len, text, .. } = &answer;
            answer.text = match answer.kind {
                Kind::Struct => format!("{name} {{ {text} }}"),
                Kind::Sequence => format!("[{text}]"),
                Kind::Unordered => format!("{{{len} items}}"),
                Kind::Pages => format!("[{len} pages]"),
                Kind::Map => format!("{{{} entries}}", len / 2),
                Kind::Scalar | Kind::TupleStruct | Kind::Wrapper => format!("{name}({text})"),
            };
        }
        Ok(found.unwrap_or(answer))
    }
}

macro_rules! members {
    ($($kind:ident { $($method:ident($($field:ident)?))+ })*) => {$(
        impl ser::$kind for Members<'_> {
            type Ok = Answer;
            type Error = EncodeError;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($field: &'static str,)? value: &T) -> Result<(), EncodeError> {
                self.add(None $(.or(Some($field)))?, value);
                Ok(())
            })+

            fn end(self) -> Answered {
                self.finish()
            }
        }
    )*};
}
members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(field) }
    SerializeStructVariant { serialize_field(field) }
}
