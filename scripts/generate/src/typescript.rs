//! The package's steps, and the types of its readers' options.

use batchline_core::{
    definition::{Kind, OptionSpec, Spec},
    message::camel_case,
    step::ResultType,
    transform::{SIGNATURES, Signature},
};

use crate::text::{WARNING, described, split, wrapped};

fn type_of(kind: &Kind) -> String {
    match kind {
        Kind::Flag => "boolean".into(),
        Kind::Number => "number".into(),
        Kind::Text => "string".into(),
        Kind::Choice(names) => format!("\"{}\"", names.join("\" | \"")),
        Kind::List(Kind::Number) => "Numbers".into(),
        Kind::List(item @ (Kind::Either(_) | Kind::Choice(_))) => format!("readonly ({})[]", type_of(item)),
        Kind::List(item) => format!("readonly {}[]", type_of(item)),
        Kind::Record(value) => format!("Readonly<Record<string, {}>>", type_of(value)),
        Kind::Either(kinds) => kinds.iter().map(type_of).collect::<Vec<_>>().join(" | "),
        Kind::Dataset => "Dataset<unknown>".into(),
        Kind::Named(name) => (*name).into(),
    }
}

fn comment(indent: &str, paragraphs: &[String]) -> String {
    let lines: String = paragraphs.iter().map(|text| wrapped(&format!("{indent} * "), text)).collect();
    format!("{indent}/**\n{lines}{indent} */\n")
}

fn interface_name(spec: &Spec) -> String {
    format!("{}{}Options", spec.name[..1].to_uppercase(), &spec.name[1..])
}

fn interface(spec: &Spec, options: &[&OptionSpec]) -> String {
    let member = |option: &&OptionSpec| {
        let (name, mark) = (camel_case(option.name), if option.default.is_some() { "?" } else { "" });
        format!("{}  {name}{mark}: {};\n", comment("  ", &[described(option)]), type_of(option.kind))
    };
    format!("\nexport interface {} {{\n{}}}\n", interface_name(spec), options.iter().map(member).collect::<String>())
}

fn step((spec, Signature { result_type, has_leading_option }): (&&Spec, &Signature)) -> String {
    let ((required, optional), name) = (split(spec), spec.name);
    let (mut paragraphs, mut parameters, mut names) = (vec![spec.description.to_owned()], Vec::new(), String::new());
    for option in required {
        let own = camel_case(option.name);
        paragraphs.push(format!("@param {own} {}", described(option)));
        let is_chosen = matches!(result_type, ResultType::Chosen) && parameters.is_empty();
        parameters.push(format!("{own}: {}", if is_chosen { "D".into() } else { type_of(option.kind) }));
        names += &format!(", \"{own}\"");
    }
    let options = (!optional.is_empty()).then(|| {
        parameters.push(format!("options?: {}", interface_name(spec)));
        interface(spec, &optional)
    });
    let (options, comment, parameters) = (options.unwrap_or_default(), comment("", &paragraphs), parameters.join(", "));
    let (generic, result) = match result_type {
        ResultType::Same => ("", "\"same\""),
        ResultType::Float32 => ("", "\"float32\""),
        ResultType::SameOrFloat32 => ("", "\"same\" | \"float32\""),
        ResultType::Int32 => ("", "\"int32\""),
        ResultType::Chosen => ("<D extends DType>", "D"),
    };
    let mut signature = format!("{generic}({parameters}) => Step<{result}>");
    if *has_leading_option {
        let (first, interface) = (camel_case(optional[0].name), interface_name(spec));
        let parameters = format!("{first}: {}, options?: Omit<{interface}, \"{first}\">", type_of(optional[0].kind));
        signature = format!("({signature}) & (({parameters}) => Step<{result}>)");
        names += &format!(", \"{first}?\"");
    }
    format!("{options}\n{comment}export const {name}: {signature} = stepMaker(\"{name}\"{names});\n")
}

pub fn steps(specs: &[&Spec]) -> String {
    let imports = "import type { DType, Numbers } from \"../tensor.js\";\nimport { type Step, stepMaker } from \"./step.js\";\n\
         import type { Tokenizer } from \"./tokenizer.js\";\n";
    format!("// {WARNING}\n{imports}{}", specs.iter().zip(SIGNATURES).map(step).collect::<String>())
}

/// The module that declares each type that an option may have.
const MODULES: [(&str, &str); 7] = [
    ("Channels", "../contracts.js"),
    ("FileLabels", "../contracts.js"),
    ("Labels", "../contracts.js"),
    ("Dataset", "../data/dataset.js"),
    ("Step", "../data/step.js"),
    ("Numbers", "../tensor.js"),
    ("PatchSampler", "./subjects.js"),
];

pub fn options(specs: &[&Spec]) -> String {
    let types: Vec<_> = specs.iter().flat_map(|spec| spec.options).map(|option| type_of(option.kind)).collect();
    let is_used = |name: &str| {
        types.iter().any(|text| text.split(|letter: char| !letter.is_alphabetic()).any(|word| word == name))
    };
    let imports = MODULES
        .iter()
        .filter(|(name, _)| is_used(name))
        .map(|(name, module)| format!("import type {{ {name} }} from \"{module}\";\n"));
    let interfaces = specs.iter().map(|spec| interface(spec, &spec.options.iter().collect::<Vec<_>>()));
    format!("// {WARNING}\n{}", imports.chain(interfaces).collect::<String>())
}
