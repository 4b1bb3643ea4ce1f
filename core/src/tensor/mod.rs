//! Tensors, the named fields that hold them, samples and batches, and the memory beneath them.

mod array;
mod batch;
mod buffer;
mod dtype;
mod lazy;
mod pool;
mod rows;
mod strings;
#[cfg(feature = "volume")]
mod transpose;
mod undecoded;
mod view;
mod words;

pub use array::{Field, MAX_RANK, Shape, Tensor, Value, byte_count, shape_of};
pub use batch::{Batch, Content, Item, Sample};
pub use buffer::Buffer;
pub(crate) use dtype::with_element;
pub use dtype::{Bool, DType, Element};
#[cfg(feature = "transform")]
pub(crate) use dtype::{WIDENED_RUN, widened};
pub use lazy::{LazyTensor, Pointwise};
pub use pool::{BATCH_ALIGNMENT, BufferPool};
pub use rows::BatchRows;
pub use strings::Strings;
pub use undecoded::{Undecoded, Wanted};
pub use view::View;
pub use words::{Allocation, Allocator};
