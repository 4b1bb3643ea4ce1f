//! Writes the files that follow from the core's definitions. Its test fails while a committed one is out of date.

mod cpp;
mod manual;
mod text;
mod typescript;

use std::{fs, path::PathBuf};

use batchline_core::{
    dataset::{CacheOptions, Condition, MixOptions, PackOptions, SplitOptions},
    definition::{Definition, Spec},
    options::{Bucket, Padding},
    patch::{Aggregation, ResultOptions},
    pipeline::READERS,
    transform::STEPS,
};

/// Each file's path and its text.
fn files() -> [(PathBuf, String); 6] {
    let steps: Vec<&Spec> = STEPS.iter().map(|entry| entry.spec).collect();
    let readers: Vec<&Spec> =
        READERS.iter().map(|entry| entry.spec).chain([Aggregation::SPEC, ResultOptions::SPEC]).collect();
    [
        ("bindings-wasm/js/data/steps.generated.ts", typescript::steps(&steps)),
        ("bindings-wasm/js/readers/options.generated.ts", typescript::options(&readers)),
        (
            "bindings-wasm/js/data/options.generated.ts",
            typescript::options(&[
                SplitOptions::SPEC,
                Condition::SPEC,
                MixOptions::SPEC,
                PackOptions::SPEC,
                CacheOptions::SPEC,
            ]),
        ),
        ("bindings-wasm/js/loader/options.generated.ts", typescript::options(&[Padding::SPEC, Bucket::SPEC])),
        ("bindings-c/include/batchline/steps.generated.hpp", cpp::steps(&steps)),
        ("docs/steps.md", manual::steps(&steps)),
    ]
    .map(|(path, text)| ([env!("CARGO_MANIFEST_DIR"), "../..", path].iter().collect(), text))
}

fn main() -> std::io::Result<()> {
    files().into_iter().try_for_each(|(path, text)| fs::write(path, text))
}

#[test]
fn the_committed_files_are_current() {
    for (path, text) in files() {
        assert!(fs::read_to_string(&path).unwrap() == text, "{} is out of date: run `make generate`", path.display());
    }
}
