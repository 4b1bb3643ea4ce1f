//! The built-in readers over files on disk, for Rust programs.

use batchline_core::{
    Result,
    dataset::{Column, Dataset, Table},
    definition::Path,
    format::{self, Io, Opening, Reader, Reading},
    pipeline::{AnyReader, Locations, Pipeline},
    tensor::Tensor,
};

use crate::{
    location::{Location, files_named},
    threaded::scan,
};

fn read<T: 'static>(locations: Locations, reader: impl FnOnce(Io) -> Reading<T>) -> Result<T> {
    Opening::new(files_named(locations)?, reader).finish(|_, _, _| Ok(()))
}

/// Opens `files` with any reader and its options: `open(FromCsv::new().label("price"), "houses.csv")`.
pub fn open<R: Reader>(reader: R, files: impl Location) -> Result<Dataset> {
    read(Locations::read(R::FILES, &files.to_json()?, Path::Root("the files"))?, |io| reader.open(io))
}

/// The dataset that a pipeline's JSON text describes. Relative paths start at the working directory.
pub fn from_pipeline(json: &str) -> Result<Dataset> {
    Pipeline::parse(json)?.build(&mut |reader: AnyReader, locations| read(locations, reader.open), &mut scan)
}

/// A field for each tensor, whose first axis is the sample.
pub fn from_arrays<'a>(fields: impl IntoIterator<Item = (&'a str, Tensor)>) -> Result<Dataset> {
    let columns = fields.into_iter().map(|(name, tensor)| Column::new(name, tensor)).collect::<Result<_>>()?;
    Dataset::from_table(Table::new(columns)?)
}

/// The pictures in a folder, a zip archive or a list, or in a folder for each field. [`FromImages`](format::FromImages) has the options.
#[cfg(feature = "image")]
pub fn from_images(source: impl Location) -> Result<Dataset> {
    open(format::FromImages::new(), source)
}

/// The sound files in a folder, a zip archive or a list, or in a folder for each field. [`FromAudio`](format::FromAudio) has the options.
#[cfg(feature = "audio")]
pub fn from_audio(source: impl Location) -> Result<Dataset> {
    open(format::FromAudio::new(), source)
}

/// An IDX file for each field. [`FromIdx`](format::FromIdx) has the options.
pub fn from_idx(files: impl Location) -> Result<Dataset> {
    open(format::FromIdx::new(), files)
}

/// An NPY file for each field. [`FromNpy`](format::FromNpy) has the options.
pub fn from_npy(files: impl Location) -> Result<Dataset> {
    open(format::FromNpy::new(), files)
}

/// The arrays of an NPZ archive. [`FromNpz`](format::FromNpz) has the options.
pub fn from_npz(file: impl Location) -> Result<Dataset> {
    open(format::FromNpz::new(), file)
}

/// Sequences from shards of tokens. [`FromTokens`](format::FromTokens) has the options.
pub fn from_tokens(files: impl Location, sequence_length: u64) -> Result<Dataset> {
    open(format::FromTokens::new(sequence_length), files)
}

/// WebDataset shards. [`FromTar`](format::FromTar) has the options.
pub fn from_tar(files: impl Location) -> Result<Dataset> {
    open(format::FromTar::new(), files)
}

/// A table, with a field for each column. [`FromCsv`](format::FromCsv) has the options.
#[cfg(feature = "csv")]
pub fn from_csv(file: impl Location) -> Result<Dataset> {
    open(format::FromCsv::new(), file)
}

/// A field for each column of Parquet files. [`FromParquet`](format::FromParquet) has the options.
#[cfg(feature = "parquet")]
pub fn from_parquet(files: impl Location) -> Result<Dataset> {
    open(format::FromParquet::new(), files)
}

/// A field for each key of JSON objects. [`FromJsonl`](format::FromJsonl) has the options.
#[cfg(feature = "text")]
pub fn from_jsonl(files: impl Location) -> Result<Dataset> {
    open(format::FromJsonl::new(), files)
}

/// The field `text`, for each line. [`FromText`](format::FromText) has the options.
#[cfg(feature = "text")]
pub fn from_text(files: impl Location) -> Result<Dataset> {
    open(format::FromText::new(), files)
}

#[cfg(any(feature = "audio", feature = "image", feature = "tokenizer"))]
fn one_file(file: impl Location) -> Result<Locations> {
    Locations::read(batchline_core::file::FileArgument::One, &file.to_json()?, Path::Root("the file"))
}

/// Reads a Hugging Face `tokenizer.json`.
#[cfg(feature = "tokenizer")]
pub fn load_tokenizer(file: impl Location) -> Result<batchline_core::transform::Tokenizer> {
    read(one_file(file)?, format::tokenizer)
}

/// The steps that a Hugging Face `preprocessor_config.json` asks for.
#[cfg(any(feature = "audio", feature = "image"))]
pub fn preprocess(file: impl Location) -> Result<Vec<batchline_core::step::Step>> {
    read(one_file(file)?, format::preprocess)
}
