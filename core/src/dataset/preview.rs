//! What a stream finds out about its records before it forms batches of them.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use super::{Branch, Dataset, IndexMap, filter::Matches, pack::Document};
use crate::{Result, ensure, error, options::Bucket, tensor::Shape};

/// Why records are previewed.
#[derive(Clone)]
pub(crate) enum Aim {
    /// To keep only some.
    Filter(Arc<Matches>),
    /// To get their tokens, and any flags for those.
    Pack,
    /// To learn the shape of a field.
    Bucket,
}

/// What a preview has found for one record.
pub enum Finding {
    /// Whether it has passed a filter.
    Kept(bool),
    /// Its tokens.
    Document(Arc<Document>),
    /// The shape that its field has once it is padded.
    Shape(Box<Shape>),
}

/// Takes one source's records through stages that give only the fields that its aim needs.
#[derive(Clone)]
pub(crate) struct Preview {
    pub source: usize,
    pub branches: Vec<Branch>,
    /// It takes an index within the source.
    pub index_map: Arc<IndexMap>,
    pub aim: Aim,
}

impl Preview {
    /// `only` has nothing but the fields that are needed.
    pub(super) fn new(only: Dataset, aim: Aim) -> Self {
        let index_map = only.index_map().cloned().unwrap_or_else(|| Arc::new(IndexMap::Direct));
        Self { source: 0, branches: only.branches, index_map, aim }
    }
}

impl Dataset {
    /// The stream that a loader with the option `bucket` reads.
    pub(crate) fn bucketed(&self, bucket: &Bucket) -> Result<Self> {
        let mut streams = self.as_one_stream("bucket")?;
        ensure!(bucket.max_elements != Some(0), InvalidOption, [max_elements], "bucket's {max_elements} is 0");
        let only = self.select(&[&bucket.field]).map_err(|error| error.within(format_args!("bucket")))?;
        if only.schema().is_some_and(|fields| fields[0].shape.is_empty()) {
            return Err(has_no_length(&bucket.field));
        }
        streams.previews.push(Preview::new(only, Aim::Bucket));
        Ok(self.with_streams(streams, self.fingerprint.extended(|key| key.with(13))))
    }
}

pub(crate) fn has_no_length(field: &str) -> crate::Error {
    error!(InvalidOption, "bucket needs a field that has a length, but \"{field}\" is one value")
}
