//! What a Rust program may write for an option: `224` for a size, say, or `[0.5, 0.5, 0.5]` for a mean.

use alloc::{string::String, vec::Vec};

use super::{OneOrMore, PerField, Sides};

/// A value that can stand for an option of the type `T`. Unlike `Into`, it lets the compiler infer a literal's type.
pub trait Argument<T> {
    /// The option's value.
    fn into_option(self) -> T;
}

macro_rules! arguments {
    ($([$($generics:tt)*] $from:ty => $to:ty = $convert:expr;)+) => {$(
        impl<$($generics)*> $crate::definition::Argument<$to> for $from {
            fn into_option(self) -> $to {
                ($convert)(self)
            }
        }
    )+};
}
#[cfg(any(feature = "transform", feature = "csv"))]
pub(crate) use arguments;

fn strings<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(Into::into).into()
}

arguments! {
    [T] T => T = |value| value;
    [T] T => Option<T> = Some;
    [T] T => OneOrMore<T> = |value| OneOrMore([value].into());
    [T, const N: usize] [T; N] => OneOrMore<T> = |values: [T; N]| OneOrMore(values.into());
    [T] Vec<T> => OneOrMore<T> = OneOrMore;
    [T] T => Option<OneOrMore<T>> = |value| Some(OneOrMore([value].into()));
    [T, const N: usize] [T; N] => Option<OneOrMore<T>> = |values: [T; N]| Some(OneOrMore(values.into()));
    [T, const N: usize] [T; N] => Vec<T> = Vec::from;
    [T, const N: usize] [T; N] => Option<Vec<T>> = |values: [T; N]| Some(values.into());
    [const N: usize] usize => Sides<N> = |side| Sides([side; N]);
    [const N: usize] [usize; N] => Sides<N> = Sides;
    [const N: usize] usize => Option<Sides<N>> = |side| Some(Sides([side; N]));
    [T] T => PerField<T> = |value| Some(value).into();
    [] &str => String = String::from;
    [] &str => Option<String> = |text: &str| Some(text.into());
    [const N: usize] [&str; N] => Vec<String> = strings;
    [const N: usize] [&str; N] => Option<Vec<String>> = |names| Some(strings(names));
}
