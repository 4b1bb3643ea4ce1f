//! Datasets of patches.

use std::ffi::c_char;

use batchline_core::{
    Result,
    definition::Sides,
    ensure,
    file::Listing,
    patch::{CacheLimit, GridPatches, Padding, PatchQueue, PatchSampler, QueuePlan, VolumeSteps},
};

use crate::c::{
    boundary::{list, text},
    dataset::{bl_dataset, dataset_of, make},
    files::{adopt, bl_file, bl_read_options, fields_of, open_dataset},
    sized::{Growing, sized},
    status::bl_status,
    steps::{bl_steps, steps_of},
    values::{choice, number},
};

/// Steps for the whole volumes of one field. Those that move one field's voxels are done to all.
#[repr(C)]
pub struct bl_volume_steps {
    pub field: *const c_char,
    pub steps: *const bl_steps,
}

/// A label's value, and its share of the patches.
#[repr(C)]
pub struct bl_label_share {
    pub label: f64,
    pub probability: f64,
}

/// With neither `label` nor `weights`, patches are drawn uniformly.
#[repr(C)]
pub struct bl_patch_options {
    pub struct_size: usize,
    /// Along x, y and z.
    pub patch_size: [usize; 3],
    /// The patches in one filling of the queue, which are mixed with each other.
    pub max_length: u64,
    pub samples_per_volume: u64,
    /// Optional. Each subject's own count, or BL_UNSET.
    pub num_samples: *const i64,
    pub transforms: *const bl_volume_steps,
    pub transform_count: usize,
    /// The field whose labels draw the centres. With no probabilities, all labelled voxels are alike.
    pub label: *const c_char,
    pub probabilities: *const bl_label_share,
    pub probability_count: usize,
    /// The field whose values weight the centres.
    pub weights: *const c_char,
    /// How many fillings are loaded ahead, whatever the workers.
    pub prefetch_filling_subject_factor: f64,
    pub shuffle_subjects: bool,
    pub shuffle_patches: bool,
    /// Takes subjects that come out of their steps with clearly different spacings or orientations.
    pub allow_mixed_spaces: bool,
    /// Keeps subjects as they are before their first random step, up to so many bytes. With 0 there is no cache.
    pub cache_bytes: u64,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_patch_options {
    const FIRST_END: usize = std::mem::offset_of!(Self, allow_mixed_spaces);
}

/// What lies beyond a volume's faces, for half the overlap.
pub type bl_padding = i32;
pub const BL_PADDING_NONE: bl_padding = 0;
pub const BL_PADDING_FILL: bl_padding = 1;
pub const BL_PADDING_EDGE: bl_padding = 2;
pub const BL_PADDING_REFLECT: bl_padding = 3;

#[repr(C)]
pub struct bl_grid_options {
    pub struct_size: usize,
    pub patch_size: [usize; 3],
    /// Even, and below the size.
    pub patch_overlap: [usize; 3],
    /// With padding, locations count from the padded corner.
    pub padding: bl_padding,
    pub fill: f64,
    pub transforms: *const bl_volume_steps,
    pub transform_count: usize,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_grid_options {}

unsafe fn transforms_of(transforms: *const bl_volume_steps, count: usize) -> Result<VolumeSteps> {
    let read =
        |each: &bl_volume_steps| Ok((text(each.field, "a transform's field")?.into(), steps_of(each.steps)?.into()));
    list(transforms, count, "transforms")?.iter().map(read).collect()
}

impl bl_patch_options {
    /// Each subject's own count of patches, if it has one.
    unsafe fn counts(&self, subjects: usize) -> Result<Vec<Option<u64>>> {
        let count =
            |at| if self.num_samples.is_null() { Ok(None) } else { number("num_samples", *self.num_samples.add(at)) };
        (0..subjects).map(count).collect()
    }

