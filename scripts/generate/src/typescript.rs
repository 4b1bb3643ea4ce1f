//! The package's steps, and the types of its readers' options.

use batchline_core::{
    definition::{Kind, OptionSpec, Spec},
    message::camel_case,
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

fn step(spec: &&Spec) -> String {
    let ((required, optional), name) = (split(spec), spec.name);
    let (mut paragraphs, mut parameters, mut names) = (vec![spec.description.to_owned()], Vec::new(), String::new());
    for option in required {
        let own = camel_case(option.name);
        paragraphs.push(format!("@param {own} {}", described(option)));
        parameters.push(format!("{own}: {}", type_of(option.kind)));
        names += &format!(", \"{own}\"");
    }
    let options = (!optional.is_empty()).then(|| {
        parameters.push(format!("options?: {}", interface_name(spec)));
        interface(spec, &optional)
    });
    let (options, comment, parameters) = (options.unwrap_or_default(), comment("", &paragraphs), parameters.join(", "));
    format!("{options}\n{comment}export const {name}: ({parameters}) => Step = stepMaker(\"{name}\"{names});\n")
}

pub fn steps(specs: &[&Spec]) -> String {
    let imports =
        "import type { Numbers } from \"../tensor.js\";\nimport { type Step, stepMaker } from \"./step.js\";\n";
    format!("// {WARNING}\n{imports}{}", specs.iter().map(step).collect::<String>())
}

pub fn options(specs: &[&Spec]) -> String {
    let imports = "import type { Dataset } from \"../data/dataset.js\";\n\
        import type { Step } from \"../data/step.js\";\n\
        import type { Numbers } from \"../tensor.js\";\n\
        import type { PatchSampler } from \"./subjects.js\";\n";
    let interfaces = specs.iter().map(|spec| interface(spec, &spec.options.iter().collect::<Vec<_>>()));
    format!("// {WARNING}\n{imports}{}", interfaces.collect::<String>())
}
