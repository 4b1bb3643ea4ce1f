//! A table holds one number for each category, which becomes one-hot only in a batch.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Result,
    definition::definition,
    random::Key,
    step::{Binding, Kernel, StepDefinition},
    tensor::{DType, LazyTensor},
};

definition! {
    /// Makes each category of a row one-hot. A missing one is NaN in all its places.
    pub(crate) struct ExpandCategories as "expandCategories" (
        /// For each column, how many categories it has, or -1 if it holds numbers.
        counts: Vec<i64>,
    ) {}
}

impl StepDefinition for ExpandCategories {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let counts: Vec<_> = self.counts.iter().map(|&count| usize::try_from(count).ok()).collect();
        let kernel = Arc::new(Expand { width: counts.iter().map(|count| count.unwrap_or(1)).sum(), counts });
        binding.each(&mut |field| {
            field.schema.shape = [kernel.width].into();
            Ok(Some(kernel.clone()))
        })
    }
}

struct Expand {
    counts: Vec<Option<usize>>,
    width: usize,
}

impl Kernel for Expand {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.remake(DType::Float32, [self.width].into(), |source, target| {
            let mut rest = bytemuck::cast_slice_mut::<_, f32>(target);
            for (&value, count) in bytemuck::cast_slice::<_, f32>(source).iter().zip(&self.counts) {
                let (places, after) = rest.split_at_mut(count.unwrap_or(1));
                if count.is_none() || value.is_nan() {
                    places.fill(value);
                } else {
                    places.fill(0.0);
                    places[value as usize] = 1.0;
                }
                rest = after;
            }
            Ok(())
        })
    }
}
