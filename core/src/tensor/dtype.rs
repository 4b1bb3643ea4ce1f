//! The element types of a tensor.

use core::fmt;

use half::{bf16, f16};

/// The type of a tensor's elements. Elements are stored in the host's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Float16,
    Float32,
    Float64,
    Bfloat16,
}

/// Evaluates `$body` with `$T` naming the [`Element`] of a [`DType`].
#[rustfmt::skip]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {{
        use $crate::tensor::DType;
        match $dtype {
            DType::Bool => { type $T = $crate::tensor::Bool; $body }
            DType::Uint8 => { type $T = u8; $body }
            DType::Uint16 => { type $T = u16; $body }
            DType::Uint32 => { type $T = u32; $body }
            DType::Uint64 => { type $T = u64; $body }
            DType::Int8 => { type $T = i8; $body }
            DType::Int16 => { type $T = i16; $body }
            DType::Int32 => { type $T = i32; $body }
            DType::Int64 => { type $T = i64; $body }
            DType::Float16 => { type $T = half::f16; $body }
            DType::Float32 => { type $T = f32; $body }
            DType::Float64 => { type $T = f64; $body }
            DType::Bfloat16 => { type $T = half::bf16; $body }
        }
    }};
}
pub(crate) use with_element;

impl DType {
    /// Every type, in the order of the numbers that the bindings give them.
    pub const ALL: [Self; 13] = [
        Self::Bool,
        Self::Uint8,
        Self::Uint16,
        Self::Uint32,
        Self::Uint64,
        Self::Int8,
        Self::Int16,
        Self::Int32,
        Self::Int64,
        Self::Float16,
        Self::Float32,
        Self::Float64,
        Self::Bfloat16,
    ];

    /// The bytes of one element.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// Whether elements may be fractions or NaN.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64 | Self::Bfloat16)
    }

    /// Whether an array of this type is taken for labels where nothing else tells: `bool`, and integers of 32 bits or more.
    pub fn suggests_labels(self) -> bool {
        self == Self::Bool || (!self.is_float() && self.size() >= 4)
    }

    /// NumPy's name for the type.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The name of each type in [`ALL`](Self::ALL).
    pub const NAMES: [&'static str; 13] = [
        "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32",
        "float64", "bfloat16",
    ];
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Rust type that stores one [`DType`].
///
/// Conversion rounds to the nearest float. Into an integer it drops the fraction and stops at the type's limits,
/// and NaN gives 0.
pub trait Element: bytemuck::Pod + Send + Sync {
    /// The type that this stores.
    const DTYPE: DType;
    /// Converts from any signed integer.
    fn from_i64(value: i64) -> Self;
    /// Converts from any unsigned integer.
    fn from_u64(value: u64) -> Self;
    /// Converts from any float.
    fn from_f64(value: f64) -> Self;
    /// The same as [`from_f64`](Self::from_f64), where that can be done with less work.
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self::from_f64(value.into())
    }
    /// Converts to another element type, rounding at most once.
    fn convert<T: Element>(self) -> T;
}

macro_rules! integers {
    ($from:ident: $($T:ty = $dtype:ident),+) => {$(
        impl Element for $T {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                Self::try_from(value).unwrap_or(if value < 0 { Self::MIN } else { Self::MAX })
            }
            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                Self::try_from(value).unwrap_or(Self::MAX)
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn convert<T: Element>(self) -> T {
                T::$from(self.into())
            }
        }
    )+};
}
integers!(from_u64: u8 = Uint8, u16 = Uint16, u32 = Uint32, u64 = Uint64);
integers!(from_i64: i8 = Int8, i16 = Int16, i32 = Int32, i64 = Int64);

macro_rules! floats {
    ($($T:ty = $dtype:ident by $from:ident),+) => {$(
        impl Element for $T {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                // Hosts differ in which bits of a NaN they carry through a conversion.
                if value.is_nan() { Self::NAN } else { value as Self }
            }
            #[inline(always)]
            fn convert<T: Element>(self) -> T {
                T::$from(self)
            }
        }
    )+};
}
floats!(f32 = Float32 by from_f32, f64 = Float64 by from_f64);

// The `_const` conversions are the portable ones: the others use hardware that rounds twice.
macro_rules! short_floats {
    ($($T:ty = $dtype:ident),+) => {$(
        impl Element for $T {
            const DTYPE: DType = DType::$dtype;
            fn from_i64(value: i64) -> Self {
                Element::from_f64(value as f64)
            }
            fn from_u64(value: u64) -> Self {
                Element::from_f64(value as f64)
            }
            fn from_f64(value: f64) -> Self {
                // The crate ignores the lower 32 bits, and would take a value just above a tie for that tie.
                let marked = value.to_bits() | u64::from(value.to_bits() as u32 != 0) << 32;
                if value.is_nan() { Self::NAN } else { Self::from_f64_const(f64::from_bits(marked)) }
            }
            #[inline]
            fn from_f32(value: f32) -> Self {
                if value.is_nan() { Self::NAN } else { Self::from_f32_const(value) }
            }
            fn convert<T: Element>(self) -> T {
                T::from_f32(self.to_f32_const())
            }
        }
    )+};
}
short_floats!(f16 = Float16, bf16 = Bfloat16);

/// A truth value in one byte. Any byte but 0 is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Bool(pub u8);

// SAFETY: it is a transparent wrapper of `u8`, and every byte is valid.
unsafe impl bytemuck::Zeroable for Bool {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Bool {}

impl Element for Bool {
    const DTYPE: DType = DType::Bool;
    fn from_i64(value: i64) -> Self {
        Self((value != 0).into())
    }
    fn from_u64(value: u64) -> Self {
        Self((value != 0).into())
    }
    fn from_f64(value: f64) -> Self {
        Self((value != 0.0).into())
    }
    fn convert<T: Element>(self) -> T {
        T::from_u64((self.0 != 0).into())
    }
}

/// Values are widened this many at a time.
#[cfg(feature = "transform")]
pub(crate) const WIDENED_RUN: usize = 512;

/// Calls `each` with runs of the values in `bytes`, as `f64`.
#[cfg(feature = "transform")]
pub(crate) fn widened(bytes: &[u8], dtype: DType, mut each: impl FnMut(&[f64])) {
    fn widen<T: Element>(bytes: &[u8], target: &mut [f64]) {
        let values = bytemuck::cast_slice::<_, T>(bytes);
        crate::simd::widest(
            #[inline(always)]
            || target.iter_mut().zip(values).for_each(|(target, value)| *target = value.convert()),
        );
    }
    let mut run = [0.0; WIDENED_RUN];
    for bytes in bytes.chunks(WIDENED_RUN * dtype.size()) {
        with_element!(dtype, T => widen::<T>(bytes, &mut run));
        each(&run[..bytes.len() / dtype.size()]);
    }
}
