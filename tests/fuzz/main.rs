//! Fuzzes the parser that PARSER names, from its seeds, which it first writes into the folder CORPUS.

#![no_main]

use std::{env, fs, sync::LazyLock};

use batchline_tests::parsers::{PARSERS, Parser};

static PARSER: LazyLock<&Parser> = LazyLock::new(|| {
    let name = env::var("PARSER").expect("PARSER is not set");
    PARSERS.iter().find(|parser| parser.name == name).expect("there is no such parser")
});

libfuzzer_sys::fuzz_target!(
    init: {
        let corpus = env::var("CORPUS").expect("CORPUS is not set");
        for (at, seed) in (PARSER.seeds)().iter().enumerate() {
            fs::write(format!("{corpus}/seed-{at}"), seed).unwrap();
        }
    },
    |bytes: &[u8]| drop(PARSER.run(bytes))
);
