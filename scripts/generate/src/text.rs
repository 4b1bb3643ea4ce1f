//! The words that all generated files share.

use batchline_core::definition::{Json, OptionSpec, Spec};

pub const WARNING: &str = "Generated from the definitions in core/src. `make generate` writes it anew.";
const LINE_LENGTH: usize = 120;

/// Its required options, and its others.
pub fn split(spec: &Spec) -> (Vec<&OptionSpec>, Vec<&OptionSpec>) {
    spec.options.iter().partition(|option| option.default.is_none())
}

/// Its default as JavaScript spells it, unless it is unset or empty by default.
pub fn default_of(option: &OptionSpec) -> Option<String> {
    match option.default?() {
        Json::Null => None,
        number @ Json::Number(_) => Some(number.shown()),
        other => Some(other.to_string()).filter(|text| text != "[]" && text != "{}"),
    }
}

/// Its description, with its default.
pub fn described(option: &OptionSpec) -> String {
    let default = default_of(option).map(|value| format!(" The default is `{value}`."));
    format!("{}{}", option.description.trim(), default.unwrap_or_default())
}

/// `text` in lines that each begin with `prefix`, and each end in a newline.
pub fn wrapped(prefix: &str, text: &str) -> String {
    textwrap::fill(text.trim(), textwrap::Options::new(LINE_LENGTH).initial_indent(prefix).subsequent_indent(prefix))
        + "\n"
}

/// `name`, which is in `camelCase`, as C++ spells it.
pub fn snake_case(name: &str) -> String {
    let spell = |letter: char| letter.is_uppercase().then_some('_').into_iter().chain([letter.to_ascii_lowercase()]);
    name.chars().flat_map(spell).collect()
}
