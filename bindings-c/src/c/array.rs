//! Tensors as C sees them.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
};

use batchline_core::{
    Result, error,
    tensor::{Buffer, DType, Field, Tensor, Value, byte_count},
};

use crate::c::{
    boundary::{list, text},
    values::c_string,
};

/// The type of a field's elements, which are in the host's byte order.
pub type bl_dtype = i32;
/// One byte, 0 or 1.
pub const BL_BOOL: bl_dtype = 0;
pub const BL_UINT8: bl_dtype = 1;
pub const BL_UINT16: bl_dtype = 2;
pub const BL_UINT32: bl_dtype = 3;
pub const BL_UINT64: bl_dtype = 4;
pub const BL_INT8: bl_dtype = 5;
pub const BL_INT16: bl_dtype = 6;
pub const BL_INT32: bl_dtype = 7;
pub const BL_INT64: bl_dtype = 8;
pub const BL_FLOAT16: bl_dtype = 9;
pub const BL_FLOAT32: bl_dtype = 10;
pub const BL_FLOAT64: bl_dtype = 11;
/// `const char *`, one for each sample. Only a bl_field has this type.
pub const BL_TEXT: bl_dtype = 12;
/// The upper 16 bits of a BL_FLOAT32.
pub const BL_BFLOAT16: bl_dtype = 13;

/// A named row-major array that you give to the library.
#[repr(C)]
pub struct bl_array {
    pub name: *const c_char,
    pub dtype: bl_dtype,
    /// The number of axes: 0 for a scalar.
    pub ndim: usize,
    pub shape: *const usize,
    pub data: *const c_void,
}

/// A view of a named row-major array that the library holds. You may change its numbers.
#[repr(C)]
pub struct bl_field {
    pub name: *const c_char,
    pub dtype: bl_dtype,
    /// The number of axes. In a batch, the first is the sample.
    pub ndim: usize,
    pub shape: *const usize,
    /// In a batch, numbers are aligned to 256 bytes.
    pub data: *mut c_void,
    /// The size of `data`.
    pub bytes: usize,
}

/// The numbers are the core's, but for that of the one type which came after BL_TEXT.
pub(crate) fn number_of(dtype: DType) -> bl_dtype {
    if dtype == DType::Bfloat16 { BL_BFLOAT16 } else { dtype as bl_dtype }
}

pub(crate) fn dtype_of(number: bl_dtype) -> Result<DType> {
    let dtype = DType::ALL.into_iter().find(|&dtype| number_of(dtype) == number);
    dtype.ok_or_else(|| {
        error!(InvalidOption, "dtype: expected one of BL_BOOL to BL_FLOAT64, or BL_BFLOAT16, got {number}")
    })
}

impl bl_array {
    /// Its name, its type, its shape and its bytes.
    pub(crate) unsafe fn view(&self) -> Result<(&str, DType, &[usize], &[u8])> {
        let (name, dtype) = (text(self.name, "an array's name")?, dtype_of(self.dtype)?);
        let shape = list(self.shape, self.ndim, "an array's shape")?;
        let bytes = list(self.data.cast::<u8>(), byte_count(dtype, shape)?, "an array's data")?;
        Ok((name, dtype, shape, bytes))
    }

    pub(crate) unsafe fn copy(&self) -> Result<(&str, Tensor)> {
        let (name, dtype, shape, bytes) = self.view()?;
        Ok((name, Tensor::new(dtype, shape, Buffer::copied(bytes)?)?))
    }
}

/// What a `bl_field` points to, apart from a tensor's numbers, which stay in their field.
pub(crate) struct FieldView {
    name: CString,
    dtype: bl_dtype,
    shape: Vec<usize>,
    data: *mut c_void,
    bytes: usize,
    _strings: (Vec<CString>, Vec<*const c_char>),
}

impl FieldView {
    pub fn new(field: &mut Field) -> Self {
        let name = c_string(&field.name);
        match &mut field.value {
            Value::Tensor(tensor) => {
                let (dtype, shape, bytes) = (number_of(tensor.dtype()), tensor.shape().to_vec(), tensor.bytes_mut());
                Self {
                    name,
                    dtype,
                    shape,
                    bytes: bytes.len(),
                    data: bytes.as_mut_ptr().cast(),
                    _strings: Default::default(),
                }
            }
            other => {
                // Only JavaScript has values of its own type within a sample.
                let strings = if let Value::Text(strings) = other { &strings[..] } else { &[] };
                let strings: Vec<_> = strings.iter().map(|text| c_string(text)).collect();
                let mut pointers: Vec<_> = strings.iter().map(|text| text.as_ptr()).collect();
                let (shape, bytes, data) = (vec![strings.len()], size_of_val(&*pointers), pointers.as_mut_ptr().cast());
                Self { name, dtype: BL_TEXT, shape, data, bytes, _strings: (strings, pointers) }
            }
        }
    }

    pub fn get(&self) -> bl_field {
        let shape = if self.shape.is_empty() { ptr::null() } else { self.shape.as_ptr() };
        bl_field {
            name: self.name.as_ptr(),
            dtype: self.dtype,
            ndim: self.shape.len(),
            shape,
            data: self.data,
            bytes: self.bytes,
        }
    }
}

/// Where the field called `name` is.
pub(crate) unsafe fn find_field(fields: &[Field], name: *const c_char) -> Result<usize> {
    let name = text(name, "the field's name")?;
    fields.iter().position(|field| *field.name == *name).ok_or_else(|| {
        let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
        error!(InvalidOption, "there is no field \"{name}\" among {names:?}")
    })
}
