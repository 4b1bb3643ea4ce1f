//! Options as plain data: what JSON text holds, and what a JavaScript call passes.

use alloc::{
    format,
    string::{String, ToString},
    sync::Arc,
    vec::Vec,
};
use core::{any::Any, fmt, mem};

use super::Path;
use crate::{Result, error};

/// How deeply lists and objects may lie within each other. This is the parser's own limit.
pub const MAX_NESTING: usize = 127;
/// A list or an object is written on one line if that is no longer than this.
const LINE_LENGTH: usize = 100;

/// A value. Its `Display` form is JSON, which the flag `#` spreads over lines.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Json {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Json>),
    /// A list that holds only numbers, which may be many.
    Numbers(Vec<f64>),
    /// Its entries keep their order.
    Object(Vec<(String, Json)>),
    /// What JSON has no form for: the words that describe it in an error, and the value itself if the core can use it.
    Foreign(String, Option<Arc<dyn Any + Send + Sync>>),
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        // Unlike its number, the text of NaN equals itself.
        mem::discriminant(self) == mem::discriminant(other) && self.to_string() == other.to_string()
    }
}

impl Json {
    /// A list, in the smaller form if it holds only numbers.
    pub fn list(items: Vec<Self>) -> Self {
        let number = |item: &Self| if let Self::Number(number) = item { Some(*number) } else { None };
        items.iter().map(number).collect::<Option<_>>().map_or(Self::List(items), Self::Numbers)
    }

    /// The entry `key` of an object.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(entries) = self else { return None };
        entries.iter().find(|(other, _)| other == key).map(|(_, value)| value)
    }

    /// An object with one entry, which is how a pipeline writes a name and its options.
    pub fn named(name: &str, options: Self) -> Self {
        Self::Object(Vec::from([(name.into(), options)]))
    }

    /// The name and the options in what [`named`](Self::named) gives. `takes` describes it for an error.
    pub fn as_named(&self, path: Path<'_>, takes: &str) -> Result<(&str, &Self)> {
        match self {
            Self::Object(entries) if let [(name, options)] = &entries[..] => Ok((name, options)),
            Self::Object(entries) => {
                Err(error!(InvalidOption, "{path}: expected {takes}, got an object with {} keys", entries.len()))
            }
            _ => Err(path.refusal(self, takes)),
        }
    }

    /// A few words for it in an error.
    pub fn shown(&self) -> String {
        const MOST_CHARACTERS: usize = 40;
        match self {
            Self::String(text) if text.chars().nth(MOST_CHARACTERS).is_some() => {
                Self::String(text.chars().take(MOST_CHARACTERS).chain(['…']).collect()).to_string()
            }
            Self::Number(_) => self.to_string().trim_matches('"').into(),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Numbers(items) => format!("a list of {}", items.len()),
            Self::Object(_) => "an object".into(),
            Self::Foreign(words, _) => words.clone(),
            _ => self.to_string(),
        }
    }

    fn write(&self, f: &mut dyn fmt::Write, indent: Option<usize>) -> fmt::Result {
        let (brackets, items): (_, Vec<_>) = match self {
            Self::Null | Self::Foreign(..) => return f.write_str("null"),
            Self::Bool(flag) => return write!(f, "{flag}"),
            Self::Number(number) if number.is_finite() => return write!(f, "{number}"),
            // JSON has no such numbers. These are the names that JavaScript gives them.
            Self::Number(number) if number.is_nan() => return f.write_str("\"NaN\""),
            Self::Number(number) => return f.write_str(if *number > 0.0 { "\"Infinity\"" } else { "\"-Infinity\"" }),
            Self::String(text) => return write_string(f, text),
            Self::Numbers(numbers) => {
                f.write_str("[")?;
                for (at, &number) in numbers.iter().enumerate() {
                    f.write_str(if at > 0 { ", " } else { "" })?;
                    Self::Number(number).write(f, None)?;
                }
                return f.write_str("]");
            }
            Self::List(items) => (["[", "]"], items.iter().map(|item| (None, item)).collect()),
            Self::Object(entries) => (["{", "}"], entries.iter().map(|(key, value)| (Some(key), value)).collect()),
        };
        let indent = indent.filter(|indent| self.write(&mut Room(LINE_LENGTH.saturating_sub(*indent)), None).is_err());
        f.write_str(brackets[0])?;
        for (at, (key, value)) in items.into_iter().enumerate() {
            f.write_str(if at > 0 { "," } else { "" })?;
            match indent {
                Some(indent) => write!(f, "\n{:1$}", "", indent + 2)?,
                None => f.write_str(if at > 0 { " " } else { "" })?,
            }
            key.map_or(Ok(()), |key| write_string(f, key).and_then(|()| f.write_str(": ")))?;
            value.write(f, indent.map(|indent| indent + 2))?;
        }
        indent.map_or(Ok(()), |indent| write!(f, "\n{:indent$}", ""))?;
        f.write_str(brackets[1])
    }
}

fn write_string(f: &mut dyn fmt::Write, text: &str) -> fmt::Result {
    f.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?)
}

/// Fails once it has been given more than so many bytes.
struct Room(usize);

impl fmt::Write for Room {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
        Ok(())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = f.alternate().then_some(0);
        self.write(f, indent)
    }
}
