//! Takes one JSON record apart into its columns. `serde_json` parses it.

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::{Result, error, format::rows::is_within};

/// The most columns of a file.
const MAX_COLUMNS: usize = 1 << 14;
const MAX_LIST_DEPTH: usize = 4;

/// What a column's values are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Whole,
    Fraction,
    Flag,
    Text,
    /// What it is, where no field can hold that.
    Unfit(&'static str),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole numbers",
            Self::Fraction => "fractions",
            Self::Flag => "true and false",
            Self::Text => "strings",
            Self::Unfit(what) => what,
        }
    }

    /// What holds both, if anything does.
    pub fn with(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Whole, Self::Fraction) | (Self::Fraction, Self::Whole) => Some(Self::Fraction),
            (Self::Unfit(_), _) => Some(self),
            (_, Self::Unfit(_)) => Some(other),
            _ => (self == other).then_some(self),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Fraction(f64),
    /// It lies within so many lists.
    Null(usize),
}

/// One column of one record.
#[derive(Default)]
pub(super) struct Value {
    is_given: bool,
    /// `None` while it has shown nothing but nulls and empty lists.
    pub kind: Option<Kind>,
    /// The lists that its values lie within, or else the most that it has.
    pub depth: usize,
    pub text: String,
    pub numbers: Vec<Number>,
    /// The axis and the length of each list, as they end, without repeats.
    pub lists: Vec<(usize, usize)>,
}

impl Value {
    /// Whether it is `null`, or has no key.
    pub fn is_missing(&self) -> bool {
        self.kind.is_none() && self.lists.is_empty()
    }

    fn note(&mut self, kind: Kind, depth: usize) {
        self.kind = Some(match self.kind {
            Some(Kind::Unfit(_)) => return,
            Some(_) if depth != self.depth => Kind::Unfit("lists that are nested unevenly"),
            Some(known) => known.with(kind).unwrap_or(Kind::Unfit("lists of mixed values")),
            None if depth < self.depth => Kind::Unfit("lists that are nested unevenly"),
            None => kind,
        });
        self.depth = depth;
    }
}

/// It keeps its memory, and the columns that it has seen, from record to record.
#[derive(Default)]
pub(super) struct Parser<'a> {
    /// The option `columns`.
    chosen: Option<&'a [String]>,
    pub names: Vec<Arc<str>>,
    places: BTreeMap<Arc<str>, usize>,
    pub values: Vec<Value>,
    /// The keys that lead to the present value, with dots between them.
    path: String,
    /// The column after the last one that was given. Records nearly always have their keys in one order.
    next: usize,
}

impl<'a> Parser<'a> {
    /// The columns `known` come first.
    pub fn new(chosen: Option<&'a [String]>, known: impl Iterator<Item = Arc<str>>) -> Self {
        let names: Vec<_> = known.collect();
        let mut parser = Self { chosen, values: names.iter().map(|_| Value::default()).collect(), ..Self::default() };
        parser.places.extend(names.iter().cloned().zip(0..));
        Self { names, ..parser }
    }

    /// NaN, which Python writes though JSON has none, counts as `null`. A record that fails adds no column.
    pub fn parse(&mut self, record: &[u8]) -> Result<()> {
        let known = self.names.len();
        let parsed = self.parse_strictly(record).or_else(|error| {
            let mut mended = Vec::new();
            words(record).for_each(|word| mended.extend_from_slice(if word == b"NaN" { b"null" } else { word }));
            if mended.len() > record.len() { self.parse_strictly(&mended) } else { Err(error) }
        });
        if parsed.is_err() {
            self.names.drain(known..).for_each(|name| _ = self.places.remove(&name));
            self.values.truncate(known);
        }
        // `serde_json` gives a whole number that 64 bits cannot hold as the nearest float.
        let is_huge = |number: &Number| matches!(number, Number::Fraction(own) if own.abs() >= i64::MAX as f64);
        let is_too_long = |word: &[u8]| {
            let word = str::from_utf8(word).unwrap_or_default();
            word.len() > 19
                && word[1..].bytes().all(|byte| byte.is_ascii_digit())
                && word.parse::<u64>().is_err()
                && word.parse::<i64>().is_err()
        };
        for value in self.values.iter_mut().filter(|value| value.numbers.iter().any(is_huge)) {
            if words(record).any(|word| word[0].is_ascii() && is_too_long(word)) {
                value.kind = Some(Kind::Unfit("whole numbers of over 64 bits"));
            }
        }
        parsed
    }

    fn parse_strictly(&mut self, record: &[u8]) -> Result<()> {
        for Value { is_given, kind, depth, text, numbers, lists } in &mut self.values {
            (*is_given, *kind, *depth) = (false, None, 0);
            text.clear();
            numbers.clear();
            lists.clear();
        }
        self.path.clear();
        self.next = 0;
        let mut json = serde_json::Deserializer::from_slice(record);
        json.deserialize_map(Members(self)).and_then(|()| json.end()).map_err(|cause| {
            let advice = if cause.is_eof() { ": each record must be on one line, or all in one array" } else { "" };
            let (cause, place) = (format!("{cause}"), format!(" at line {} column", cause.line()));
            error!(Format, "it is no JSON record ({}){advice}", cause.replace(&place, " at column"))
        })
    }

