//! The readers, each waiting for JavaScript to bring it bytes.

use batchline_core::{
    Result,
    dataset::{Dataset, Vocabulary},
    file::{Files, Place},
    format::{
        self, Answer, ColumnType, CsvOptions, Decimal, Encoding, Header, ImageOptions, Io, Missing, Opening, Progress,
        Reader, TokenOptions, Want,
    },
    tensor::Strings,
};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::{
    dataset::NativeDataset,
    failure::Thrown,
    values::{dtype_of, entry, list, strings},
};

/// The names of a dataset's files. JavaScript knows them by `number`, and each by its place.
#[wasm_bindgen]
pub struct NativeFiles(pub(crate) Files);

#[wasm_bindgen]
impl NativeFiles {
    #[wasm_bindgen(constructor)]
    pub fn new(number: u32, names: &Array, paths: &Array, gap_bytes: u32) -> Thrown<Self> {
        let place = Place::Caller { number, gap_bytes: gap_bytes.into() };
        Ok(Self(Files::new(collected(names)?, place).with_paths(collected(paths)?)))
    }
}

#[wasm_bindgen]
pub struct NativeOpening(pub(crate) Opening<JsValue>);

impl NativeOpening {
    pub(crate) fn of_dataset(files: NativeFiles, reader: impl FnOnce(Io) -> Reader<Dataset>) -> Self {
        Self(Opening::new(files.0, |io| {
            let reader = reader(io);
            async { Ok(NativeDataset(reader.await?).into()) }
        }))
    }
}

#[wasm_bindgen]
impl NativeOpening {
    pub fn idx(files: NativeFiles, fields: Vec<String>, preload: Option<bool>) -> Self {
        Self::of_dataset(files, |io| format::idx(io, fields, preload))
    }

    pub fn npy(files: NativeFiles, fields: Vec<String>, preload: Option<bool>) -> Self {
        Self::of_dataset(files, |io| format::npy(io, fields, preload))
    }

    pub fn npz(files: NativeFiles, fields: Option<Vec<String>>, preload: Option<bool>) -> Self {
        Self::of_dataset(files, |io| format::npz(io, fields, preload))
    }

    pub fn tokens(files: NativeFiles, length: f64, dtype: Option<usize>, preload: Option<bool>) -> Thrown<Self> {
        let options = TokenOptions { sequence_length: length as u64, dtype: dtype.map(dtype_of).transpose()?, preload };
        Ok(Self::of_dataset(files, |io| format::tokens(io, options)))
    }

    pub fn images(
        files: NativeFiles,
        folder: Option<String>,
        subfolders: Vec<String>,
        classes: Option<Vec<String>>,
    ) -> Self {
        Self::of_dataset(files, |io| format::images(io, ImageOptions { folder, subfolders, classes }))
    }

    pub fn shards(files: NativeFiles, preload: Option<bool>) -> Self {
        Self::of_dataset(files, |io| format::shards(io, preload))
    }

    /// `options` are as `fromCsv` has checked them. It consumes the handle `like`: give it a copy.
    pub fn csv(files: NativeFiles, options: &JsValue, like: Option<NativeDataset>) -> Thrown<Self> {
        let options = like.iter().fold(csv_options(options)?, |options, like| options.like(&like.0));
        Ok(Self::of_dataset(files, |io| format::csv(io, options)))
    }

    /// Goes on with the answer to what it wanted. It gives its result, or what it wants next: `[file]` for a size,
    /// `[file, start, end]` for bytes, and `[]` for a pause.
    #[wasm_bindgen(unchecked_return_type = "object | number[]")]
    pub fn resume(&mut self, size: Option<f64>, bytes: Option<Vec<u8>>) -> Thrown<JsValue> {
        Ok(match self.0.resume(bytes.map(Answer::Bytes).or(size.map(|size| Answer::Size(size as u64))))? {
            Progress::Done(result) => result,
            Progress::Wants(Want::Pause) => Array::new().into(),
            Progress::Wants(Want::Size { file }) => list([file]),
            Progress::Wants(Want::Bytes { file, range, .. }) => {
                list([file as f64, range.start as f64, range.end as f64])
            }
        })
    }
}

fn collected(names: &Array) -> Result<Strings> {
    Strings::collect(names.iter().filter_map(|name| name.as_string()))
}

fn csv_options(given: &JsValue) -> Result<CsvOptions> {
    let text = |name: &str| entry(given, name).and_then(|value| value.as_string());
    let names = |name: &str| entry(given, name).map(|names| strings(&names));
    let pairs = |name: &str| {
        let pairs = entry(given, name).into_iter().flat_map(|pairs| Array::from(&pairs));
        pairs.map(|pair| Array::from(&pair)).map(|pair| (pair.get(0).as_string().unwrap_or_default(), pair.get(1)))
    };
    let column_type = |name: JsValue| if name == "string" { ColumnType::String } else { ColumnType::Number };
    Ok(CsvOptions {
        features: names("features"),
        label: text("label"),
        categorical: names("categorical").unwrap_or_default(),
        missing: text("missing").map(|missing| match &*missing {
            "drop" => Missing::Drop,
            "nan" => Missing::Nan,
            _ => Missing::Error,
        }),
        missing_values: names("missingValues"),
        delimiter: text("delimiter").and_then(|delimiter| delimiter.bytes().next()),
        quoted: entry(given, "quoted").and_then(|quoted| quoted.as_bool()),
        decimal: text("decimal").map(|mark| if mark == "," { Decimal::Comma } else { Decimal::Point }),
        header: entry(given, "header")
            .map_or(Header::Found, |row| row.as_f64().map_or(Header::Absent, |row| Header::Row(row as u64))),
        encoding: text("encoding").map(|name| Encoding::named(&name)).transpose()?,
        types: pairs("types").map(|(column, name)| (column, column_type(name))).collect(),
        all_types: entry(given, "allTypes").map(column_type),
        known: Vocabulary {
            classes: names("classes").unwrap_or_default(),
            categories: pairs("categories").map(|(column, names)| (column, strings(&names))).collect(),
            ..Vocabulary::default()
        },
        model: None,
    })
}
