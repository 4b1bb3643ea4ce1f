//! JavaScript values that the core carries, known by their number in a table that JavaScript keeps.

use std::{any::Any, mem, sync::Arc};

use batchline_core::{Result, lock::SpinLock, tensor::Item};
use wasm_bindgen::prelude::*;

/// A worker may drop a handle, but only the caller's thread can reach the table.
static DROPPED: SpinLock<Vec<u32>> = SpinLock::new(Vec::new());

/// An entry of the table.
pub struct Handle(pub u32);

impl Drop for Handle {
    fn drop(&mut self) {
        DROPPED.lock().push(self.0);
    }
}

/// The entries that the core no longer needs.
#[wasm_bindgen(js_name = takeDropped)]
pub fn take_dropped() -> Vec<u32> {
    mem::take(&mut DROPPED.lock())
}

/// A sample or a field that is still a JavaScript value.
#[derive(Clone)]
pub(crate) struct Opaque {
    handle: Arc<Handle>,
    bytes: usize,
}

impl Opaque {
    /// `bytes` is what the value counts for against the memory limit.
    pub fn boxed(handle: u32, bytes: usize) -> Box<dyn Item> {
        Box::new(Self { handle: Arc::new(Handle(handle)), bytes })
    }

    pub fn number(item: &dyn Item) -> Option<u32> {
        (item as &dyn Any).downcast_ref::<Self>().map(|opaque| opaque.handle.0)
    }
}

impl Item for Opaque {
    fn bytes(&self) -> usize {
        self.bytes
    }

    /// JavaScript copies the value itself when it delivers a repeat.
    fn duplicate(&self) -> Result<Box<dyn Item>> {
        Ok(Box::new(self.clone()))
    }
}
