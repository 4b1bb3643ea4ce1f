//! Volumes, the patch queue, and grids.

use batchline_core::{
    definition::{Definition, Path},
    error,
    format::{self, Opening, Volume},
    patch::{Aggregation, GridAggregator, QueuePlan, ResultOptions},
    schema::space::IDENTITY,
    tensor::{Field, Tensor},
};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::{
    arrays::NativeTensor,
    dataset::NativeDataset,
    description::Description,
    failure::Thrown,
    readers::{NativeFiles, NativeOpening},
    values::json_of,
};

/// The fields `voxels` and `affine`.
#[wasm_bindgen]
pub struct NativeVolume([Field; 2]);

impl NativeVolume {
    fn new(Volume { tensor, affine }: Volume) -> batchline_core::Result<Self> {
        Ok(Self([Field::new("voxels", tensor), Field::new("affine", Tensor::from_slice(&affine, &[16])?)]))
    }
}

#[wasm_bindgen]
impl NativeVolume {
    pub fn describe(&self) -> JsValue {
        Description::of_fields(&self.0)
    }
}

#[wasm_bindgen(js_name = writeNifti)]
pub fn write_nifti(volume: &NativeTensor, affine: &[f64]) -> Thrown<Uint8Array> {
    let tensor = &volume.0;
    let affine = affine.try_into().unwrap_or(IDENTITY);
    let file = format::write_nifti(tensor.dtype(), tensor.shape(), tensor.bytes(), &affine)?;
    Ok(Uint8Array::new_from_slice(&file))
}

#[wasm_bindgen]
impl NativeOpening {
    pub fn nifti(files: NativeFiles) -> Self {
        Self(Opening::new(files.0, async |io| Ok(NativeVolume::new(format::nifti(io).await?)?.into())))
    }
}

#[wasm_bindgen]
impl NativeDataset {
    /// A queue's subjects ahead, and its bytes at worst.
    #[wasm_bindgen(js_name = queuePlan)]
    pub fn queue_plan(&self) -> Vec<f64> {
        self.0
            .about()
            .iter()
            .flat_map(|plan: &&QueuePlan| [plan.prefetch_subjects as f64, plan.memory_estimate as f64])
            .collect()
    }
}

#[wasm_bindgen]
pub struct NativeAggregator(GridAggregator);

#[wasm_bindgen]
impl NativeAggregator {
    #[wasm_bindgen(constructor)]
    pub fn new(grid: &NativeDataset, options: &JsValue) -> Thrown<Self> {
        let grid = grid.0.about().ok_or_else(|| error!(InvalidOption, "an aggregator takes what gridPatches gave"))?;
        Ok(Self(GridAggregator::new(grid, Aggregation::read(&json_of(options)?, Path::Root("GridAggregator"))?)))
    }

    pub fn add(&mut self, output: &NativeTensor, locations: &[i32]) -> Thrown {
        Ok(self.0.add(output.0.dtype(), output.0.shape(), output.0.bytes(), locations)?)
    }

    pub fn result(&mut self, options: &JsValue) -> Thrown<NativeVolume> {
        Ok(NativeVolume::new(self.0.result_with(&ResultOptions::read(&json_of(options)?, Path::Owner("result"))?)?)?)
    }
}
