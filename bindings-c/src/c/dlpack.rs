//! Fields as DLPack tensors. The structs are those of dlpack.h, version 1.

use std::{
    ffi::{c_char, c_void},
    ptr,
    sync::Arc,
};

use batchline_core::{error, tensor::DType};

use crate::c::{
    batch::bl_batch,
    boundary::{free, produce, required},
    status::bl_status,
};

const VERSION: [u32; 2] = [1, 0];
/// `kDLCPU`, device 0.
const CPU: [i32; 2] = [1, 0];

/// A strided array on some device.
#[repr(C)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: [i32; 2],
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *mut i64,
    /// In elements.
    pub strides: *mut i64,
    pub byte_offset: u64,
}

/// A tensor, and the way to give it back.
#[repr(C)]
pub struct DLManagedTensorVersioned {
    pub version: [u32; 2],
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut DLManagedTensorVersioned)>,
    pub flags: u64,
    pub dl_tensor: DLTensor,
}

/// The tensor comes first, so that a pointer to it is a pointer to the whole.
#[repr(C)]
struct Export {
    managed: DLManagedTensorVersioned,
    keep: (Vec<i64>, Vec<i64>, Arc<bl_batch>),
}

unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
    free(tensor.cast::<Export>());
}

/// `DLDataTypeCode`.
fn code(dtype: DType) -> u8 {
    match dtype {
        DType::Int8 | DType::Int16 | DType::Int32 | DType::Int64 => 0,
        DType::Uint8 | DType::Uint16 | DType::Uint32 | DType::Uint64 => 1,
        DType::Float16 | DType::Float32 | DType::Float64 => 2,
        DType::Bfloat16 => 4,
        DType::Bool => 6,
    }
}

/// The field called `name` as a DLPack tensor, with no copy. It keeps the batch's memory until its deleter is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_dlpack(
    batch: *const bl_batch,
    name: *const c_char,
    out: *mut *mut DLManagedTensorVersioned,
) -> bl_status {
    produce(out, || {
        let (at, view) = required(batch, "batch")?.field(name)?;
        Arc::increment_strong_count(batch);
        let batch = Arc::from_raw(batch);
        let field = &batch.batch.fields()[at];
        let tensor = field
            .tensor()
            .ok_or_else(|| error!(InvalidOption, "\"{}\" holds text, which DLPack cannot", field.name))?;
        let mut shape: Vec<i64> = tensor.shape().iter().map(|&axis| axis as i64).collect();
        let mut strides: Vec<i64> = (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
        let dl_tensor = DLTensor {
            data: if view.bytes == 0 { ptr::null_mut() } else { view.data },
            device: CPU,
            ndim: shape.len() as i32,
            code: code(tensor.dtype()),
            bits: 8 * tensor.dtype().size() as u8,
            lanes: 1,
            shape: shape.as_mut_ptr(),
            strides: strides.as_mut_ptr(),
            byte_offset: 0,
        };
        let managed = DLManagedTensorVersioned {
            version: VERSION,
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor,
        };
        Ok(Box::into_raw(Box::new(Export { managed, keep: (shape, strides, batch) })).cast())
    })
}
