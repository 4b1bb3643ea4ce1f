//! An iterator as a dataset.

use batchline::{ThreadedLoader, from_iterable};
use batchline_core::{error, tensor::Field};

#[test]
fn each_epoch_makes_a_new_iterator_and_an_error_comes_after_the_samples_before_it() {
    let sample =
        |at| if at == 3 { Err(error!(Callback, "bad line")) } else { Ok(vec![Field::text("line", format!("{at}"))]) };
    let loader = ThreadedLoader::new(&from_iterable(move || (0..5).map(sample)), 2.into()).unwrap();
    for _ in 0..2 {
        let sizes: Vec<_> = loader.iter().map(|batch| batch.map(|batch| batch.size()).ok()).collect();
        assert_eq!(sizes, [Some(2), Some(1), None, Some(1)]);
    }
}