    /// The column that the path names, unless it is not chosen.
    fn column<E: de::Error>(&mut self) -> Result<Option<&mut Value>, E> {
        let expected = self.names.get(self.next).filter(|name| ***name == *self.path).map(|_| self.next);
        let place = match expected.or_else(|| self.places.get(&*self.path).copied()) {
            Some(place) => place,
            None if self.chosen.is_some_and(|chosen| !chosen.iter().any(|name| is_within(&self.path, name))) => {
                return Ok(None);
            }
            None if self.names.len() == MAX_COLUMNS => {
                return Err(E::custom(format_args!(
                    "the records have over {MAX_COLUMNS} keys: choose some with columns"
                )));
            }
            None => {
                self.names.push((*self.path).into());
                self.places.insert((*self.path).into(), self.values.len());
                self.values.push(Value::default());
                self.values.len() - 1
            }
        };
        self.next = place + 1;
        if core::mem::replace(&mut self.values[place].is_given, true) {
            return Err(E::custom(format_args!("it has \"{}\" twice", self.path)));
        }
        Ok(Some(&mut self.values[place]))
    }
}

/// Cuts JSON into its bare words and numbers, and what lies between those.
fn words(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    json.chunk_by(move |&byte, &next| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = is_quoted && byte == b'\\' && !is_escaped;
        is_quoted || (is_bare(byte) && is_bare(next))
    })
}

/// An object's members.
struct Members<'p, 'a>(&'p mut Parser<'a>);

impl<'de> Visitor<'de> for Members<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (start, parser) = (self.0.path.len(), self.0);
        while map.next_key_seed(Key(&mut parser.path))?.is_some() {
            let is_near = |name: &String| is_within(&parser.path, name) || is_within(name, &parser.path);
            match parser.chosen.is_none_or(|chosen| chosen.iter().any(is_near)) {
                true => map.next_value_seed(Item::Member(parser))?,
                false => _ = map.next_value::<IgnoredAny>()?,
            }
            parser.path.truncate(start);
        }
        Ok(())
    }
}

/// Appends a key to a path.
struct Key<'p>(&'p mut String);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.0.push_str(key);
        Ok(())
    }
}

/// Any value.
enum Item<'p, 'a> {
    /// That of the key that the parser's path ends with.
    Member(&'p mut Parser<'a>),
    /// One within so many lists of a column.
    Listed(&'p mut Value, usize),
}

impl<'p> Item<'p, '_> {
    fn target<E: de::Error>(self) -> Result<Option<(&'p mut Value, usize)>, E> {
        match self {
            Self::Member(parser) => Ok(parser.column()?.map(|value| (value, 0))),
            Self::Listed(value, depth) => Ok(Some((value, depth))),
        }
    }

    fn number<E: de::Error>(self, kind: Kind, number: Number) -> Result<(), E> {
        if let Some((value, depth)) = self.target()? {
            value.note(kind, depth);
            value.numbers.push(number);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Item<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.number(Kind::Flag, Number::Whole(flag.into()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.number(Kind::Whole, Number::Whole(number.into()))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.number(Kind::Whole, Number::Whole(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.number(Kind::Fraction, Number::Fraction(number))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.target()?.into_iter().for_each(|(value, depth)| value.numbers.push(Number::Null(depth)));
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self.target()? {
            Some((value, 0)) => {
                value.note(Kind::Text, 0);
                value.text.push_str(text);
            }
            Some((value, _)) => value.kind = Some(Kind::Unfit("lists of strings")),
            None => {}
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Some((value, axis)) = self.target()? else { return IgnoredAny.visit_seq(list).map(drop) };
        if axis == MAX_LIST_DEPTH {
            return Err(de::Error::custom(format_args!("its lists are nested more than {MAX_LIST_DEPTH} deep")));
        }
        match value.kind {
            None => value.depth = value.depth.max(axis + 1),
            Some(kind) if axis >= value.depth => value.note(kind, axis + 1),
            Some(_) => {}
        }
        let mut len = 0;
        while list.next_element_seed(Item::Listed(value, axis + 1))?.is_some() {
            len += 1;
        }
        if value.lists.len() < 2 * MAX_LIST_DEPTH && !value.lists.contains(&(axis, len)) {
            value.lists.push((axis, len));
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        match self {
            Self::Member(parser) => {
                parser.path.push('.');
                Members(parser).visit_map(map)
            }
            Self::Listed(value, _) => {
                value.kind = Some(Kind::Unfit("lists of objects"));
                IgnoredAny.visit_map(map).map(drop)
            }
        }
    }
}
