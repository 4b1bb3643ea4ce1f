//! The types that an option may have.

use alloc::{format, string::String, vec::Vec};

use super::{Json, Path};
use crate::{Result, error::try_vec, tensor::DType};

/// The largest seed, length, epoch or position: JavaScript must be able to hold it.
pub const MAX_EXACT: u64 = (1 << 53) - 1;

/// What an option takes, for the generator of wrappers.
#[allow(missing_docs)]
pub enum Kind {
    Flag,
    Number,
    Text,
    /// One of these names.
    Choice(&'static [&'static str]),
    List(&'static Kind),
    /// An object with any keys.
    Record(&'static Kind),
    Either(&'static [Kind]),
    /// Another dataset, which a pipeline gives as a pipeline.
    Dataset,
    /// A type of this name, which the hosts declare.
    Named(&'static str),
}

/// A type that can be read from [`Json`], and written as that.
pub trait OptionValue: Sized {
    /// What it takes.
    const KIND: Kind;

    /// Refuses a value of another type. The error calls it `path`.
    fn read(json: &Json, path: Path<'_>) -> Result<Self>;

    /// What [`read`](Self::read) gives it back from.
    fn write(&self) -> Json;
}

impl OptionValue for bool {
    const KIND: Kind = Kind::Flag;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        if let Json::Bool(flag) = json { Ok(*flag) } else { Err(path.refusal(json, "true or false")) }
    }

    fn write(&self) -> Json {
        Json::Bool(*self)
    }
}

impl OptionValue for f64 {
    const KIND: Kind = Kind::Number;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Number(number) => Ok(*number),
            Json::String(name) if name == "NaN" => Ok(f64::NAN),
            Json::String(name) if name == "Infinity" => Ok(f64::INFINITY),
            Json::String(name) if name == "-Infinity" => Ok(f64::NEG_INFINITY),
            _ => Err(path.refusal(json, "a number")),
        }
    }

    fn write(&self) -> Json {
        Json::Number(*self)
    }
}

macro_rules! whole_numbers {
    ($($type:ty: $least:expr, $takes:literal;)+) => {$(
        impl OptionValue for $type {
            const KIND: Kind = Kind::Number;

            fn read(json: &Json, path: Path<'_>) -> Result<Self> {
                match *json {
                    // On a 32-bit host a `usize` stops at its limit, which the later check of its range refuses.
                    Json::Number(number) if ($least..=MAX_EXACT as f64).contains(&number) && number as i64 as f64 == number => {
                        Ok(number as Self)
                    }
                    _ => Err(path.refusal(json, $takes)),
                }
            }

            fn write(&self) -> Json {
                Json::Number(*self as f64)
            }
        }
    )+};
}

whole_numbers! {
    u64: 0.0, "a whole number from 0 to 2^53 − 1";
    usize: 0.0, "a whole number from 0 to 2^53 − 1";
    i64: -(MAX_EXACT as f64), "a whole number";
}

impl OptionValue for String {
    const KIND: Kind = Kind::Text;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        if let Json::String(text) = json { Ok(text.clone()) } else { Err(path.refusal(json, "a string")) }
    }

    fn write(&self) -> Json {
        Json::String(self.clone())
    }
}

/// An option that may be left unset. It is then left out, since `null` is more often a mistake than a choice.
impl<T: OptionValue> OptionValue for Option<T> {
    const KIND: Kind = T::KIND;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        T::read(json, path).map(Some)
    }

    fn write(&self) -> Json {
        self.as_ref().map_or(Json::Null, T::write)
    }
}

impl Json {
    /// Whether it is a list, of either form.
    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_) | Self::Numbers(_))
    }

    /// The length of a list.
    fn count(&self, path: Path<'_>) -> Result<usize> {
        match self {
            Self::List(items) => Ok(items.len()),
            Self::Numbers(numbers) => Ok(numbers.len()),
            _ => Err(path.refusal(self, "a list")),
        }
    }

    /// Calls `each` with the items of a list.
    pub(crate) fn for_each(&self, path: Path<'_>, each: &mut dyn FnMut(&Self, Path<'_>) -> Result<()>) -> Result<()> {
        (0..self.count(path)?).try_for_each(|at| match self {
            Self::Numbers(numbers) => each(&Self::Number(numbers[at]), Path::Index(&path, at)),
            Self::List(items) => each(&items[at], Path::Index(&path, at)),
            _ => Ok(()),
        })
    }
}

impl<T: OptionValue> OptionValue for Vec<T> {
    const KIND: Kind = Kind::List(&T::KIND);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let mut items = try_vec(json.count(path)?)?;
        json.for_each(path, &mut |item, path| T::read(item, path).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn write(&self) -> Json {
        Json::list(self.iter().map(T::write).collect())
    }
}

impl<T: OptionValue> OptionValue for Vec<(String, T)> {
    const KIND: Kind = Kind::Record(&T::KIND);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let Json::Object(entries) = json else { return Err(path.refusal(json, "an object")) };
        let mut read = Vec::new();
        for (key, value) in entries {
            read.push((key.clone(), T::read(value, Path::Key(&path, key))?));
        }
        Ok(read)
    }

