//! Volumes, NIfTI files, and putting a grid's patches together.

use std::{ffi::c_void, io::Write, ptr, sync::Mutex};

use batchline_core::{
    error,
    format::{self, Volume},
    patch::{Aggregation, GridAggregator, OverlapMode, Reduction, ResultOptions, ResultSpace},
    tensor::{Tensor, byte_count},
};
use flate2::{Compression, write::GzEncoder};

use crate::{
    c::{
        array::{bl_array, bl_dtype, dtype_of, number_of},
        boundary::{construct, free, guard, list, produce, required},
        dataset::{bl_dataset, dataset_of},
        files::{adopt, bl_file, bl_read_options, open},
        loader::bl_bytes,
        status::bl_status,
        values::choice,
    },
    host::lock,
};

/// A row-major array of the shape [channels, x, y, z], and where it lies.
#[repr(C)]
pub struct bl_volume {
    pub dtype: bl_dtype,
    pub shape: [usize; 4],
    pub data: *mut c_void,
    /// From voxel places to millimetres, row by row.
    pub affine: [f64; 16],
    /// The library's, for bl_volume_free(). It is NULL in a volume of your own.
    pub owner: *mut c_void,
}

impl From<Volume> for bl_volume {
    fn from(Volume { mut tensor, affine }: Volume) -> Self {
        let (dtype, shape) = (number_of(tensor.dtype()), std::array::from_fn(|axis| tensor.shape()[axis]));
        Self {
            dtype,
            shape,
            data: tensor.bytes_mut().as_mut_ptr().cast(),
            affine,
            owner: Box::into_raw(Box::new(tensor)).cast(),
        }
    }
}

/// NIfTI-1 or NIfTI-2, plain or gzipped. Scaling is applied, and axes beyond the third become channels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_read_nifti(
    file: *const bl_file,
    options: *const bl_read_options,
    out: *mut bl_volume,
) -> bl_status {
    let adopted = adopt(file, 1);
    produce(out, || open(adopted?, options, format::nifti).map(Into::into))
}

/// The bytes of a NIfTI-1 file. As a bl_file's `data`, they are also how a volume in memory becomes a subject.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_write_nifti(volume: *const bl_volume, gzip: bool, out: *mut bl_bytes) -> bl_status {
    produce(out, || {
        let bl_volume { dtype, shape, data, affine, .. } = required(volume, "volume")?;
        let dtype = dtype_of(*dtype)?;
        let file = format::write_nifti(
            dtype,
            shape,
            list(data.cast::<u8>(), byte_count(dtype, shape)?, "the volume's data")?,
            affine,
        )?;
        if !gzip {
            return Ok(file.to_vec().into());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder
            .write_all(&file)
            .and_then(|()| encoder.finish())
            .map(Into::into)
            .map_err(|cause| error!(Memory, "{cause}"))
    })
}

/// Frees the data of a volume that the library made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_volume_free(volume: *mut bl_volume) {
    if let Some(volume) = volume.as_mut().filter(|volume| !volume.owner.is_null()) {
        free(volume.owner.cast::<Tensor>());
        (volume.owner, volume.data) = (ptr::null_mut(), ptr::null_mut());
    }
}

/// What becomes of voxels that several patches cover.
pub type bl_overlap_mode = i32;
/// Each inner face loses half the overlap. The type is kept.
pub const BL_OVERLAP_CROP: bl_overlap_mode = 0;
/// Their mean, as BL_FLOAT32.
pub const BL_OVERLAP_AVERAGE: bl_overlap_mode = 1;
/// Their mean under a Hann window, as BL_FLOAT32.
pub const BL_OVERLAP_HANN: bl_overlap_mode = 2;

/// Puts a model's outputs for a grid's patches together. It takes them in any order.
pub struct bl_aggregator(Mutex<GridAggregator>);

/// `grid` comes from bl_dataset_from_grid(). With `argmax`, the result is each voxel's highest channel, as BL_INT32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_aggregator_new(
    grid: *const bl_dataset,
    mode: bl_overlap_mode,
    argmax: bool,
    out: *mut *mut bl_aggregator,
) -> bl_status {
    construct(out, || {
        let grid = dataset_of(grid)?.about().ok_or_else(|| error!(InvalidOption, "the dataset is no grid"))?;
        let overlap_mode = choice("mode", mode, &[OverlapMode::Average, OverlapMode::Hann])?.unwrap_or_default();
        Ok(bl_aggregator(Mutex::new(GridAggregator::new(
            grid,
            Aggregation { overlap_mode, reduce: argmax.then_some(Reduction::Argmax) },
        ))))
    })
}

/// `output` has the shape [patches, channels, x, y, z], and needs no name. `locations` is its batch's field `location`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_aggregator_add(
    aggregator: *mut bl_aggregator,
    output: *const bl_array,
    locations: *const i32,
) -> bl_status {
    guard(|| {
        let output = required(output, "output")?;
        let (dtype, shape) = (dtype_of(output.dtype)?, list(output.shape, output.ndim, "the output's shape")?);
        let values = list(output.data.cast::<u8>(), byte_count(dtype, shape)?, "the output's data")?;
        let locations = list(locations, shape.first().unwrap_or(&0).saturating_mul(6), "locations")?;
        lock(&required(aggregator, "aggregator")?.0).add(dtype, shape, values, locations)
    })
}

/// The volume without its padding, with its affine. The aggregator is then empty, and may be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_aggregator_result(aggregator: *mut bl_aggregator, out: *mut bl_volume) -> bl_status {
    result(aggregator, ResultSpace::Transformed, out)
}

/// The same on the grid that the subject had before its steps. What was cropped away is 0. Whole numbers go by nearest
/// neighbour, and others are blended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_aggregator_original_result(
    aggregator: *mut bl_aggregator,
    out: *mut bl_volume,
) -> bl_status {
    result(aggregator, ResultSpace::Original, out)
}

unsafe fn result(aggregator: *mut bl_aggregator, space: ResultSpace, out: *mut bl_volume) -> bl_status {
    produce(out, || lock(&required(aggregator, "aggregator")?.0).result_with(&ResultOptions { space }).map(Into::into))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_aggregator_free(aggregator: *mut bl_aggregator) {
    free(aggregator);
}
