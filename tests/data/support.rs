//! Drives the core by names and JSON, and shows its results as JSON.

use batchline_core::{
    Error, ErrorKind, Result,
    dataset::{Column, Dataset, Table},
    definition::Json,
    file::{FileNames, Files, Listing, Place, Root},
    format::Opening,
    options::DataLoaderOptions,
    pipeline::{AnyReader, Method},
    tensor::{self, Batch, DType, Element, Field, Strings, Tensor},
};
use batchline_tests::disk::{Disk, loader, scan};
use serde_json::{Value, json};

/// Compares with what is written as in `json!`. A whole number must be written as an integer, and NaN as "NaN".
macro_rules! assert_json {
    ($actual:expr, $($expected:tt)+) => {
        assert_eq!(serde_json::json!($actual), serde_json::json!($($expected)+))
    };
}

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("no error, where one should say \"{words}\"") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} should say \"{words}\"");
    error
}

pub fn parsed(value: &Value) -> Json {
    Json::parse(&value.to_string(), "the options").unwrap()
}

/// The options of both, with those of `more` winning.
pub fn merged(mut options: Value, more: Value) -> Value {
    options.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    options
}

/// Files with these names and contents.
pub fn named(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Files {
    let names = Strings::collect(files.iter().map(|(name, _)| name.as_ref().to_owned())).unwrap();
    Files::new(names, Place::Storage(Disk::of(files.iter().map(|(_, content)| content.as_ref()))))
}

/// A file's path, and its content.
pub type File<'a> = (&'a str, Vec<u8>);

