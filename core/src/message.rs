//! Text for the user that knows which of its words are the names of options, so that each host can spell them its own way.

use alloc::{string::String, vec::Vec};
use core::{fmt, mem, ops::Range, ptr};

/// Makes a [`Message`] from a format string. The options that it names are listed first, and are then in scope:
/// `message!([max_jobs], "{max_jobs} is {}", 0)`.
#[macro_export]
macro_rules! message {
    ([$($option:ident),+], $($format:tt)+) => {{
        $(let $option = $crate::message::OptionName(stringify!($option));)+
        $crate::message!($($format)+)
    }};
    ($($format:tt)+) => {
        $crate::message::Message::new(format_args!($($format)+))
    };
}

/// The name of an option, in `snake_case`.
#[derive(Clone, Copy, Debug)]
pub struct OptionName<'a>(pub &'a str);

/// An empty string that no other has the address of. Written to a [`Message`], it says that an option's name comes next.
/// Written anywhere else it leaves no trace, and no text of the user's can be taken for it.
fn marker() -> &'static str {
    static BYTES: [u8; 2] = [0; 2];
    str::from_utf8(&BYTES[1..1]).unwrap_or_default()
}

impl fmt::Display for OptionName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(marker()).and_then(|()| f.write_str(self.0))
    }
}

/// `name`, which is in `snake_case`, as JavaScript and pipelines spell it.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut spelled = String::from(words.next().unwrap_or_default());
    for mut word in words.map(str::chars) {
        spelled.extend(word.next().map(|first| first.to_ascii_uppercase()));
        spelled.push_str(word.as_str());
    }
    spelled
}

/// Some text. Its `Display` form spells options in `snake_case`, and keeps their marks within another message.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Message {
    text: String,
    /// Where the names of options stand in `text`.
    options: Vec<Range<usize>>,
}

impl Message {
    /// See [`message!`].
    pub fn new(arguments: fmt::Arguments<'_>) -> Self {
        struct Writer {
            message: Message,
            is_at_option: bool,
        }

        impl fmt::Write for Writer {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                let start = self.message.text.len();
                if mem::replace(&mut self.is_at_option, ptr::eq(text, marker())) {
                    self.message.options.push(start..start + text.len());
                }
                self.message.text.push_str(text);
                Ok(())
            }
        }

        let mut writer = Writer { message: Self::default(), is_at_option: false };
        // This writer never fails.
        _ = fmt::write(&mut writer, arguments);
        writer.message
    }

    /// The options that it names, in `snake_case`.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|range| &self.text[range.clone()])
    }

    /// Its text, with each option as `spell` has it.
    pub fn spelled(&self, spell: fn(&str) -> String) -> String {
        self.stretches().flat_map(|(text, option)| [text.into(), option.map(spell).unwrap_or_default()]).collect()
    }

    /// Each stretch of plain text, with the option that follows it.
    fn stretches(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        (0..=self.options.len()).map(|at| {
            let (start, option) =
                (at.checked_sub(1).map_or(0, |before| self.options[before].end), self.options.get(at));
            (
                &self.text[start..option.map_or(self.text.len(), |next| next.start)],
                option.map(|range| &self.text[range.clone()]),
            )
        })
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), options: Vec::new() }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stretches().try_for_each(|(text, option)| {
            f.write_str(text)?;
            option.map_or(Ok(()), |name| OptionName(name).fmt(f))
        })
    }
}
