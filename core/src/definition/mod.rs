//! How a step, a reader or a method states its options once: their names, types, defaults and descriptions.
//!
//! `definition!` turns that statement into a struct for Rust, into the reading and writing of [`Json`] for every other
//! host, and into a [`Spec`], from which the hosts' typed wrappers are generated.

mod argument;
mod json;
mod labels;
mod parsing;
mod values;

use alloc::{string::String, vec::Vec};
use core::fmt;

pub use argument::Argument;
#[cfg(any(feature = "transform", feature = "csv"))]
pub(crate) use argument::arguments;
pub use json::{Json, MAX_NESTING};
pub use labels::Labels;
pub(crate) use values::choice;
pub use values::{Kind, MAX_EXACT, OneOrMore, OptionValue, PerField, Sides};

use crate::{Error, Result, error, message::camel_case};

/// Defines a struct of options and implements [`Definition`] for it. The required options stand in parentheses, as they
/// do in a call from JavaScript, and the others have a default. With `and`, it also has the options of another definition,
/// none of which is required. Each option that has a default also has a chained setter of its name.
macro_rules! definition {
    (@options $own:expr) => { $own };
    (@options $own:expr, $others_type:ty) => {{
        use $crate::definition::{Definition, OptionSpec};
        const OWN: &[OptionSpec] = $own;
        const OTHERS: &[OptionSpec] = <$others_type as Definition>::SPEC.options;
        const ALL: [OptionSpec; OWN.len() + OTHERS.len()] = $crate::definition::joined(OWN, OTHERS);
        &ALL
    }};
    (
        $(#[doc = $doc:literal])+
        $visibility:vis struct $type:ident as $name:literal (
            $($(#[doc = $required_doc:literal])+ $required:ident: $required_type:ty,)*
        ) {
            $($(#[doc = $optional_doc:literal])+ $optional:ident: $optional_type:ty = $default:expr,)*
        } $(and $others:ident: $others_type:ty)?
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone)]
        $visibility struct $type {
            $($(#[doc = $required_doc])+ pub $required: $required_type,)*
            $($(#[doc = $optional_doc])+ pub $optional: $optional_type,)*
            $(/// Its further options.
            pub $others: $others_type,)?
        }

        #[allow(clippy::new_without_default, clippy::wrong_self_convention, dead_code)]
        impl $type {
            /// With the default for every option that has one.
            pub fn new($($required: impl $crate::definition::Argument<$required_type>),*) -> Self {
                Self {
                    $($required: $required.into_option(),)*
                    $($optional: $default,)*
                    $($others: <$others_type>::new(),)?
                }
            }

            $(
                $(#[doc = $optional_doc])+
                pub fn $optional(mut self, $optional: impl $crate::definition::Argument<$optional_type>) -> Self {
                    self.$optional = $optional.into_option();
                    self
                }
            )*

            $(
                /// Sets its further options.
                pub fn $others(mut self, $others: $others_type) -> Self {
                    self.$others = $others;
                    self
                }
            )?
        }

        impl $crate::definition::Definition for $type {
            const SPEC: &'static $crate::definition::Spec = &$crate::definition::Spec {
                name: $name,
                description: $crate::definition::described(concat!($($doc),+)),
                options: $crate::definition::definition!(@options &[
                    $($crate::definition::OptionSpec {
                        name: stringify!($required),
                        description: $crate::definition::described(concat!($($required_doc),+)),
                        kind: &<$required_type as $crate::definition::OptionValue>::KIND,
                        default: None,
                    },)*
                    $($crate::definition::OptionSpec {
                        name: stringify!($optional),
                        description: $crate::definition::described(concat!($($optional_doc),+)),
                        kind: &<$optional_type as $crate::definition::OptionValue>::KIND,
                        default: Some(|| <$optional_type as $crate::definition::OptionValue>::write(&$default)),
                    },)*
                ] $(, $others_type)?),
            };

            fn from_given(_given: &$crate::definition::Given<'_>) -> $crate::Result<Self> {
                Ok(Self {
                    $($required: _given.required(stringify!($required))?,)*
                    $($optional: match _given.optional(stringify!($optional))? {
                        Some(value) => value,
                        None => $default,
                    },)*
                    $($others: <$others_type as $crate::definition::Definition>::from_given(_given)?,)?
                })
            }

            fn values(&self) -> alloc::vec::Vec<$crate::definition::Json> {
                let own = alloc::vec![
                    $($crate::definition::OptionValue::write(&self.$required),)*
                    $($crate::definition::OptionValue::write(&self.$optional),)*
                ];
                $(let own = [own, <$others_type as $crate::definition::Definition>::values(&self.$others)].concat();)?
                own
            }
        }
    };
}
pub(crate) use definition;

/// Only the generator of wrappers needs descriptions, so other builds leave them out.
pub(crate) const fn described(text: &'static str) -> &'static str {
    if cfg!(feature = "descriptions") { text } else { "" }
}

/// `first` and then `second`, which have `N` options together.
#[cfg(feature = "format")]
pub(crate) const fn joined<const N: usize>(first: &[OptionSpec], second: &[OptionSpec]) -> [OptionSpec; N] {
    let (mut all, mut at) = ([first[0]; N], 0);
    while at < N {
        all[at] = if at < first.len() { first[at] } else { second[at - first.len()] };
        at += 1;
    }
    all
}

/// What a definition states.
pub struct Spec {
    /// Its name in JavaScript and in a pipeline.
    pub name: &'static str,
    /// Empty without the feature `descriptions`.
    pub description: &'static str,
    /// The required ones come first.
    pub options: &'static [OptionSpec],
}

/// One option of a [`Spec`].
#[derive(Clone, Copy)]
pub struct OptionSpec {
    /// In `snake_case`.
    pub name: &'static str,
    /// Empty without the feature `descriptions`.
    pub description: &'static str,
    /// What it takes.
    pub kind: &'static Kind,
    /// `None` where it is required.
    pub default: Option<fn() -> Json>,
}

/// A struct that `definition!` has made.
pub trait Definition: Sized {
    /// Its name and its options.
    const SPEC: &'static Spec;

    /// Reads each option's value.
    fn from_given(given: &Given<'_>) -> Result<Self>;

    /// Each option's value, in the order of [`SPEC`](Self::SPEC).
    fn values(&self) -> Vec<Json>;

    /// Reads an object of options, and refuses unknown names and wrong types. Errors call it `path`.
    fn read(options: &Json, path: Path<'_>) -> Result<Self> {
        Self::from_given(&Self::SPEC.given(options, path, &[])?)
    }

    /// What [`read`](Self::read) takes, without the options that have their defaults.
    fn write(&self) -> Json {
        Self::SPEC.write(self.values())
    }
}

impl Spec {
    /// Its one required option, which may stand in place of the whole object, as in `{ "cast": "int32" }`.
    fn sole_argument(&self) -> Option<&OptionSpec> {
        let mut required = self.options.iter().filter(|option| option.default.is_none());
        required.next().filter(|_| required.next().is_none())
    }

    /// The names, as a pipeline spells them, of the options that take another dataset.
    pub fn dataset_options(&self) -> impl Iterator<Item = String> {
        self.options.iter().filter(|option| matches!(option.kind, Kind::Dataset)).map(|option| camel_case(option.name))
    }

    /// Finds the options in `options`. An error for an unknown name also lists `others`, which the host itself takes.
    pub fn given<'a>(&self, options: &'a Json, path: Path<'a>, others: &[String]) -> Result<Given<'a>> {
        let entries: Vec<_> = match (options, self.sole_argument()) {
            (Json::Null, _) => Vec::new(),
            (Json::Object(_), Some(sole))
                if matches!(sole.kind, Kind::Record(_)) && !matches!(options.get(sole.name), Some(Json::Object(_))) =>
            {
                Vec::from([(camel_case(sole.name), options)])
            }
            (Json::Object(entries), _) => entries.iter().map(|(key, value)| (key.clone(), value)).collect(),
            (_, Some(sole)) => Vec::from([(camel_case(sole.name), options)]),
            (_, None) => return Err(path.refusal(options, "an object of options")),
        };
        let known: Vec<_> = self.options.iter().map(|option| camel_case(option.name)).chain(others.to_vec()).collect();
        match entries.iter().find(|(key, _)| !known[..self.options.len()].contains(key)) {
            Some((key, _)) => Err(unknown_name(path, "option", key, &known)),
            None => Ok(Given { entries, path }),
        }
    }

    /// The name and the value of each option whose value in `values` is not its default.
    pub fn entries(&self, values: Vec<Json>) -> Vec<(String, Json)> {
        let is_needed =
            |(option, value): &(&OptionSpec, Json)| option.default.is_none_or(|default| default() != *value);
        self.options
            .iter()
            .zip(values)
            .filter(is_needed)
            .map(|(option, value)| (camel_case(option.name), value))
            .collect()
    }

    fn write(&self, values: Vec<Json>) -> Json {
        let mut entries = self.entries(values);
        if entries.len() == 1 && self.sole_argument().is_some() { entries.remove(0).1 } else { Json::Object(entries) }
    }
}

/// The error for an option, a step or the like whose `name` is none of the `known` ones.
pub(crate) fn unknown_name(owner: Path<'_>, noun: &str, name: &str, known: &[String]) -> Error {
    let plain = |spelling: &str| spelling.replace('_', "").to_ascii_lowercase();
    let name_shown = Json::String(name.into()).shown();
    match known.iter().find(|other| *other != name && plain(other) == plain(name)) {
        Some(meant) => error!(InvalidOption, "{owner} has no {noun} {name_shown}: it is spelt {meant}"),
        None if known.is_empty() => error!(InvalidOption, "{owner} has no {noun} {name_shown}"),
        None => error!(InvalidOption, "{owner} has no {noun} {name_shown}: its {noun}s are {}", known.join(", ")),
    }
}

/// The options that the user gave, all of which have known names.
pub struct Given<'a> {
    entries: Vec<(String, &'a Json)>,
    path: Path<'a>,
}

impl Given<'_> {
    fn find(&self, name: &str) -> Option<(&Json, Path<'_>)> {
        let name = camel_case(name);
        self.entries.iter().find(|(key, _)| *key == name).map(|(key, value)| (*value, Path::Key(&self.path, key)))
    }

    #[cold]
    fn missing(&self, name: &str) -> Error {
        error!(InvalidOption, "{} needs {}", self.path, camel_case(name))
    }

    /// The option whose name in `snake_case` is `name`, if it was given.
    pub fn optional<T: OptionValue>(&self, name: &str) -> Result<Option<T>> {
        self.find(name).map(|(value, path)| T::read(value, path)).transpose()
    }

    /// The same for one that must be given.
    pub fn required<T: OptionValue>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.missing(name))
    }
}

/// Where a value stands, as an error shows that.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    /// The whole, whose options are shown by their own names: `batchSize`.
    Root(&'a str),
    /// The whole, whose options are shown after its name: `resize's size`.
    Owner(&'a str),
    /// An entry of an object.
    Key(&'a Path<'a>, &'a str),
    /// An item of a list.
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    /// The error for `value`, which stands here in place of what `takes` describes.
    #[cold]
    pub fn refusal(self, value: &Json, takes: &str) -> Error {
        error!(InvalidOption, "{self}: expected {takes}, got {}", value.shown())
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(name) | Self::Owner(name) | Self::Key(Self::Root(_), name) => f.write_str(name),
            Self::Key(Self::Owner(owner), key) => write!(f, "{owner}'s {key}"),
            Self::Key(outer, key) => write!(f, "{outer}.{key}"),
            Self::Index(outer, at) => write!(f, "{outer}[{at}]"),
        }
    }
}

/// One line of a list of definitions, which lets a host make a `T` by its name.
pub struct Entry<T: 'static> {
    /// Its name and its options.
    pub spec: &'static Spec,
    /// Makes it from those.
    pub read: fn(&Given<'_>) -> Result<T>,
}

impl<T> Entry<T> {
    /// The one called `name` in `list`. For an error, `noun` says what they are, and `owner` where the name stands.
    pub fn find(list: &'static [Self], name: &str, noun: &str, owner: Path<'_>) -> Result<&'static Self> {
        let known = || list.iter().map(|entry| entry.spec.name.into()).collect::<Vec<_>>();
        list.iter().find(|entry| entry.spec.name == name).ok_or_else(|| unknown_name(owner, noun, name, &known()))
    }

    /// Makes it from an object of options.
    pub fn make(&self, options: &Json, path: Path<'_>) -> Result<T> {
        (self.read)(&self.spec.given(options, path, &[])?)
    }
}
