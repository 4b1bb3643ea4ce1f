//! NIfTI-1 and NIfTI-2 in one file, read as nibabel reads them.

use alloc::{boxed::Box, vec::Vec};

use super::{
    Io, Reading,
    dense::{Header, swap_bytes},
    impostors::glimpse,
    inflation::MAX_INFLATED_BYTES,
    opening::at_once,
    stream::Stream,
};
use crate::{
    Result, ensure, error,
    schema::space::{self, Affine, IDENTITY},
    tensor::widened,
    tensor::{Buffer, DType, Element, Shape, Tensor, View, byte_count},
};

/// How a host passes a volume that is in its memory: this, then as `f64` the type's number, the shape and the affine
/// (NaN for none), then the row-major values.
const IN_MEMORY: &[u8] = b"BLVOLUME";
const TYPE_CODES: [(i16, DType); 10] = [
    (2, DType::Uint8),
    (4, DType::Int16),
    (8, DType::Int32),
    (16, DType::Float32),
    (64, DType::Float64),
    (256, DType::Int8),
    (512, DType::Uint16),
    (768, DType::Uint32),
    (1024, DType::Int64),
    (1280, DType::Uint64),
];

/// A row-major tensor of the shape [channels, x, y, z], and where it lies.
#[allow(missing_docs)]
pub struct Volume {
    pub tensor: Tensor,
    pub affine: Affine,
}

/// What a volume's header says.
pub(crate) struct Description {
    stored: Header,
    scaling: Option<[f64; 2]>,
    /// Channels, x, y and z.
    pub shape: Shape,
    pub affine: Option<Affine>,
}

impl Description {
    /// The type once it is scaled.
    pub fn dtype(&self) -> DType {
        match (self.scaling, self.stored.dtype) {
            (None, dtype) => dtype,
            (Some(_), dtype) if dtype.size() <= 2 || dtype == DType::Float32 => DType::Float32,
            _ => DType::Float64,
        }
    }

    /// The most memory that reading it takes.
    pub fn peak_bytes(&self) -> u64 {
        let voxels = self.stored.bytes() / self.stored.dtype.size() as u64;
        self.stored
            .bytes()
            .saturating_add(self.scaling.map_or(0, |_| voxels.saturating_mul(self.dtype().size() as u64)))
    }

    /// The values go into `values` if that has the room.
    async fn read(&self, stream: &mut Stream<'_>, mut values: Buffer) -> Result<Voxels> {
        let (&Header { dtype, column_major, .. }, stated) = (&self.stored, self.stored.bytes());
        let bytes = byte_count(self.dtype(), &self.shape)?;
        if values.capacity() < bytes {
            values = Buffer::default();
        }
        values.resize(0)?;
        stream.append(&mut values, stated).await?;
        ensure!(
            values.len() as u64 == stated,
            Format,
            "the file is cut short: it has {} of its {stated} bytes of voxels",
            values.len()
        );
        while stream.rest_in_file().is_none() && !stream.take(1 << 16).await?.is_empty() {}
        if self.stored.is_swapped() {
            swap_bytes(&mut values, dtype);
        }
        if let Some(scaling) = self.scaling {
            values.resize(bytes)?;
            let scale = if self.dtype() == DType::Float32 { scale::<f32> } else { scale::<f64> };
            scale(&mut values, dtype, scaling);
        }
        if !column_major {
            return Ok((values, View::dense(self.dtype(), self.shape.clone()), self.affine));
        }
        let mut view = View::column_major(self.dtype(), &[1, 2, 3, 0].map(|axis| self.shape[axis]).into());
        view.rotate();
        Ok((values, view, self.affine))
    }
}

/// Values are scaled so many at a time.
const RUN: usize = 4096;

/// It never gives −0.
fn nearest_whole(value: f64) -> f64 {
    libm::floor(value + 0.5)
}

