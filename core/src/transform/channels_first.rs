//! Puts a picture's channels before its height. It moves no byte.

use alloc::sync::Arc;

use super::{frame::Frame, geometry::are_coordinates};
use crate::{
    Result,
    definition::definition,
    random::Key,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Gives a picture the shape `[channels, height, width]`.
    pub struct ChannelsFirst as "channelsFirst" () {}
}

impl StepDefinition for ChannelsFirst {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, role, .. }| {
            if are_coordinates(*role) {
                return Ok(None);
            }
            let frame = Frame::of(schema, "channelsFirst")?;
            let [height, width] = frame.size(&schema.shape);
            (schema.shape, schema.known_channel_axis) =
                ([frame.channels(&schema.shape), height, width].into(), Some(0));
            schema.had_channels_last |= frame.rows == 0;
            Ok(Some(Arc::new(Rotate(frame))))
        })
    }
}

struct Rotate(Frame);

impl Kernel for Rotate {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        if let [height, width] = tensor.shape()[..] {
            return tensor.reshape([1, height, width].into());
        }
        if self.0.rows == 0 {
            tensor.rotate();
        }
        Ok(())
    }
}
