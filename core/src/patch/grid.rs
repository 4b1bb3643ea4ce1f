//! The patches that cover a subject.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::ops::Range;

use super::{
    VolumeSteps,
    applying::Phase,
    cutter::location,
    spaces::{Space, check_fit, size_of},
    steps::SubjectSteps,
    subject::{Stored, patch_schema, values_schema},
};
use crate::{
    Result,
    dataset::{Context, Dataset, IndexedDataset, plain::plain_fields},
    definition::{Json, Kind, OptionValue, Path, Sides, definition},
    ensure,
    file::FileArgument,
    format::{Io, Reader, Reading, voxels_of},
    random::Key,
    schema::{
        FieldSchema,
        space::{Affine, IDENTITY},
    },
    step::Step,
    tensor::{DType, Element, Field, Sample, Tensor, with_element},
    transform::{RandomAffine, Reorient, Resample},
};

/// What lies beyond a volume's faces, for half the overlap.
#[derive(Clone, Copy, Debug)]
pub enum Padding {
    /// This value.
    Fill(f64),
    /// The nearest voxel.
    Edge,
    /// The mirror image about the outermost voxel.
    Reflect,
}

impl OptionValue for Padding {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::Choice(&["edge", "reflect"])]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let named = |_| json.choose(&["edge", "reflect"], path).map(|at| [Self::Edge, Self::Reflect][at]);
        f64::read(json, path).map(Self::Fill).or_else(named)
    }

    fn write(&self) -> Json {
        match self {
            Self::Fill(value) => value.write(),
            Self::Edge => Json::String("edge".into()),
            Self::Reflect => Json::String("reflect".into()),
        }
    }
}

definition! {
    /// The patches that cover one subject, with their `location`. The subject is read into memory.
    pub struct GridPatches as "gridPatches" (
        /// One side, or those along x, y and z.
        patch_size: Sides<3>,
    ) {
        /// Even, and below the size.
        patch_overlap: Sides<3> = Sides([0; 3]),
        /// What lies beyond each face, for half the overlap. Locations then count from the padded corner.
        padding: Option<Padding> = None,
        /// Steps for the whole volumes of some fields, before the padding. Those that move one field's voxels are done to all.
        transform: VolumeSteps = Vec::new(),
    }
}

impl Reader for GridPatches {
    const FILES: FileArgument = FileArgument::Subject;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(read(io, self))
    }
}

/// Where a grid's patches lie. [`Dataset::about`] gives it.
#[derive(Clone, Debug)]
pub struct Grid {
    /// Without the padding.
    pub(super) size: [usize; 3],
    pub(super) patch: [usize; 3],
    pub(super) half_overlap: [usize; 3],
    pub(super) border: [usize; 3],
    /// Along each axis.
    pub(super) starts: [Vec<usize>; 3],
    pub(super) affine: Affine,
    /// The size and the affine that the subject had before its steps.
    pub(super) original: ([usize; 3], Affine),
}

impl Grid {
    pub(super) fn len(&self) -> usize {
        self.starts.iter().map(Vec::len).fold(1, usize::saturating_mul)
    }

    /// The last axis varies fastest.
    pub(super) fn start(&self, index: usize) -> [usize; 3] {
        let [x, y, z] = &self.starts;
        [x[index / z.len() / y.len()], y[index / z.len() % y.len()], z[index % z.len()]]
    }

    /// Where the patch starts that has this `place` among each axis's starts.
    pub(super) fn start_at(&self, place: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.starts[axis][place[axis]])
    }

    /// The places of the volume that the patch at `start` covers along `axis`.
    pub(super) fn covered(&self, axis: usize, start: usize) -> Range<usize> {
        self.inside(axis, start..start + self.patch[axis])
    }

    /// The places of the volume that a padded `range` covers along `axis`.
    pub(super) fn inside(&self, axis: usize, range: Range<usize>) -> Range<usize> {
        let [start, end] =
            [range.start, range.end].map(|place| place.saturating_sub(self.border[axis]).min(self.size[axis]));
        start..end
    }
}

struct Patches {
    grid: Grid,
    padding: Option<Padding>,
    volumes: Vec<(String, Tensor)>,
    values: Vec<Field>,
}

impl Patches {
    /// Which voxel stands at a padded place along `axis`. `None` is the fill.
    fn voxel(&self, axis: usize, place: usize) -> Option<usize> {
        let (at, last) = (place as isize - self.grid.border[axis] as isize, self.grid.size[axis] as isize - 1);
        let at = match self.padding {
            Some(Padding::Edge) => at.clamp(0, last),
            Some(Padding::Reflect) => last - (at.rem_euclid((2 * last).max(1)) - last).abs(),
            _ => at,
        };
        (0..=last).contains(&at).then_some(at as usize)
    }

    fn cut(&self, volume: &Tensor, start: [usize; 3]) -> Result<Tensor> {
        let Grid { size, patch, border, .. } = self.grid;
        let (dtype, width) = (volume.dtype(), volume.dtype().size());
        let value = if let Some(Padding::Fill(value)) = self.padding { value } else { 0.0 };
        let fill = with_element!(dtype, T => bytemuck::bytes_of(&<T as Element>::from_f64(value)).to_vec());
        let inside = self.grid.inside(2, start[2]..start[2] + patch[2]);
        let before = border[2].saturating_sub(start[2]);
        let mut tensor = Tensor::zeroed(dtype, &[volume.shape()[0], patch[0], patch[1], patch[2]])?;
        for (number, target) in tensor.bytes_mut().chunks_exact_mut(patch[2] * width).enumerate() {
            let (channel, x, y) = (number / patch[1] / patch[0], number / patch[1] % patch[0], number % patch[1]);
            let line = self.voxel(0, start[0] + x).zip(self.voxel(1, start[1] + y));
            let line = line.map(|(x, y)| &volume.bytes()[((channel * size[0] + x) * size[1] + y) * size[2] * width..]);
            let copied = line.map_or(0..0, |line| {
                target[before * width..][..inside.len() * width]
                    .copy_from_slice(&line[inside.start * width..inside.end * width]);
                before..before + inside.len()
            });
            for z in (0..copied.start).chain(copied.end..patch[2]) {
                let voxel =
                    line.zip(self.voxel(2, start[2] + z)).map_or(&*fill, |(line, z)| &line[z * width..][..width]);
                target[z * width..][..width].copy_from_slice(voxel);
            }
        }
        Ok(tensor)
    }
}

