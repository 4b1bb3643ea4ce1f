//! CutMix (Yun and others, 2019).

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    frame::Frame,
    geometry::are_coordinates,
    mixing::{Mixing, blend_rows, is_label},
    one_hot::ClassCount,
};
use crate::{
    Result,
    definition::definition,
    ensure,
    random::Key,
    step::{BatchField, BatchKernel, Binding, ResultType, StepDefinition},
    tensor::Tensor,
};

definition! {
    /// For `transformBatch`: gives each picture a rectangle of the one before it, the same for the whole batch. Labels are
    /// blended as by `mixUp`, by the shares of the area.
    pub struct CutMix as "cutMix" () {
        /// The number of classes, or their names. Unset, those of the dataset.
        classes: Option<ClassCount> = None,
        /// Both parameters of the beta distribution that the share is drawn from.
        alpha: f64 = 1.0,
        /// The chance that a batch is mixed. Its labels become vectors either way.
        p: f64 = 1.0,
    }
}

impl CutMix {
    fn mixing(&self) -> Mixing {
        Mixing { step: "cutMix", classes: self.classes, alpha: self.alpha, chance: self.p }
    }
}

impl StepDefinition for CutMix {
    const IS_RANDOM: bool = true;
    const RESULT_TYPE: ResultType = ResultType::SameOrFloat32;

    fn check(&self) -> Result<()> {
        self.mixing().check()
    }

    fn bind(&self, _: &mut Binding<'_>) -> Result<()> {
        Err(self.mixing().refusal_of_samples())
    }

    fn batch_kernel(&self) -> Option<&dyn BatchKernel> {
        Some(self)
    }
}

impl BatchKernel for CutMix {
    fn apply(&self, fields: &mut [BatchField<'_>], classes: usize, key: Key) -> Result<()> {
        self.mixing().soften_labels(fields, classes)?;
        let ((share, mut random), mut drawn) = (self.mixing().draw(key), None);
        ensure!(
            !fields.iter().all(|field| is_label(&field.schema)),
            InvalidOption,
            "cutMix needs a picture among its fields"
        );
        for BatchField { schema, tensor } in fields.iter_mut().filter(|field| !is_label(&field.schema)) {
            let name = &schema.name;
            ensure!(!are_coordinates(schema.role()), InvalidOption, "cutMix cannot move the coordinates in \"{name}\"");
            let frame = Frame::of(schema, "cutMix")?;
            let Some(tensor) = tensor else { continue };
            let own = frame.size(&schema.shape);
            let (size, part) = drawn.get_or_insert_with(|| {
                let around_centre = |len: usize| {
                    let (centre, reach) =
                        (random.below(len as u64) as usize, (0.5 * libm::sqrt(1.0 - share) * len as f64) as usize);
                    centre.saturating_sub(reach)..len.min(centre + reach)
                };
                (own, own.map(around_centre))
            });
            ensure!(
                own == *size,
                InvalidData,
                "cutMix needs pictures of one size, but \"{name}\" is {own:?} beside {size:?}"
            );
            pass_on(tensor, if frame.rows == 0 { 1 } else { schema.shape[0] }, own, part);
        }
        let Some(([height, width], [rows, columns])) = drawn else { return Ok(()) };
        let share = 1.0 - (rows.len() * columns.len()) as f64 / (height * width).max(1) as f64;
        let labels = fields.iter_mut().filter(|field| is_label(&field.schema));
        labels.filter_map(|field| field.tensor.as_mut()).for_each(|tensor| blend_rows(tensor, share));
        Ok(())
    }
}

/// Gives each row of `batch` the `part` of the row before it. A row is so many `planes` of pixels.
fn pass_on(batch: &mut Tensor, planes: usize, [height, width]: [usize; 2], [rows, columns]: &[Range<usize>; 2]) {
    let (count, bytes, mut before) = (batch.shape()[0], batch.bytes_mut(), Vec::new());
    let Some(pixel) = bytes.len().checked_div(count * planes * height * width) else { return };
    let len = bytes.len() / count;
    for line in (0..planes).flat_map(|plane| rows.clone().map(move |row| plane * height + row)) {
        let run = (line * width + columns.start) * pixel..(line * width + columns.end) * pixel;
        before.clear();
        before.extend_from_slice(&bytes[(count - 1) * len..][run.clone()]);
        bytes.chunks_exact_mut(len.max(1)).for_each(|sample| sample[run.clone()].swap_with_slice(&mut before));
    }
}
