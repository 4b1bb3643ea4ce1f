use batchline_core::{ErrorKind::*, Result, dataset::Dataset};
use batchline_tests::disk::gzip;
use serde_json::{Value, json};

use crate::{files::*, support::*};

fn tokens(files: &[Vec<u8>], options: Value) -> Result<Dataset> {
    open("fromTokens", named(&files.iter().map(|file| ("t.bin", file)).collect::<Vec<_>>()), options)
}

#[test]
fn shards_of_every_kind_give_sequences_that_step_by_their_length_and_never_cross_a_shard() {
    let files = [
        token_shard(2, 60_000..60_008),
        token_shard(4, 100_000..100_004),
        token_shard(2, 1..4),
        npy("<i8", &[1, 4], &little(8, [5, -100, 7, 8])),
        little(2, 10..16),
        gzip(&little(2, 20..24)),
    ];
    let from = |start: i32| [start, start + 1, start + 2];
    for preload in [true, false] {
        let batch =
            whole(&tokens(&files, json!({"sequenceLength": 3, "dtype": "uint16", "preload": preload})).unwrap())
                .unwrap();
        let x = [from(60_000), from(60_003), from(100_000), [5, -100, 7], from(10), from(20)];
        let y = [from(60_001), from(60_004), from(100_001), [-100, 7, 8], from(11), from(21)];
        assert_json!(shown(batch.fields()), {"x": x, "y": y});
        assert_eq!(["x", "y"].map(|name| batch.tensor(name).unwrap().dtype().name()), ["int32"; 2]);
    }
}

#[test]
fn a_file_that_is_no_run_of_tokens_is_an_error_that_says_why() {
    for (file, options, words) in [
        (little(2, 0..9), json!({}), "for raw tokens, give dtype"),
        (vec![0; 9], json!({"dtype": "uint16"}), "its 9 bytes are no whole number of uint16"),
        (b"<!doctype html><p>Sign in".into(), json!({"dtype": "uint8"}), "a web page"),
        (token_shard(2, 0..9)[..1024 + 16].into(), json!({}), "cut short: it has 16 of the 18 bytes"),
        (npy("<f4", &[9], &[0; 36]), json!({}), "it holds float32 [9]"),
        (npy("<i4", &[3, 3], &[0; 36]), json!({}), "one run of integers"),
    ] {
        assert_error(tokens(&[file], merged(options, json!({"sequenceLength": 2}))), Format, words);
    }
    assert_error(
        tokens(&[token_shard(2, 0..9)], json!({"sequenceLength": 9})),
        InvalidOption,
        "the longest shard has 9",
    );
    assert_error(tokens(&[vec![0; 9]], json!({})), InvalidOption, "needs sequenceLength");
    assert_error(tokens(&[], json!({"sequenceLength": 1})), InvalidOption, "at least one file");
}

#[test]
fn a_token_that_int32_cannot_hold_fails_its_sample_which_may_be_skipped() {
    let data =
        tokens(&[little(4, [0, 1, 2, 1 << 31, 4, 5, 6])], json!({"sequenceLength": 2, "dtype": "uint32"})).unwrap();
    assert_error(whole(&data), Format, "sample 1 (t.bin): a token does not fit int32");
    let batch = &epoch(&data, batches_of(3).max_skipped(1)).unwrap()[0];
    assert_json!((&shown(batch.fields())["x"], &batch.indices, batch.skipped.len()), [[[0, 1], [4, 5]], [0, 2], 1]);
}
