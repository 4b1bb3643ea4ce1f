//! Trains a small candle model on MNIST. Usage: cargo run --release FOLDER

use std::{env, error::Error};

use batchline::{
    DataLoaderOptions, Dataset, ThreadedLoader, steps,
    tensor::{Batch, DType, Element},
    transform::{Cast, Normalize, Reshape},
};
use candle_core::{Device, Module, Tensor, WithDType};
use candle_nn::{Activation, AdamW, Optimizer, VarBuilder, VarMap, linear, loss, seq};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn digits(prefix: &str) -> batchline::Result<Dataset> {
    batchline::from_idx([("x", format!("{prefix}-images-idx3-ubyte")), ("y", format!("{prefix}-labels-idx1-ubyte"))])?
        .transform(&["x"], steps![Normalize::new().scale(1.0 / 255.0).mean(0.1307).std(0.3081), Reshape::new([784])])?
        .transform(&["y"], steps![Cast::new(DType::Uint32)])
}

/// A copy of one field on the model's device.
fn to_candle<T: Element + WithDType>(batch: &Batch, name: &str) -> Result<Tensor> {
    let field = batch.tensor(name).ok_or("the batch has no such field")?;
    Ok(Tensor::from_slice(field.values::<T>().ok_or("the field has another type")?, field.shape(), &Device::Cpu)?)
}

fn main() -> Result<()> {
    let folder = env::args().nth(1).ok_or("usage: batchline-candle FOLDER")?;
    let weights = VarMap::new();
    let layers = VarBuilder::from_varmap(&weights, candle_core::DType::F32, &Device::Cpu);
    let model =
        seq().add(linear(784, 64, layers.pp("hidden"))?).add(Activation::Relu).add(linear(64, 10, layers.pp("out"))?);
    let mut optimizer = AdamW::new_lr(weights.all_vars(), 1e-3)?;

    let options = DataLoaderOptions::from(64).shuffle(true).workers(1);
    for batch in ThreadedLoader::new(&digits(&format!("{folder}/train"))?, options)?.iter() {
        let batch = batch?;
        let scores = model.forward(&to_candle::<f32>(&batch, "x")?)?;
        optimizer.backward_step(&loss::cross_entropy(&scores, &to_candle::<u32>(&batch, "y")?)?)?;
    }

    let (mut right, mut seen) = (0, 0);
    for batch in ThreadedLoader::new(&digits(&format!("{folder}/t10k"))?, 1000.into())?.iter() {
        let batch = batch?;
        let guesses = model.forward(&to_candle::<f32>(&batch, "x")?)?.argmax(1)?;
        right += guesses.eq(&to_candle::<u32>(&batch, "y")?)?.to_vec1::<u8>()?.iter().filter(|&&is| is == 1).count();
        seen += batch.size();
    }
    println!("Test accuracy: {:.1}%", 100.0 * right as f64 / seen as f64);
    Ok(())
}