impl IndexedDataset for Patches {
    fn len(&self) -> u64 {
        self.grid.len() as u64
    }

    fn get(&self, index: u64, _: &mut Context<'_>) -> Result<Sample> {
        let start = self.grid.start(index as usize);
        let fields = self.volumes.iter().map(|(name, volume)| Ok(Field::new(&**name, self.cut(volume, start)?)));
        let place = location(start, self.grid.patch).map(|tensor| Field::new("location", tensor));
        fields
            .chain([place])
            .chain(Field::copies(&self.values)?.into_iter().map(Ok))
            .collect::<Result<_>>()
            .map(Sample::Fields)
    }
}

async fn read(io: Io, options: GridPatches) -> Result<Dataset> {
    let GridPatches { patch_size: Sides(patch), patch_overlap: Sides(overlap), padding, transform } = options;
    let is_valid =
        (0..3).all(|axis| overlap[axis] < patch[axis] && patch[axis] < 1 << 30 && overlap[axis].is_multiple_of(2));
    ensure!(
        is_valid,
        InvalidOption,
        [patch_overlap, patch_size],
        "{patch_overlap} is {overlap:?}, but must be even and below {patch_size}, {patch:?}"
    );
    let mut steps = SubjectSteps::new(io.files.listing().fields.clone(), &transform)?;
    ensure!(
        steps.flips.is_empty() && !steps.steps.iter().flatten().any(Step::is::<RandomAffine>),
        InvalidOption,
        "a grid takes no random flip and no randomAffine, since its result could not be turned back"
    );
    let half_overlap = overlap.map(|overlap| overlap / 2);
    let border = if padding.is_some() { half_overlap } else { [0; 3] };
    let padded = |size: [usize; 3]| [0, 1, 2].map(|axis| size[axis] + 2 * border[axis]);
    let (mut read, mut space, mut size) = (Vec::new(), Space::default(), [0; 3]);
    for at in 0..steps.names.len() {
        read.push(voxels_of(&io, at).await?);
    }
    // Volumes that have no affine at all are given one that counts voxels, so that a crop can be undone.
    let needs_affine = steps.steps.iter().flatten().any(|step| step.is::<Reorient>() || step.is::<Resample>());
    let stand_in = (!needs_affine && read.iter().all(|(.., affine)| affine.is_none())).then_some(IDENTITY);
    let stored = Vec::from_iter(
        read.iter()
            .map(|(values, view, affine)| Stored::Array((values, view.clone()), affine.or(stand_in).map(Box::new))),
    );
    let outlines = [stored.iter().map(Stored::outline).collect::<Result<Vec<_>>>()?];
    steps.decide_roles(&outlines, None);
    let (anchor, mut made) = (steps.anchor()?, Vec::from_iter(stored.iter().map(|_| None)));
    let first_affine = outlines[0].iter().find_map(|volume| volume.affine).unwrap_or(IDENTITY);
    let original = (
        size_of(&steps.names[anchor], &outlines[0][anchor].shape)?,
        outlines[0][anchor].affine.unwrap_or(first_affine),
    );
    steps.apply((Phase::All, Key::EMPTY), (&stored, 0), &mut Vec::new(), &mut |at, volume, affine| {
        let name = &steps.names[at];
        size = space.admit(name, volume.shape(), affine).map_err(io.files.blame(at))?;
        check_fit(patch, padded(size)).map_err(io.files.blame(at))?;
        if let (Some(Padding::Fill(fill)), dtype) = (padding, volume.dtype()) {
            let fits =
                dtype.is_float() || with_element!(dtype, T => <T as Element>::from_f64(fill).convert::<f64>() == fill);
            ensure!(fits, InvalidOption, "padding is {fill}, which the {dtype} of \"{name}\" cannot hold");
        }
        volume.to_tensor().map(|tensor| made[at] = Some((name.clone(), tensor)))
    })?;
    let volumes: Vec<_> = made.into_iter().flatten().collect();
    let starts = [0, 1, 2].map(|axis| {
        let last = padded(size)[axis] - patch[axis];
        (0..last).step_by(patch[axis] - overlap[axis]).chain([last]).collect()
    });
    let grid = Grid { size, patch, half_overlap, border, starts, affine: space.affine.unwrap_or(IDENTITY), original };
    let fields = volumes.iter().zip(&steps.roles).map(|((name, volume), &role)| {
        let (dtype, [x, y, z]) = (volume.dtype(), patch);
        patch_schema(name, dtype, [volume.shape()[0], x, y, z], role)
    });
    let values = &io.files.listing().values;
    let schema = fields
        .chain([FieldSchema::new("location", DType::Int32, [6])])
        .chain(values_schema(values, &steps.names)?)
        .collect();
    let values = plain_fields(values.first().unwrap_or(&Json::Null))?;
    let patches = Dataset::indexed(Patches { grid: grid.clone(), padding, volumes, values })?.giving(schema);
    Ok(patches.with_about(grid).read_from(io.summary(io.files.len())).calling_user_code(false))
}
