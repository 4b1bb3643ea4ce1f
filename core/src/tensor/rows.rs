//! Lets several workers write one batch, each to rows of its own.

use alloc::{sync::Arc, vec::Vec};
use core::{ops::Range, ptr::NonNull};

use super::{Batch, Content, Value};

/// The sole right to write a range of a batch's rows.
///
/// The ranges of one batch do not overlap, and nothing can reach its tensors until all of them are finished.
pub struct BatchRows {
    batch: Arc<Batch>,
    rows: Range<usize>,
    /// These rows' bytes in each tensor. They point into heap memory that `batch` keeps alive and never moves.
    spans: Vec<NonNull<[u8]>>,
}

// SAFETY: `spans` stands for exclusive borrows of bytes, and those may cross threads.
unsafe impl Send for BatchRows {}

impl BatchRows {
    /// Cuts `batch` into ranges of `rows_each` rows, at least one; the last may be shorter.
    pub(crate) fn split(mut batch: Batch, rows_each: usize) -> Vec<Self> {
        let size = batch.size();
        let ranges = || (0..size).step_by(rows_each).map(|start| start..size.min(start + rows_each));
        let mut spans: Vec<Vec<NonNull<[u8]>>> = ranges().map(|_| Vec::new()).collect();
        if let Content::Fields(fields) = &mut batch.content {
            for field in fields {
                let Value::Tensor(tensor) = &mut field.value else { continue };
                let mut rest = tensor.bytes_mut();
                let row_bytes = rest.len() / size.max(1);
                for (rows, spans) in ranges().zip(&mut spans) {
                    let (span, tail) = rest.split_at_mut(rows.len() * row_bytes);
                    spans.push(NonNull::from(span));
                    rest = tail;
                }
            }
        }
        let batch = Arc::new(batch);
        ranges().zip(spans).map(|(rows, spans)| Self { batch: batch.clone(), rows, spans }).collect()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The rows' indices in the dataset, and their bytes in each tensor.
    pub(crate) fn open(&mut self) -> (&[u64], impl Iterator<Item = &mut [u8]>) {
        // SAFETY: no other range covers these bytes, and `&mut self` keeps this one from lending them twice.
        let spans = self.spans.iter_mut().map(|span| unsafe { span.as_mut() });
        (&self.batch.indices[self.rows.clone()], spans)
    }

    /// Gives the batch to whichever range finishes last.
    pub(crate) fn finish(self) -> Option<Batch> {
        Arc::into_inner(self.batch)
    }
}
