//! The cases of `tests/golden.txt` whose files are small enough to be compiled in, so that WebAssembly can run them too.

use batchline_core::{
    Result,
    dataset::Dataset,
    file::{Files, Listing, Place, Root},
    format::Opening,
    options::DataLoaderOptions,
    pipeline::{AnyReader, Locations, Pipeline},
    tensor::Strings,
};

use crate::{
    disk::{Disk, scan},
    golden_engine::{ENGINE_CASES, engine_case, shuffled},
};

macro_rules! compiled_in {
    ($($path:literal),+) => { &[$((concat!("tests/", $path), include_bytes!(concat!("../", $path)))),+] };
}

const FILES: &[(&str, &[u8])] = compiled_in![
    "files/notes.parquet",
    "files/pairs.zip",
    "files/photos.tar.gz",
    "files/scan.nii.gz",
    "files/sounds/second.wav",
    "files/sounds/short.flac",
    "files/sounds/stereo.mp3",
    "files/sounds/stereo.ogg",
    "files/table.csv",
    "files/tokens.npy",
    "images/cat/baseline.jpg",
    "images/cat/turned.jpg",
    "images/dog/lossy.webp",
    "images/dog/palette.png",
    "pipelines/augment.json",
    "pipelines/blend.json",
    "pipelines/images.json",
    "pipelines/logmel.json",
    "pipelines/masked.json",
    "pipelines/mix.json",
    "pipelines/nifti.json",
    "pipelines/noise.json",
    "pipelines/packed.json",
    "pipelines/scaled.json",
    "pipelines/scans.json",
    "pipelines/sound.json",
    "pipelines/stream.json",
    "pipelines/table.json",
    "pipelines/tar.json",
    "pipelines/tokens.json",
    "pipelines/zip.json"
];

fn content(path: &str) -> &'static [u8] {
    FILES.iter().find(|(own, _)| *own == path).expect("the file is compiled in").1
}

fn stored_pipeline(name: &str) -> Result<Dataset> {
    let text = String::from_utf8_lossy(content(&format!("tests/pipelines/{name}.json")));
    let open = &mut |reader: AnyReader, locations: Locations| {
        let paths = locations.all();
        let files =
            Files::new(Strings::collect(&paths)?, Place::Storage(Disk::of(paths.iter().map(|path| content(path)))));
        let listing = match locations {
            Locations::Files(_, listing) => listing,
            Locations::Folders { fields, .. } => {
                Listing { roots: vec![Root::Archive; fields.len()], fields, ..Listing::default() }
            }
            Locations::ByField(fields) => {
                Listing { fields: fields.into_iter().map(|(name, _)| name).collect(), ..Listing::default() }
            }
            Locations::Patterns(_) => Listing::default(),
        };
        Opening::new(files.with_listing(listing), reader.open).finish(|_, _, _| Ok(()))
    };
    Pipeline::parse(&text)?.build(open, &mut scan)
}

pub struct Case {
    pub name: &'static str,
    pub dataset: Dataset,
    pub options: DataLoaderOptions,
    pub digest: u32,
}

pub fn cases() -> impl Iterator<Item = Case> {
    ENGINE_CASES
        .into_iter()
        .chain(["images", "table", "tokens", "tar", "nifti", "noise", "zip", "stream", "mix", "blend", "packed"])
        .chain(["augment", "scans", "scaled", "sound", "masked", "logmel"])
        .map(|name| {
            let (dataset, options) = match ENGINE_CASES.contains(&name) {
                true => engine_case(name).unwrap(),
                false => (stored_pipeline(name).unwrap(), shuffled(3, if name == "images" { 17 } else { 23 })),
            };
            let line = include_str!("../golden.txt").lines().find_map(|line| line.strip_prefix(name)).unwrap();
            Case { name, dataset, options, digest: u32::from_str_radix(line.trim(), 16).unwrap() }
        })
}