/// The files of a folder for each field, which is named after it; or with the one name "", those of the folder `root`.
pub fn folders(all: &[(&str, &[File<'_>])]) -> Files {
    let name = |field: &str| if field.is_empty() { "root" } else { field }.to_owned();
    let files =
        || all.iter().flat_map(|(field, files)| files.iter().map(move |(path, content)| (field, *path, content)));
    let roots = all.iter().map(|(field, files)| Root::Folder {
        name: name(field),
        file_count: files.len(),
        subfolders: Vec::new(),
    });
    let fields = all.iter().filter(|(field, _)| !field.is_empty()).map(|(field, _)| name(field)).collect();
    let mut names = FileNames::default();
    files().for_each(|(field, path, _)| names.push(&format!("{}/{path}", name(field)), path).unwrap());
    Files::new(names, Place::Storage(Disk::of(files().map(|(.., content)| &content[..])))).with_listing(Listing {
        fields,
        roots: roots.collect(),
        ..Listing::default()
    })
}

pub fn run(reader: AnyReader, files: Files) -> Result<Dataset> {
    Opening::new(files, reader.open).finish(|_, _, _| Ok(()))
}

pub fn open(reader: &str, files: Files, options: Value) -> Result<Dataset> {
    run(AnyReader::named(reader, &parsed(&options), &[])?, files)
}

/// Each file is named after its field.
pub fn by_field(reader: &str, files: &[(&str, impl AsRef<[u8]>)], options: Value) -> Result<Dataset> {
    open(reader, named(files).with_fields(files.iter().map(|(name, _)| *name)), options)
}

pub fn csv(content: impl AsRef<[u8]>, options: Value) -> Result<Dataset> {
    open("fromCsv", named(&[("t.csv", content)]), options)
}

#[track_caller]
pub fn table(content: impl AsRef<[u8]>, options: Value) -> Value {
    fields(&csv(content, options).unwrap())
}

pub fn call(dataset: &Dataset, method: &str, options: Value) -> Result<Dataset> {
    Method::named(method, &parsed(&options))?.apply(dataset, &mut scan)
}

pub fn transform(dataset: &Dataset, fields: &[&str], steps: Value) -> Result<Dataset> {
    call(dataset, "transform", json!({"fields": fields, "steps": steps}))
}

/// The same samples, behind a function of the user's.
pub fn mapped(dataset: &Dataset) -> Dataset {
    dataset.map(|_, _| Ok(())).unwrap()
}

/// The first sample, `count` times.
pub fn repeated(dataset: &Dataset, count: usize) -> Dataset {
    dataset.subset(vec![0; count]).unwrap()
}

pub fn arrays<'a>(fields: impl IntoIterator<Item = (&'a str, Tensor)>) -> Dataset {
    let columns = fields.into_iter().map(|(name, tensor)| Column::new(name, tensor).unwrap());
    Dataset::from_table(Table::new(columns.collect()).unwrap()).unwrap()
}

/// The one field `name`, which holds each sample's index.
pub fn counting(name: &str, len: usize) -> Dataset {
    array(name, &Vec::from_iter(0..len as i32), &[len])
}

/// The one field `x`, with a sample of each of `shapes`. Its values count up from 1.
pub fn ragged(shapes: &[&[usize]]) -> Result<Dataset> {
    let values = Vec::from_iter(1..=shapes.iter().map(|shape| shape.iter().product::<usize>() as i32).sum());
    Dataset::from_table(Table::new(vec![Column::rows("x", Tensor::from_slice(&values, &[values.len()])?, shapes)?])?)
}

pub fn array<T: Element>(name: &str, values: &[T], shape: &[usize]) -> Dataset {
    arrays([(name, Tensor::from_slice(values, shape).unwrap())])
}

/// A column of one sample of this shape. `value` gets each place in turn.
pub fn one<T: Element>(shape: &[usize], value: impl Fn(usize) -> T) -> Tensor {
    Tensor::from_slice(&(0..shape.iter().product()).map(value).collect::<Vec<_>>(), &[&[1], shape].concat()).unwrap()
}

pub fn batches_of(size: u64) -> DataLoaderOptions {
    DataLoaderOptions::from(size).seed(1)
}

pub fn epoch(dataset: &Dataset, options: DataLoaderOptions) -> Result<Vec<Batch>> {
    loader(dataset, options)?.iter().collect()
}

/// All of a dataset that is not empty, as one batch.
pub fn whole(dataset: &Dataset) -> Result<Batch> {
    Ok(epoch(dataset, batches_of(dataset.len().unwrap()))?.remove(0))
}

pub fn values<T: Element>(batch: &Batch, name: &str) -> Vec<T> {
    batch.tensor(name).unwrap().values().unwrap().to_vec()
}

pub fn names(batch: &Batch) -> Vec<&str> {
    batch.fields().iter().map(|field| &*field.name).collect()
}

pub fn numbers(tensor: &Tensor) -> Vec<f64> {
    macro_rules! widen {
        ($($dtype:ident $type:ty),+) => {
            match tensor.dtype() {
                $(DType::$dtype => tensor.values::<$type>().unwrap().iter().map(|&value| value as f64).collect(),)+
                DType::Float64 => tensor.values().unwrap().to_vec(),
                other => panic!("{other} is not shown as numbers"),
            }
        };
    }
    widen!(Uint8 u8, Uint16 u16, Uint32 u32, Uint64 u64, Int8 i8, Int16 i16, Int32 i32, Int64 i64, Float32 f32)
}

/// One field of all batches, flat for each row.
pub fn rows(batches: &[Batch], name: &str) -> Vec<Vec<f64>> {
    let of = |batch: &Batch| {
        let all = numbers(batch.tensor(name).unwrap());
        all.chunks(all.len() / batch.size()).map(<[f64]>::to_vec).collect::<Vec<_>>()
    };
    batches.iter().flat_map(of).collect()
}

pub fn nest(numbers: &[f64], shape: &[usize]) -> Value {
    match (shape, numbers) {
        ([], &[number]) if !number.is_finite() => json!(number.to_string()),
        ([], &[number]) if number.fract() == 0.0 => json!(number as i64),
        ([], _) => json!(numbers[0]),
        ([_, rest @ ..], _) => numbers.chunks(rest.iter().product()).map(|part| nest(part, rest)).collect(),
    }
}

pub fn flat(tensor: &Tensor) -> Value {
    nest(&numbers(tensor), &[tensor.shape().iter().product()])
}

pub fn shown(fields: &[Field]) -> Value {
    let show = |field: &Field| match &field.value {
        tensor::Value::Tensor(tensor) => nest(&numbers(tensor), tensor.shape()),
        tensor::Value::Text(strings) => json!(strings),
        tensor::Value::Item(_) => unreachable!(),
    };
    fields.iter().map(|field| (field.name.to_string(), show(field))).collect()
}

/// All of a dataset, as nested lists for each field.
#[track_caller]
pub fn fields(dataset: &Dataset) -> Value {
    shown(whole(dataset).unwrap().fields())
}

/// How often each of the numbers below `len` occurs.
pub fn tally(values: impl IntoIterator<Item = f64>, len: usize) -> Vec<usize> {
    let mut counts = vec![0; len];
    values.into_iter().for_each(|value| counts[value as usize] += 1);
    counts
}
