//! What the readers give with `stream`, beside what they give without it.

use batchline_core::{ErrorKind::*, Result, dataset::Dataset, tensor::Batch};
use batchline_tests::disk::{gzip, loader, zstd};
use serde_json::{Value, json};

use crate::{files::*, support::*};

type Pack = fn(&[u8]) -> Vec<u8>;

const PACKINGS: [Pack; 3] = [<[u8]>::to_vec, gzip, zstd];

fn shards(reader: &str, files: &[Vec<u8>], options: Value) -> Result<Dataset> {
    let files: Vec<_> = files.iter().enumerate().map(|(at, file)| (format!("shard-{at}"), file)).collect();
    open(reader, named(&files), options)
}

fn stream(reader: &str, files: &[Vec<u8>], options: Value) -> Result<Dataset> {
    shards(reader, files, merged(options, json!({"stream": true})))
}

fn all(data: &Dataset) -> Result<Value> {
    Ok(shown(epoch(data, batches_of(1 << 20))?[0].fields()))
}

/// The samples that come, and the errors.
fn outcome(data: &Dataset) -> (usize, Vec<String>) {
    let (batches, errors): (Vec<_>, Vec<_>) = loader(data, batches_of(1)).unwrap().iter().partition(Result::is_ok);
    (batches.len(), errors.into_iter().map(|error| error.unwrap_err().to_string()).collect())
}

/// `data` has the samples of `expected`, and resumes after every batch.
#[track_caller]
fn assert_gives(data: &Dataset, expected: &Value) {
    assert_eq!(&all(data).unwrap(), expected);
    let [first, second] = [(); 2].map(|()| loader(data, batches_of(2).shuffle(true)).unwrap());
    let show = |batch: Result<Batch>| shown(batch.unwrap().fields());
    let steps: Vec<_> = first.iter().map(|batch| (show(batch), first.save().unwrap())).collect();
    for (at, (_, checkpoint)) in steps.iter().enumerate().take(steps.len() - 1) {
        second.restore(checkpoint).unwrap();
        assert!(second.iter().map(show).eq(steps[at + 1..].iter().map(|(batch, _)| batch.clone())));
    }
}

fn labelled(stems: &[&str]) -> Vec<u8> {
    let names: Vec<_> = stems
        .iter()
        .map(|stem| ["png", "cls", "mask.png", "npy", "txt"].map(|ending| format!("{stem}.{ending}")))
        .collect();
    let sample = |(names, at): (&'_ [String; 5], u8)| {
        let contents = [
            grey(&[at, 1]),
            format!(" {at}\n").into(),
            grey(&[2, at]),
            npy("<i2", &[1], &[at, 0]),
            names[0].clone().into(),
        ];
        names.clone().into_iter().zip(contents)
    };
    let members: Vec<_> = names.iter().zip(0..).flat_map(sample).collect();
    tar(&members.iter().map(|(name, content)| (&**name, content.clone())).collect::<Vec<_>>())
}

#[test]
fn tar_gives_the_same_fields_as_a_stream_in_any_packing() {
    let files = [labelled(&["a", "b v2.0", "dir/c", "d", "e"]), tar(&[]), labelled(&["a", "cat.1", "cat.2"])];
    let indexed = shards("fromTar", &[files[0].clone(), files[2].clone()], json!({})).unwrap();
    for pack in PACKINGS {
        let data = stream("fromTar", &files.each_ref().map(|file| pack(file)), json!({"window": 3})).unwrap();
        assert!(data.schema() == indexed.schema());
        assert_gives(&data, &fields(&indexed));
        assert_eq!(
            fields(&shards("fromTar", &[pack(&files[0]), pack(&files[2])], json!({})).unwrap()),
            fields(&indexed)
        );
    }
    for file in ["files/masks.tar", "files/photos.tar.gz"].map(stored) {
        let resized = |data: Result<Dataset>| {
            transform(&data.unwrap().select(&["image"]).unwrap(), &["image"], json!([{"resize": [2, 2]}])).unwrap()
        };
        let files = [file];
        assert_gives(
            &resized(stream("fromTar", &files, json!({}))),
            &fields(&resized(shards("fromTar", &files, json!({})))),
        );
    }
}

