//! The manual's list of steps.

use batchline_core::{
    definition::{OptionSpec, Spec},
    message::camel_case,
};

use crate::text::{WARNING, described, split, wrapped};

const INTRODUCTION: &str = "Give these to a dataset's `transform`, or `mixUp` and `cutMix` to its `transformBatch`. The names are JavaScript's and a pipeline's. C++ has \
    each as a method of `Steps` in `snake_case`, with the options as arguments in this order. Rust has each as a struct \
    in `batchline_core::transform`, and C takes each through `bl_steps_add`. What a step does to a field depends on that \
    field's [role](pipelines.md#roles). In JavaScript, `randomAffine` and `gaussianBlur` also take their first option before the \
    others, as in `randomAffine(15)`.";

fn section(spec: &&Spec) -> String {
    let ((required, optional), name) = (split(spec), |option: &&OptionSpec| camel_case(option.name));
    let options =
        (!optional.is_empty()).then(|| format!("{{ {} }}", optional.iter().map(name).collect::<Vec<_>>().join(", ")));
    let arguments: Vec<_> = required.iter().map(name).chain(options).collect();
    let items: String =
        spec.options.iter().map(|option| format!("- `{}`: {}\n", name(&option), described(option))).collect();
    let (description, gap) = (wrapped("", spec.description), if items.is_empty() { "" } else { "\n" });
    format!("\n## `{}({})`\n\n{description}{gap}{items}", spec.name, arguments.join(", "))
}

pub fn steps(specs: &[&Spec]) -> String {
    format!(
        "<!-- {WARNING} -->\n\n# Steps\n\n{}{}",
        wrapped("", INTRODUCTION),
        specs.iter().map(section).collect::<String>()
    )
}
