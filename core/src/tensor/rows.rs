//! Lets several workers write one batch, each to rows of its own.

use alloc::{sync::Arc, vec::Vec};
use core::ptr::NonNull;

use super::{Field, Value};

/// The sole right to write a range of the rows of some fields.
///
/// The ranges of one batch do not overlap, and nothing can reach its tensors until all of them are finished.
pub struct BatchRows {
    fields: Arc<Vec<Field>>,
    rows: usize,
    /// These rows' bytes in each tensor. They point into heap memory that `fields` keeps alive and never moves.
    spans: Vec<NonNull<[u8]>>,
}

// SAFETY: `spans` stands for exclusive borrows of bytes, and those may cross threads.
unsafe impl Send for BatchRows {}

impl BatchRows {
    /// Cuts fields of `size` rows into ranges of `rows_each` rows, at least one; the last may be shorter.
    pub(crate) fn split(mut fields: Vec<Field>, size: usize, rows_each: usize) -> Vec<Self> {
        let counts = || (0..size).step_by(rows_each).map(|start| rows_each.min(size - start));
        let mut spans: Vec<Vec<NonNull<[u8]>>> = counts().map(|_| Vec::new()).collect();
        for field in &mut fields {
            let Value::Tensor(tensor) = &mut field.value else { continue };
            let mut rest = tensor.bytes_mut();
            let row_bytes = rest.len() / size.max(1);
            for (rows, spans) in counts().zip(&mut spans) {
                let (span, tail) = rest.split_at_mut(rows * row_bytes);
                spans.push(NonNull::from(span));
                rest = tail;
            }
        }
        let fields = Arc::new(fields);
        counts().zip(spans).map(|(rows, spans)| Self { fields: fields.clone(), rows, spans }).collect()
    }

    /// The bytes of all its rows in each tensor.
    pub(crate) fn all(&mut self) -> impl Iterator<Item = &mut [u8]> {
        // SAFETY: no other range covers these bytes, and `&mut self` keeps this one from lending them twice.
        self.spans.iter_mut().map(|span| unsafe { span.as_mut() })
    }

    /// The bytes of one of its rows in each tensor.
    pub(crate) fn row(&mut self, row: usize) -> impl Iterator<Item = &mut [u8]> {
        let rows = self.rows;
        self.all().map(move |bytes| {
            let row_bytes = bytes.len() / rows;
            &mut bytes[row * row_bytes..][..row_bytes]
        })
    }

    /// Gives the fields to whichever range finishes last.
    pub(crate) fn finish(self) -> Option<Vec<Field>> {
        Arc::into_inner(self.fields)
    }
}