/// Whether the `stored` integers are whole numbers that a writer spread over the range of their type, as nibabel does
/// with labels that it holds as floats. Each then scales to within half a step of a whole number, so that 1 would read
/// as 0.99998. Measurements soon have a value that lies further from one.
fn stands_for_whole_numbers(stored: &[u8], dtype: DType, [slope, intercept]: [f64; 2]) -> bool {
    // With larger steps, most numbers are within half a step of a whole one.
    let mut all_are_near = !dtype.is_float() && slope.abs() <= 0.5;
    let is_near = |stored: &f64| {
        let (product, value) = (stored * slope, stored * slope + intercept);
        // The header keeps the slope and the intercept in 32 bits, and the writer may have computed in those too.
        let rounding = 2.0 * f64::from(f32::EPSILON) * (product.abs() + intercept.abs());
        (value - nearest_whole(value)).abs() <= (slope.abs() / 2.0 + rounding).min(0.26)
    };
    for run in stored.chunks(RUN * dtype.size()) {
        if !all_are_near {
            break;
        }
        widened(run, dtype, |values| all_are_near &= values.iter().all(is_near));
    }
    all_are_near
}

/// Widens the values where they lie, from the last one back. `values` has the length of the result.
fn scale<T: Element>(values: &mut [u8], from: DType, [slope, intercept]: [f64; 2]) {
    let (count, mut run) = (values.len() / size_of::<T>(), Vec::with_capacity(RUN));
    let rounds = stands_for_whole_numbers(&values[..count * from.size()], from, [slope, intercept]);
    for start in (0..count).step_by(RUN).rev() {
        run.clear();
        widened(&values[start * from.size()..count.min(start + RUN) * from.size()], from, |values| {
            let scaled = values.iter().map(|value| value * slope + intercept);
            match rounds {
                true => run.extend(scaled.map(|value| T::from_f64(nearest_whole(value)))),
                false => run.extend(scaled.map(T::from_f64)),
            }
        });
        bytemuck::cast_slice_mut(values)[start..][..run.len()].copy_from_slice(&run);
    }
}

/// A header's numbers. Each method takes a place in version 1 and in version 2, whose numbers are wider.
struct Fields<'a> {
    bytes: &'a [u8],
    is_wide: bool,
    big_endian: bool,
}

impl Fields<'_> {
    fn bits(&self, at: usize, len: usize) -> u64 {
        let (bytes, shift) = (self.bytes[at..at + len].iter(), |bits: u64, &byte: &u8| bits << 8 | u64::from(byte));
        if self.big_endian { bytes.fold(0, shift) } else { bytes.rfold(0, shift) }
    }

    fn float(&self, [narrow, wide]: [usize; 2], item: usize) -> f64 {
        match self.is_wide {
            true => f64::from_bits(self.bits(wide + 8 * item, 8)),
            false => f32::from_bits(self.bits(narrow + 4 * item, 4) as u32).into(),
        }
    }

    /// `len` is its bytes in version 2.
    fn whole(&self, [narrow, wide]: [usize; 2], len: usize, item: usize) -> i64 {
        if self.is_wide {
            self.bits(wide + len * item, len) as i64
        } else {
            (self.bits(narrow + 2 * item, 2) as i16).into()
        }
    }

    /// The sform if it has a code, else the qform if that has, else the voxels' sizes about the centre.
    fn affine(&self, rank: usize, size: &[u64]) -> Result<Affine> {
        let (mut affine, pixdim) = (IDENTITY, |item| self.float([76, 104], item));
        let zooms = [1, 2, 3].map(|item| if pixdim(item) == 0.0 { 1.0 } else { pixdim(item).abs() });
        let has_code = |at| (1..=5).contains(&self.whole(at, 4, 0));
        if has_code([254, 348]) {
            (0..12).for_each(|at| affine[at] = self.float([280, 400], at));
        } else if has_code([252, 344]) {
            let [b, c, d] = [0, 1, 2].map(|item| self.float([256, 352], item));
            let (square, noise) =
                (1.0 - (b * b + c * c + d * d), 3.0 * if self.is_wide { f64::EPSILON } else { f32::EPSILON.into() });
            ensure!(square > -1e-4, Format, "its qform's quaternion, {:?}, is no rotation", [b, c, d]);
            let a = if square < noise { 0.0 } else { libm::sqrt(square) };
            let s = 2.0 / (a * a + b * b + c * c + d * d);
            let rotation = [
                [1.0 - s * (c * c + d * d), s * (b * c - a * d), s * (b * d + a * c)],
                [s * (b * c + a * d), 1.0 - s * (b * b + d * d), s * (c * d - a * b)],
                [s * (b * d - a * c), s * (c * d + a * b), 1.0 - s * (b * b + c * c)],
            ];
            let steps = [zooms[0], zooms[1], if pixdim(0) == -1.0 { -zooms[2] } else { zooms[2] }];
            for (row, turned) in rotation.iter().enumerate() {
                (0..3).for_each(|axis| affine[4 * row + axis] = turned[axis] * steps[axis]);
                affine[4 * row + 3] = self.float([268, 376], row);
            }
        } else {
            for (axis, step) in [-zooms[0], zooms[1], zooms[2]].into_iter().enumerate().take(rank) {
                (affine[5 * axis], affine[4 * axis + 3]) = (step, -step * (size[axis] - 1) as f64 / 2.0);
            }
        }
        Ok(affine)
    }
}

