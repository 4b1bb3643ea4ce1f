//! JavaScript values that the core carries, known by their number in a table that JavaScript keeps.

use std::{any::Any, mem, sync::Arc};

use batchline_core::{Result, tensor::Item};
use spin::mutex::SpinMutex;
use wasm_bindgen::prelude::*;

/// A worker may drop a handle, but only the caller's thread can reach the table.
static DROPPED: SpinMutex<Vec<u32>> = SpinMutex::new(Vec::new());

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

/// A sample that is still a JavaScript value.
#[derive(Clone)]
pub(crate) struct Opaque {
    pub handle: Arc<Handle>,
    pub bytes: usize,
}

impl Opaque {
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
