use batchline_core::{
    random::{Key, Random},
    tensor::{DType, Shape, View},
};

#[test]
fn a_view_copies_what_its_strides_point_to() {
    let mut random = Random::new(Key::EMPTY);
    let mut below = |bound: usize| random.below(bound as u64) as usize;
    for case in 0..2400 {
        let dtype = [DType::Uint8, DType::Int16, DType::Float32, DType::Int64][below(4)];
        // The last cases are large enough for tiles of vectors.
        let (rank, longest) = if case < 2000 { (1 + below(4), 5) } else { (2 + case % 8 / 7, 50) };
        let shape: Shape = (0..rank).map(|_| 1 + below(longest)).collect();
        let mut view = if below(2) == 0 { View::column_major(dtype, &shape) } else { View::dense(dtype, shape) };
        let source: Vec<u8> = (0..view.bytes()).map(|_| below(256) as u8).collect();
        for _ in 0..below(4) {
            let axis = below(view.shape().len());
            let start = below(view.shape()[axis]);
            match below(3) {
                0 => view.flip(axis),
                1 => view.rotate(),
                _ => view.narrow(axis, start, 1 + below(view.shape()[axis] - start)),
            }
        }
        let (offset, strides) = view.steps();
        let places = view.shape().iter().zip(strides).fold(vec![offset as isize], |places, (&len, &stride)| {
            places.iter().flat_map(|place| (0..len as isize).map(move |at| place + at * stride)).collect()
        });
        let expected: Vec<u8> =
            places.iter().flat_map(|&place| &source[place as usize..][..dtype.size()]).copied().collect();
        let mut copy = vec![0; view.bytes()];
        view.copy(&source, &mut copy);
        assert_eq!(copy, expected, "{view:?}");
    }
}