/// Leaves the stream at the first voxel.
async fn describe(stream: &mut Stream<'_>) -> Result<Description> {
    let mut bytes = stream.take(8).await?;
    let (len, big_endian) = match *bytes {
        [0x5c, 1, 0, 0, ..] | [0, 0, 1, 0x5c, ..] => (348, bytes[0] == 0),
        [0x1c, 2, 0, 0, ..] | [0, 0, 2, 0x1c, ..] => (540, bytes[0] == 0),
        _ if *bytes == *IN_MEMORY => (8 + 21 * 8, cfg!(target_endian = "big")),
        _ => return Err(error!(Format, "this is not a NIfTI file: it starts with {}", glimpse(&bytes))),
    };
    stream.append(&mut bytes, len - 8).await?;
    ensure!(bytes.len() as u64 == len, Format, "the file is cut short: it ends within its header");
    let fields = Fields { bytes: &bytes, is_wide: len != 348, big_endian };
    let (stored, scaling, affine) = if bytes.starts_with(IN_MEMORY) {
        let (number, last) = (|item| fields.float([0, 8], item), DType::ALL.len() - 1);
        let (dtype, shape) =
            (DType::ALL[last.min(number(0) as usize)], (1..5).map(|item| number(item) as u64).collect());
        let affine: Affine = core::array::from_fn(|at| number(5 + at));
        (Header { dtype, shape, big_endian, column_major: false }, None, (!affine[0].is_nan()).then_some(affine))
    } else {
        let magic = &bytes[if fields.is_wide { 4 } else { 344 }..][..2];
        ensure!(magic == b"n+", Format, "this is a header whose voxels are in another file: save both as one .nii");
        let code = fields.whole([70, 12], 2, 0);
        let known = TYPE_CODES.iter().find(|(known, _)| i64::from(*known) == code);
        let (_, dtype) = *known
            .ok_or_else(|| error!(Format, "its type has the code {code}: RGB and complex voxels are not read"))?;
        let rank = fields.whole([40, 16], 8, 0);
        let axes: Vec<_> =
            (1..8).map(|axis| if axis <= rank { fields.whole([40, 16], 8, axis as usize) } else { 1 }).collect();
        ensure!(
            (1..8).contains(&rank) && axes.iter().all(|&axis| axis > 0),
            Format,
            "its header states {rank} axes of {axes:?}"
        );
        let channels = axes[3..].iter().fold(1, |product: u64, &axis| product.saturating_mul(axis as u64));
        let shape = Vec::from([channels, axes[0] as u64, axes[1] as u64, axes[2] as u64]);
        let [slope, intercept] = [0, 1].map(|item| fields.float([112, 176], item));
        let is_scaled = slope.is_finite() && slope != 0.0 && [slope, intercept] != [1.0, 0.0];
        ensure!(!is_scaled || intercept.is_finite(), Format, "its scaling has the intercept {intercept}");
        let start = if fields.is_wide { fields.bits(168, 8) } else { fields.float([108, 0], 0) as u64 }.max(len + 4);
        ensure!(start < 1 << 28, Format, "its voxels start at byte {start}, which is over the limit of 256 MiB");
        while stream.position() < start && !stream.take((start - stream.position()).min(1 << 16)).await?.is_empty() {}
        let affine = fields.affine(rank as usize, &shape[1..])?;
        (Header { dtype, shape, big_endian, column_major: true }, is_scaled.then_some([slope, intercept]), Some(affine))
    };
    ensure!(
        stored.bytes() <= MAX_INFLATED_BYTES,
        Format,
        "the header states {stored}, which is over the limit of 64 GiB"
    );
    stream.expect(stored.bytes())?;
    Ok(Description { shape: stored.axes(0)?, stored, scaling, affine })
}