    fn write(&self) -> Json {
        Json::Object(self.iter().map(|(key, value)| (key.clone(), value.write())).collect())
    }
}

impl OptionValue for [f64; 2] {
    const KIND: Kind = Kind::List(&Kind::Number);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let numbers = if json.is_list() { Vec::read(json, path)? } else { Vec::new() };
        numbers.try_into().map_err(|_| path.refusal(json, "two numbers"))
    }

    fn write(&self) -> Json {
        Json::Numbers(self.to_vec())
    }
}

/// A list for which a lone value may stand.
#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T> From<T> for OneOrMore<T> {
    fn from(only: T) -> Self {
        Self(Vec::from([only]))
    }
}

impl<T> From<Vec<T>> for OneOrMore<T> {
    fn from(items: Vec<T>) -> Self {
        Self(items)
    }
}

impl<T: OptionValue> OptionValue for OneOrMore<T> {
    const KIND: Kind = Kind::Either(&[T::KIND, Kind::List(&T::KIND)]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        if json.is_list() { Vec::read(json, path).map(Self) } else { T::read(json, path).map(Self::from) }
    }

    fn write(&self) -> Json {
        if let [only] = &self.0[..] { only.write() } else { self.0.write() }
    }
}

/// One value, or as an object one for each of some fields.
#[derive(Clone, Debug)]
pub struct PerField<T> {
    /// The value that names no field.
    pub all: Option<T>,
    /// The others.
    pub fields: Vec<(String, T)>,
}

impl<T> From<Option<T>> for PerField<T> {
    fn from(all: Option<T>) -> Self {
        Self { all, fields: Vec::new() }
    }
}

impl<T> PerField<T> {
    /// The value that names `field`.
    pub fn by_name(&self, field: &str) -> Option<&T> {
        self.fields.iter().find(|(name, _)| name == field).map(|(_, value)| value)
    }
}

impl<T: OptionValue> OptionValue for PerField<T> {
    const KIND: Kind = Kind::Either(&[T::KIND, Kind::Record(&T::KIND)]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Object(_) => Ok(Self { all: None, fields: Vec::read(json, path)? }),
            _ => Option::read(json, path).map(Self::from),
        }
    }

    fn write(&self) -> Json {
        if self.fields.is_empty() { self.all.write() } else { self.fields.write() }
    }
}

/// `N` lengths. Fewer may be given if repeating them makes `N`, so one number stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides<const N: usize>(pub [usize; N]);

impl<const N: usize> OptionValue for Sides<N> {
    const KIND: Kind = OneOrMore::<usize>::KIND;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let OneOrMore::<usize>(given) = OneOrMore::read(json, path)?;
        match N.checked_rem(given.len()) {
            Some(0) => Ok(Self(core::array::from_fn(|at| given[at % given.len()]))),
            _ => Err(path.refusal(json, &format!("one whole number, or {N}"))),
        }
    }

    fn write(&self) -> Json {
        if self.0 == [self.0[0]; N] { self.0[0].write() } else { self.0.to_vec().write() }
    }
}

impl Json {
    /// Which of `names` this is.
    pub(crate) fn choose(&self, names: &[&str], path: Path<'_>) -> Result<usize> {
        let found = names.iter().position(|name| matches!(self, Self::String(text) if text == name));
        found.ok_or_else(|| path.refusal(self, &format!("one of \"{}\"", names.join("\", \""))))
    }
}

/// Lets an option be an enum whose variants hold nothing. All of them are listed, in the order of their declaration.
macro_rules! choice {
    ($type:ty { $($variant:ident: $name:literal),+ $(,)? }) => {
        impl $type {
            /// Its name in JavaScript and in a pipeline.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl $crate::definition::OptionValue for $type {
            const KIND: $crate::definition::Kind = $crate::definition::Kind::Choice(&[$($name),+]);

            fn read(json: &$crate::definition::Json, path: $crate::definition::Path<'_>) -> $crate::Result<Self> {
                json.choose(&[$($name),+], path).map(|at| [$(Self::$variant),+][at])
            }

            fn write(&self) -> $crate::definition::Json {
                $crate::definition::Json::String(self.name().into())
            }
        }
    };
}
pub(crate) use choice;

impl OptionValue for DType {
    const KIND: Kind = Kind::Choice(&DType::NAMES);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        json.choose(&Self::NAMES, path).map(|at| Self::ALL[at])
    }

    fn write(&self) -> Json {
        Json::String(self.name().into())
    }
}