#[test]
fn a_sample_that_does_not_fit_the_first_ones_is_named_and_select_mends_that() {
    let member = |name| (name, b"1".to_vec());
    let first = tar(&["a.cls", "a.txt"].map(member));
    for (members, words) in [
        (&["b.cls"][..], "(shard-1): \"b\": it has no member for the field \"txt\", which select can leave out"),
        (&["b.cls", "b.txt", "b.json"], "(shard-1): \"b\": it has a .json member, unlike the first samples"),
        (&["b.cls", "b.txt", "b.txt"], "the shard holds \"b.txt\" twice"),
    ] {
        let data =
            stream("fromTar", &[first.clone(), tar(&Vec::from_iter(members.iter().copied().map(member)))], json!({}))
                .unwrap();
        assert_error(all(&data), Format, words);
        assert_json!(all(&data.select(&["label"]).unwrap()).unwrap(), {"label": [1, 1]});
    }
    let apart = tar(&["a.cls", "b.cls", "a.txt", "b.txt"].map(member));
    assert_error(all(&stream("fromTar", &[apart], json!({})).unwrap()), Format, "must follow each other");
    let wrong = stream("fromTar", &[tar(&[("a.cls", b"cat".into())])], json!({})).unwrap();
    assert_error(all(&wrong), Format, "\"a\": its .cls member holds \"cat\", not a whole number");
}

#[test]
fn a_shard_that_is_cut_anywhere_is_an_error_that_names_it_even_if_it_is_the_first() {
    let sound = labelled(&["a", "b", "c"]);
    for pack in PACKINGS {
        let packed = pack(&sound);
        // An archive is taken for whole once its first block of zeros has come.
        for len in (0..packed.len() - if packed == sound { 512 } else { 0 }).step_by(packed.len() / 90) {
            let (samples, errors) =
                outcome(&stream("fromTar", &[packed[..len].into(), packed.clone()], json!({})).unwrap());
            assert!(
                samples >= 3 && errors.len() == 1 && errors[0].starts_with("shard 0 (shard-0): "),
                "{len}: {errors:?}"
            );
        }
    }
    assert_error(stream("fromTar", &[b"<html>".into()], json!({})), Format, "shard-0: this is a web page");
}

#[test]
fn zstd_may_have_several_frames_and_skippable_ones_and_its_checksum_is_compared() {
    let sound = labelled(&["a", "b", "c"]);
    let skippable = |len: u8| [&[0x50, 0x2a, 0x4d, 0x18, len, 0, 0, 0][..], &vec![7; len.into()]].concat();
    let joined = [skippable(4), zstd(&sound[..999]), skippable(0), zstd(&sound[999..]), skippable(9)].concat();
    assert_eq!(outcome(&stream("fromTar", &[joined], json!({})).unwrap()), (3, vec![]));
    let mut flipped = zstd(&sound);
    *flipped.last_mut().unwrap() ^= 1;
    assert_error(shards("fromTar", &[flipped], json!({})), Format, "its checksum does not match");
}

#[test]
fn tokens_give_the_same_sequences_as_a_stream() {
    let big = |range: std::ops::Range<u16>| range.flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let files = [token_shard(2, 0..20), little(2, 100..113), npy(">u2", &[9], &big(200..209)), token_shard(2, 0..2)];
    for (length, pack) in [1, 2, 3].into_iter().flat_map(|length| PACKINGS.map(|pack| (length, pack))) {
        let options = json!({"sequenceLength": length, "dtype": "uint16"});
        let data = stream(
            "fromTokens",
            &files.each_ref().map(|file| pack(file)),
            merged(options.clone(), json!({"window": 5})),
        );
        assert_gives(&data.unwrap(), &fields(&shards("fromTokens", &files, options).unwrap()));
    }
    let second = |file: &[u8]| {
        outcome(
            &stream("fromTokens", &[files[0].clone(), file.into()], json!({"sequenceLength": 4, "dtype": "uint16"}))
                .unwrap(),
        )
        .1
        .join("")
    };
    assert!(second(&gzip(&files[0][..1050])).contains("at byte 1050 of its unpacked content: the file is cut short"));
    assert!(second(&[&files[0][..], &[0; 2]].concat()).contains("the file goes on past"));
    assert!(second(&[1; 21]).contains("no whole number of uint16 tokens"));
    assert!(second(&token_shard(4, 0..9)).contains("its tokens are uint32, but those of the first shard are uint16"));
}