    unsafe fn read(&self) -> Result<PatchQueue> {
        let shares = list(self.probabilities, self.probability_count, "probabilities")?;
        let is_valid = if self.label.is_null() { shares.is_empty() } else { self.weights.is_null() };
        ensure!(is_valid, InvalidOption, "give label, with or without probabilities, or else weights");
        let sampler = match (self.label.is_null(), self.weights.is_null()) {
            (false, _) => PatchSampler::Label(
                text(self.label, "label")?.into(),
                shares.iter().map(|share| (share.label, share.probability)).collect(),
            ),
            (_, false) => PatchSampler::Weighted(text(self.weights, "weights")?.into()),
            _ => PatchSampler::Uniform,
        };
        Ok(PatchQueue {
            patch_size: Sides(self.patch_size),
            max_length: self.max_length,
            samples_per_volume: self.samples_per_volume,
            shuffle_subjects: self.shuffle_subjects,
            shuffle_patches: self.shuffle_patches,
            transform: transforms_of(self.transforms, self.transform_count)?,
            sampler,
            prefetch_filling_subject_factor: self.prefetch_filling_subject_factor,
            cache: CacheLimit(Some(self.cache_bytes).filter(|&bytes| bytes > 0)),
            allow_mixed_spaces: self.allow_mixed_spaces,
        })
    }
}

/// A patch queue. `files` has `field_count` NIfTI files for each subject in turn, with the same fields in the same order.
/// Batches gain the BL_INT32 fields `location` (three starts, three exclusive ends) and `subject`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_patches(
    files: *const bl_file,
    subject_count: usize,
    field_count: usize,
    patches: *const bl_patch_options,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let count = subject_count.saturating_mul(field_count);
    let adopted = adopt(files, count);
    make(out, || {
        let (mut names, patches) = (fields_of(files, count)?, sized(patches, "patches")?);
        let other = (0..count).find(|&at| names[at] != names[at % field_count]).map(|at| at / field_count);
        ensure!(other.is_none(), InvalidData, "subject {} has other fields than the first", other.unwrap_or(0));
        names.truncate(field_count);
        let listing = Listing { fields: names, counts: patches.counts(subject_count)?, ..Listing::default() };
        open_dataset(adopted?.with_listing(listing), options, patches.read()?)
    })
}

/// The same for subjects that are the samples of an indexed dataset, such as your callback's. Each of their fields has the
/// shape [channels, x, y, z]. The first is made at once, to learn its sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_patches(
    subjects: *const bl_dataset,
    patches: *const bl_patch_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let subjects = dataset_of(subjects)?;
        let count = subjects.len().filter(|&len| len <= 1 << 24).unwrap_or(0);
        let patches = sized(patches, "patches")?;
        patches.read()?.over(subjects, &patches.counts(count as usize)?)
    })
}

unsafe fn plan_of(queue: *const bl_dataset) -> Option<QueuePlan> {
    queue.as_ref()?.0.about().copied()
}

/// The subjects that a patch queue loads ahead, and the most that it loads at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_prefetch_subjects(queue: *const bl_dataset) -> u64 {
    plan_of(queue).map_or(0, |plan| plan.prefetch_subjects)
}

/// The most bytes that a patch queue's patches and volumes in flight take, whatever the workers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_memory_estimate(queue: *const bl_dataset) -> u64 {
    plan_of(queue).map_or(0, |plan| plan.memory_estimate)
}

/// The patches that cover one subject, with their `location`. Its `count` NIfTI files are read into memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_grid(
    files: *const bl_file,
    count: usize,
    grid: *const bl_grid_options,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt(files, count);
    make(out, || {
        let (names, grid) = (fields_of(files, count)?, sized(grid, "grid")?);
        let grid = GridPatches {
            patch_size: Sides(grid.patch_size),
            patch_overlap: Sides(grid.patch_overlap),
            padding: choice("padding", grid.padding, &[Padding::Fill(grid.fill), Padding::Edge, Padding::Reflect])?,
            transform: transforms_of(grid.transforms, grid.transform_count)?,
        };
        open_dataset(adopted?.with_fields(names), options, grid)
    })
}
