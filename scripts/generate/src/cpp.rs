//! The methods of `batchline::Steps`. Their arguments' types are in arguments.hpp.

use batchline_core::{
    definition::{Kind, OptionSpec, Spec},
    message::camel_case,
    tensor::DType,
};

use crate::text::{WARNING, described, snake_case, wrapped};

/// The type of the option's parameter, and the expression for its JSON.
fn parameter(option: &OptionSpec) -> (&'static str, String) {
    let name = option.name;
    let type_name = match option.kind {
        Kind::Choice(names) if *names == DType::NAMES => return ("Choice", format!("{name}.json(kDTypeNames)")),
        Kind::Choice(names) | Kind::Either([Kind::Flag, Kind::Choice(names)]) => {
            return ("Choice", format!("{name}.json({{\"{}\"}})", names.join("\", \"")));
        }
        // Empty braces are an empty list where the option has no default for them to stand for.
        Kind::List(Kind::Number) if option.default.is_none() => return ("Numbers", format!("{name}.list()")),
        Kind::Flag => "Flag",
        Kind::Named("Tokenizer") => "TokenizerFile",
        Kind::Text | Kind::Either([Kind::Number, Kind::Text]) => "Label",
        Kind::Either([Kind::Number, Kind::List(Kind::Number), Kind::Choice(_)]) => "NumbersOrName",
        Kind::List(Kind::Number) | Kind::Either([Kind::Number, Kind::List(Kind::Number)]) => "Numbers",
        Kind::Number | Kind::Either([Kind::Number, ..]) => "Number",
        _ => panic!("arguments.hpp has no type for the option {name}"),
    };
    (type_name, format!("{name}.json"))
}

fn method(spec: &&Spec) -> String {
    let (mut comment, mut parameters, mut entries) = (wrapped("  /// ", spec.description), Vec::new(), String::new());
    for option in spec.options {
        let ((type_name, json), default) = (parameter(option), if option.default.is_some() { " = {}" } else { "" });
        comment += &wrapped("  /// ", &format!("- {}: {}", option.name, described(option)));
        parameters.push(format!("const {type_name}& {}{default}", option.name));
        entries += &format!("\n        {{\"{}\", {json}}},", camel_case(option.name));
    }
    let (name, parameters) = (spec.name, parameters.join(", "));
    format!(
        "\n{comment}  Self& {}({parameters}) {{\n    return add(\"{name}\", {{{entries}}});\n  }}\n",
        snake_case(name)
    )
}

pub fn steps(specs: &[&Spec]) -> String {
    // BL_TEXT has its number amid theirs.
    let (before, after) = DType::NAMES.split_at(DType::Bfloat16 as usize);
    let dtypes = [before, &["text"], after].concat().join("\", \"");
    let methods: String = specs.iter().map(method).collect();
    format!(
        "// {WARNING}
#pragma once

#include \"arguments.hpp\"

namespace batchline::detail {{

/// In the order of the constants BL_BOOL to BL_BFLOAT16.
inline const std::initializer_list<const char*> kDTypeNames = {{\"{dtypes}\"}};

/// Each method appends one step. An argument that is left out, or given as `{{}}`, has its default.
template <typename Self>
class StepMethods {{
  Self& add(const char* name, const Entries& options) {{ return static_cast<Self*>(this)->add(name, object_of(options)); }}

 public:{methods}}};

}}  // namespace batchline::detail
"
    )
}