#[test]
fn npy_files_of_the_same_place_make_a_shard() {
    let x =
        |rows: std::ops::Range<i64>| npy("<i2", &[rows.end - rows.start, 2], &little(2, 2 * rows.start..2 * rows.end));
    let y = |rows: std::ops::Range<i64>| {
        npy("|S2", &[rows.end - rows.start], &Vec::from_iter(rows.flat_map(|row| [b'a' + row as u8, 0])))
    };
    let arrays = |files: &[(&str, Vec<u8>)]| by_field("fromNpy", files, json!({"stream": true, "window": 3}));
    let whole = fields(&by_field("fromNpy", &[("x", x(0..9)), ("y", y(0..9))], json!({})).unwrap());
    for pack in PACKINGS {
        assert_gives(
            &arrays(&[("x", pack(&x(0..5))), ("x", x(5..9)), ("y", y(0..5)), ("y", pack(&y(5..9)))]).unwrap(),
            &whole,
        );
    }
    assert_error(
        arrays(&[("x", x(0..5)), ("x", x(0..5)), ("y", y(0..5))]),
        InvalidOption,
        "\"x\" has 2 files, but \"y\" has 1",
    );
    assert_error(arrays(&[("x", x(0..5)), ("y", y(0..4))]), Format, "y: it has 4 samples, but x has 5");
    assert_error(arrays(&[("x", npy_of_version(1, true, "|u1", &[2, 2], &[0; 4]))]), Format, "Fortran order");
    assert_error(
        all(&arrays(&[("x", x(0..5)), ("x", npy("<i2", &[1], &[0; 2]))]).unwrap()),
        Format,
        "the first shard's rows are int16 [2]",
    );
    let mut cut = x(0..5);
    cut.pop();
    assert_eq!(outcome(&arrays(&[("x", cut)]).unwrap()).0, 4);
    assert_error(by_field("fromNpy", &[("x", x(0..5)), ("x", x(0..5))], json!({})), InvalidOption, "only a stream");
}

#[test]
fn a_filter_keeps_batches_full_and_sees_what_the_steps_before_it_made() {
    let data = stream("fromTar", &[labelled(&["a", "b", "c", "d", "e", "f", "g"])], json!({})).unwrap();
    let scaled = transform(&data, &["label"], json!([{"normalize": {"scale": 10}}])).unwrap();
    let large = call(&scaled, "filter", json!({"field": "label", "min": 20})).unwrap();
    let kept = call(&large, "filter", json!({"field": "txt", "oneOf": ["a.png", "c.png", "e.png", "g.png"]})).unwrap();
    assert_json!(
        Vec::from_iter(epoch(&kept, batches_of(2)).unwrap().iter().map(|batch| values::<f32>(batch, "label"))),
        [[20.0, 40.0], [60.0]]
    );
    assert_error(call(&data, "filter", json!({"field": "nothing", "min": 1})), InvalidOption, "nothing");
}

#[test]
fn options_that_do_not_suit_a_stream_are_refused() {
    let files = [labelled(&["a"])];
    assert_error(shards("fromTar", &files, json!({"window": 9})), InvalidOption, "need the option stream");
    assert_error(stream("fromTar", &files, json!({"preload": true})), InvalidOption, "not both");
    assert_error(
        stream("fromTar", &files, json!({"interleave": 0})),
        InvalidOption,
        "interleave: expected a whole number from 1",
    );
    assert_error(stream("fromTar", &files, json!({})).unwrap().subset(vec![0]), InvalidOption, "not a stream");
}