/// Leaves the stream of `file` at the first voxel, and gives the file's size too.
async fn open(io: &Io, file: usize) -> Result<(Description, Stream<'_>, u64)> {
    let size = io.size(file).await?;
    let mut stream = Stream::open(io, file, size).await?;
    let description = describe(&mut stream).await?;
    if stream.rest_in_file().is_some() {
        // Hosts put different headers on a volume that is in memory, and checkpoints must not depend on those.
        io.record_size(file, description.stored.bytes());
    }
    Ok((description, stream, size))
}

/// Reads only the header of `file`, and gives its size too.
pub(crate) async fn describe_file(io: &Io, file: usize) -> Result<(Description, u64)> {
    let (description, _, size) = open(io, file).await.map_err(io.files.blame(file))?;
    Ok((description, size))
}

/// A volume's values in the order of its file, how to look at them, and its affine.
pub(crate) type Voxels = (Buffer, View, Option<Affine>);

/// Reads only the header of a file that is in memory.
pub(crate) fn description_in(file: &[u8]) -> Result<Description> {
    at_once(async { describe(&mut Stream::over(file).await?).await })
}

pub(crate) fn voxels_in(file: &[u8], room: Buffer) -> Result<Voxels> {
    at_once(async {
        let mut stream = Stream::over(file).await?;
        describe(&mut stream).await?.read(&mut stream, room).await
    })
}

pub(crate) async fn voxels_of(io: &Io, file: usize) -> Result<Voxels> {
    let voxels = async {
        let (description, mut stream, _) = open(io, file).await?;
        description.read(&mut stream, Buffer::default()).await
    };
    voxels.await.map_err(io.files.blame(file))
}

/// Reads the one file, plain or gzipped. Scaling is applied, and axes beyond the third become channels.
pub fn nifti(io: Io) -> Reading<Volume> {
    Box::pin(async move {
        let (values, view, affine) = voxels_of(&io, 0).await?;
        let mut tensor = Tensor::zeroed(view.dtype(), view.shape())?;
        view.copy(&values, tensor.bytes_mut());
        Ok(Volume { tensor, affine: affine.unwrap_or(IDENTITY) })
    })
}

/// A NIfTI-1 file of row-major `values` in the shape [channels, x, y, z].
pub fn write_nifti(dtype: DType, shape: &[usize], values: &[u8], affine: &Affine) -> Result<Buffer> {
    const START: usize = 352;
    let &[channels, x, y, z] = shape else {
        return Err(error!(InvalidData, "a volume has the shape [channels, x, y, z], not {shape:?}"));
    };
    ensure!(
        shape.iter().all(|axis| (1..1 << 15).contains(axis)),
        InvalidData,
        "NIfTI-1 takes axes from 1 to 32767, not {shape:?}"
    );
    ensure!(values.len() == byte_count(dtype, shape)?, InvalidData, "the values do not fill the shape {shape:?}");
    ensure!(affine.iter().all(|number| number.is_finite()), InvalidData, "the affine is not finite");
    let known = TYPE_CODES.iter().find(|(_, known)| *known == if dtype == DType::Bool { DType::Uint8 } else { dtype });
    let (code, _) = *known.ok_or_else(|| error!(InvalidData, "NIfTI has no {dtype}: cast it to float32"))?;
    let mut file = Buffer::zeroed(START + values.len())?;
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    let zoom = |axis: usize| space::spacing(affine)[axis] as f32;
    put(0, &348i32.to_ne_bytes());
    put(40, bytemuck::cast_slice(&[3 + usize::from(channels > 1), x, y, z, channels, 1, 1, 1].map(|axis| axis as i16)));
    put(70, bytemuck::cast_slice(&[code, 8 * dtype.size() as i16]));
    // The voxels' sizes, where they start, and a slope of 1.
    put(76, bytemuck::cast_slice(&[1.0, zoom(0), zoom(1), zoom(2), 1.0, 1.0, 1.0, 1.0, START as f32, 1.0]));
    // Millimetres, and an sform that is aligned to another scan.
    put(123, &[2]);
    put(254, &2i16.to_ne_bytes());
    put(280, bytemuck::cast_slice(&affine.map(|number| number as f32)[..12]));
    put(344, b"n+1");
    let mut view = View::dense(dtype, [channels, x, y, z].into());
    view.swap(1, 3);
    view.copy(values, &mut file[START..]);
    Ok(file)
}
