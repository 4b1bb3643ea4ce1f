//! Volumes, the patch queue, and grids.

use batchline_core::{
    error,
    format::{self, Opening, Volume},
    patch::{self, GridAggregator, GridOptions, OverlapMode, Padding, PatchOptions, PatchSampler, QueuePlan},
    tensor::{Field, Tensor},
    transform::Step,
};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::{
    arrays::NativeTensor,
    dataset::NativeDataset,
    failure::Thrown,
    readers::{NativeFiles, NativeOpening},
    steps::NativeStep,
    values::{describe_fields, entry, sides},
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
        describe_fields(&self.0)
    }
}

#[wasm_bindgen(js_name = writeNifti)]
pub fn write_nifti(volume: &NativeTensor, affine: &[f64]) -> Thrown<Uint8Array> {
    let tensor = &volume.0;
    let affine = affine.try_into().unwrap_or(format::IDENTITY);
    let file = format::write_nifti(tensor.dtype(), tensor.shape(), tensor.bytes(), &affine)?;
    Ok(Uint8Array::new_from_slice(&file))
}

/// `owners` has each step's field.
fn transforms(owners: Vec<String>, steps: Vec<NativeStep>) -> Vec<(String, Vec<Step>)> {
    let mut transforms = Vec::<(String, Vec<Step>)>::new();
    for (name, NativeStep(step)) in owners.into_iter().zip(steps) {
        match transforms.last_mut().filter(|(last, _)| *last == name) {
            Some((_, steps)) => steps.push(step),
            None => transforms.push((name, vec![step])),
        }
    }
    transforms
}

fn numbers(options: &JsValue, name: &str) -> Vec<f64> {
    entry(options, name).map_or(Vec::new(), |list| js_sys::Float64Array::new(&list).to_vec())
}

#[wasm_bindgen]
impl NativeOpening {
    pub fn nifti(files: NativeFiles) -> Self {
        Self(Opening::new(files.0, async |io| Ok(NativeVolume::new(format::nifti(io).await?)?.into())))
    }

    /// `given` is as `PatchQueue.create` has checked it. A count of -1 is unset.
    pub fn queue(
        files: NativeFiles,
        names: Vec<String>,
        given: &JsValue,
        owners: Vec<String>,
        steps: Vec<NativeStep>,
    ) -> Self {
        let number = |name: &str| entry(given, name).and_then(|value| value.as_f64()).unwrap_or(1.0);
        let (flag, text) = (
            |name: &str| entry(given, name).is_none_or(|flag| flag.is_truthy()),
            |name| entry(given, name)?.as_string(),
        );
        let shares =
            numbers(given, "probabilities").as_chunks().0.iter().map(|&[label, share]| (label, share)).collect();
        let by_label = text("label").map(|name| PatchSampler::Label(name, shares));
        let options = PatchOptions {
            patch_size: sides(&numbers(given, "patchSize")),
            max_length: number("maxLength") as u64,
            samples_per_volume: number("samplesPerVolume") as u64,
            counts: numbers(given, "counts").into_iter().map(|count| (count >= 0.0).then_some(count as u64)).collect(),
            shuffle_subjects: flag("shuffleSubjects"),
            shuffle_patches: flag("shufflePatches"),
            transforms: transforms(owners, steps),
            sampler: by_label.or(text("weights").map(PatchSampler::Weighted)).unwrap_or_default(),
            prefetch_filling_subject_factor: number("prefetchFillingSubjectFactor"),
        };
        // Of subjects that the user's function makes, only the first exists yet.
        let on_demand = flag("onDemand");
        let checked = if on_demand { 1 } else { options.counts.len() };
        Self::of_dataset(files, |io| {
            Box::pin(async move { Ok(patch::queue(io, names, checked, options).await?.calling_user_code(on_demand)) })
        })
    }

    pub fn grid(
        files: NativeFiles,
        names: Vec<String>,
        given: &JsValue,
        owners: Vec<String>,
        steps: Vec<NativeStep>,
    ) -> Self {
        let named = |name: &JsValue| if *name == "edge" { Padding::Edge } else { Padding::Reflect };
        let options = GridOptions {
            patch_size: sides(&numbers(given, "patchSize")),
            patch_overlap: sides(&numbers(given, "patchOverlap")),
            padding: entry(given, "padding")
                .map(|padding| padding.as_f64().map_or_else(|| named(&padding), Padding::Fill)),
            transforms: transforms(owners, steps),
        };
        Self::of_dataset(files, |io| patch::grid(io, names, options))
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
    pub fn new(grid: &NativeDataset, mode: usize, argmax: bool) -> Thrown<Self> {
        let grid = grid.0.about().ok_or_else(|| error!(InvalidOption, "an aggregator takes what gridPatches gave"))?;
        Ok(Self(GridAggregator::new(grid, [OverlapMode::Crop, OverlapMode::Average, OverlapMode::Hann][mode], argmax)))
    }

    pub fn add(&mut self, output: &NativeTensor, locations: &[i32]) -> Thrown {
        Ok(self.0.add(output.0.dtype(), output.0.shape(), output.0.bytes(), locations)?)
    }

    pub fn result(&mut self) -> Thrown<NativeVolume> {
        Ok(NativeVolume::new(self.0.result()?)?)
    }
}
