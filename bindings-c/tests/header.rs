//! The committed header is the one that the source gives.

use std::{env, fs, path::Path};

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/c/mod.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    // cbindgen doubles the keyword of a struct that it knows but was told to leave to dlpack.h.
    let generated = String::from_utf8(generated).unwrap().replace("struct struct ", "struct ");
    let header = root.join("include/batchline.h");
    if env::var_os("BATCHLINE_WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read_to_string(header).unwrap() == generated, "batchline.h is out of date: run `make generate`");
}
