//! Datasets as JSON text.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    definition::Json,
    pipeline::{Locations, Pipeline, VERSION},
    step::Step,
    transform::STEPS,
};
use serde_json::{Value, json};

use crate::{files::stored, support::*};

fn written(text: &str) -> Value {
    serde_json::from_str(&Pipeline::parse(text).unwrap().to_json().to_string()).unwrap()
}

fn build(text: &str) -> Result<Dataset> {
    Pipeline::parse(text)?.build(
        &mut |reader, locations| {
            let Locations::Files(paths, listing) = locations else { panic!("no test names a folder") };
            let content = |path: &str| if path == "a.csv" { "n,y\n1,cat\n2,dog\n" } else { "y,n\ndog,3\n" };
            run(reader, named(&Vec::from_iter(paths.iter().map(|path| (path, content(path))))).with_listing(listing))
        },
        &mut batchline_tests::disk::scan,
    )
}

/// A pipeline of a table, with `more` in its place.
fn with(more: Value) -> String {
    merged(json!({"version": 1, "source": {"fromCsv": {"file": "a.csv"}}}), more).to_string()
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    assert_error(Pipeline::parse(text), InvalidOption, words);
}

#[test]
fn a_stored_pipeline_is_written_as_text_that_reads_back_to_the_same_on_one_line_or_several() {
    for name in ["images", "nifti", "table", "tar", "tokens"] {
        let text = String::from_utf8(stored(&format!("pipelines/{name}.json"))).unwrap();
        let json = Pipeline::parse(&text).unwrap().to_json();
        for text in [format!("{json}"), format!("{json:#}")] {
            assert_eq!(Pipeline::parse(&text).unwrap().to_json(), json, "{name}");
        }
    }
}

#[test]
fn concat_like_and_every_method_survive_a_round_trip_and_are_applied_in_turn() {
    let first = json!({"source": {"fromCsv": {"file": "a.csv", "label": "y"}}});
    let pipeline = json!({
        "version": 1,
        "source": {"concat": [first, {"source": {"fromCsv": {"file": "b.csv", "like": first}}}]},
        "then": [
            {"split": {"fractions": [1], "part": 0, "seed": 3}},
            {"withRoles": {"x": "values"}},
            {"transform": {"fields": "x", "steps": [{"normalize": {"scale": 10, "fill": "-Infinity"}}]}},
            {"subset": [2, 0, 1, 0]},
            {"select": "x"},
        ],
    });
    assert_eq!(written(&pipeline.to_string()), pipeline);
    let order = array("x", &[10u8, 20, 30], &[3, 1]).split(&[1.0], 3).unwrap().remove(0);
    assert_eq!(fields(&build(&pipeline.to_string()).unwrap()), fields(&order.subset(vec![2, 0, 1, 0]).unwrap()));
}

#[test]
fn defaults_are_left_out_and_a_sole_argument_stands_alone() {
    let then = |steps| json!([{"transform": {"fields": "x", "steps": steps}}]);
    let long = json!([{"resize": {"size": [2, 3], "interpolation": "byRole"}}, {"randomFlip": {"p": 0.5}}]);
    assert_eq!(
        written(&with(json!({"then": then(long)})))["then"],
        then(json!([{"resize": [2, 3]}, {"randomFlip": {}}]))
    );
}

#[test]
fn every_step_reads_back_what_it_writes() {
    let given = json!({
        "normalize": {"scale": 0.1, "mean": [1, 2], "std": [3, 4], "fill": "Infinity"},
        "cast": "int16",
        "reshape": [-1, 2],
        "oneHot": 3,
        "resize": {"size": 5, "interpolation": "nearest"},
        "centerCrop": [2, 3],
        "randomCrop": {"size": [2, 3], "padding": [1, 2, 3, 4]},
        "randomResizedCrop": {"size": [2, 3], "scale": [0.25, 0.5], "ratio": [1, 2], "interpolation": "bilinear"},
        "randomFlip": {"axes": [0, 1], "p": 0.25},
        "colorJitter": {"brightness": [0.5, 2], "contrast": [1, 2], "saturation": [0, 1], "hue": [-0.1, 0.2]},
        "grayscale": {"channels": 3},
        "gaussianNoise": {"mean": 1, "sigma": 2, "clip": false},
        "letterbox": {"size": [2, 3], "fill": [1, 2, 3], "maskFill": 255, "interpolation": "bicubic"},
        "randomAffine": {"degrees": [1, 2], "translate": 0.5, "scale": [1, 2], "shear": 3, "fill": 1, "maskFill": 2, "p": 0.5},
        "randAugment": {"numOps": 3, "magnitude": 4, "numMagnitudeBins": 5, "interpolation": "bilinear", "fill": 6},
        "trivialAugment": {"numMagnitudeBins": 5, "maskFill": 6},
        "randomErasing": {"p": 1, "scale": [0.1, 0.2], "ratio": [1, 2], "value": "random"},
        "gaussianBlur": {"kernelSize": [3, 5], "sigma": [1, 2], "p": 0.5},
        "convertBoxes": "xywh",
        "dropEmptyBoxes": {"minSize": 2},
        "melSpectrogram": {"fftSize": 512, "hop": 160, "mels": 40, "log": "decibels", "melScale": "slaney", "sampleRate": 8000},
        "specAugment": {"timeMasks": 1, "timeMask": 9, "frequencyMasks": 3, "frequencyMask": 4, "p": 0.5, "fill": 0},
        "mixUp": {"classes": 3, "alpha": 0.2, "p": 0.5},
        "cutMix": {"classes": 3, "alpha": 0.2, "p": 0.5},
        "reorient": "RAS",
        "resample": {"spacing": [1, 2, 3], "interpolation": "nearest", "fill": -1},
        "cropOrPad": {"size": [2, 3, 4], "fill": -1},
        "cropForeground": {"source": "t1", "margin": [1, 2, 3], "threshold": 4},
        "channelsFirst": {},
        "zScore": {},
        "rescale": {"percentiles": [1, 99], "range": [-1, 1]},
        "tokenize": {"tokenizer": include_str!("../files/tokenizer.json"), "maxLength": 9, "specialTokens": false, "end": "[SEP]"},
    });
    for name in STEPS.iter().map(|entry| entry.spec.name) {
        let options = given.get(name).unwrap_or_else(|| panic!("this test needs options for {name}"));
        let json = Step::named(name, &parsed(options)).unwrap().to_json();
        assert_json!(serde_json::from_str::<Value>(&json.to_string()).unwrap(), {name: options});
        assert_eq!(Step::named(name, json.get(name).unwrap()).unwrap().to_json(), json);
    }
}

#[test]
fn malformed_json_is_an_error_with_its_line_and_column() {
    for (text, place) in [
        ("{\n  \"version\": 1\n  \"source\": {}\n}", "line 3 column 3"),
        ("{\"version\": 1,\n}", "line 2 column 1"),
        ("{\"version\": NaN}", "line 1 column 13"),
        ("{\"version\": 1} x", "line 1 column 16"),
        ("{\"version\": 1", "line 1 column 13"),
    ] {
        assert_refused(text, "the pipeline is not valid JSON");
        assert_refused(text, place);
    }
}

#[test]
fn an_unknown_name_is_an_error_with_its_place() {
    let steps = |step| json!({"then": [{"transform": {"fields": "x", "steps": [{"zScore": {}}, step]}}]});
    let table = json!({"fromCsv": {"file": "a.csv"}});
    for (more, words) in [
        (json!({"than": []}), "the pipeline has no key \"than\""),
        (json!({"source": {"fromXml": {}}}), "source has no reader \"fromXml\""),
        (json!({"source": {"fromCsv": {"file": "a.csv", "lable": "y"}}}), "source.fromCsv has no option \"lable\""),
        (json!({"source": {"fromCsv": {"file": "a.csv", "missing_values": []}}}), "it is spelt missingValues"),
        (json!({"source": {"fromCsv": {"file": "a.csv", "headers": {}}}}), "source.fromCsv has no option \"headers\""),
        (json!({"source": {"fromCsv": {"files": "a.csv"}}}), "source.fromCsv needs its files under the key \"file\""),
        (
            json!({"source": {"concat": [{"source": table}, {"source": table, "version": 1}]}}),
            "source.concat[1] has no key \"version\"",
        ),
        (json!({"then": [{"select": "x"}, {"shuffle": {}}]}), "then[1] has no method \"shuffle\""),
        (
            json!({"then": [{"split": {"fractions": [1], "part": 0, "sead": 1}}]}),
            "then[0].split has no option \"sead\"",
        ),
        (steps(json!({"blur": {}})), "then[0].transform.steps[1]: batchline has no step \"blur\""),
        (steps(json!({"randomFlip": {"q": 1}})), "then[0].transform.steps[1]: randomFlip has no option \"q\""),
    ] {
        assert_refused(&with(more), words);
    }
}

#[test]
fn a_value_out_of_range_in_the_last_step_is_found_before_any_file_is_opened() {
    let text = with(json!({"then": [{"transform": {"fields": "x", "steps": [{"zScore": {}}, {"resize": 0}]}}]}));
    assert_refused(&text, "then[0].transform.steps[1]: resize takes sides from 1");
}

#[test]
fn a_key_that_comes_twice_is_an_error_at_any_depth() {
    assert_refused("{\"version\": 1,\n\"version\": 1}", "the key \"version\" comes twice at line 2");
    assert_refused(
        r#"{"version": 1, "source": {"fromCsv": {"file": "a.csv", "file": "b.csv"}}}"#,
        "the key \"file\" comes twice",
    );
}

#[test]
fn a_version_is_needed_and_a_newer_one_is_refused_before_its_unknown_keys() {
    assert_refused(r#"{"source": {"fromCsv": {"file": "a.csv"}}}"#, "an object with a version");
    assert_refused(&with(json!({"version": 0})), "versions count from 1");
    assert_refused(&with(json!({"version": "1"})), "version: expected");
    assert_refused(&with(json!({"version": VERSION + 1, "novelty": true})), "upgrade it");
    assert_refused(r#"{"version": 1}"#, "needs a source");
}

#[test]
fn nesting_of_10_000_levels_is_refused_without_a_crash() {
    let lists = "[".repeat(10_000) + &"]".repeat(10_000);
    assert_error(Json::parse(&lists, "the options"), InvalidOption, "recursion limit");
    assert_refused(&format!(r#"{{"version": 1, "then": {lists}}}"#), "recursion limit");
    let concats = |depth| {
        let (open, close) = (r#"{"concat": [{"source": "#.repeat(depth), "}]}".repeat(depth));
        format!(r#"{{"version": 1, "source": {open}{{"fromCsv": {{"file": "a.csv"}}}}{close}}}"#)
    };
    assert_refused(&concats(10_000), "recursion limit");
    assert_eq!(build(&concats(40)).unwrap().len(), Some(2));
}

#[test]
fn a_method_that_does_not_suit_its_data_is_an_error_with_its_place() {
    let part = |then: Value| json!({"source": {"fromCsv": {"file": "a.csv"}}, "then": then});
    let parts = [part(json!([])), part(json!([{"subset": [0]}, {"select": "nope"}]))];
    let text = json!({"version": 1, "source": {"concat": parts}}).to_string();
    assert_error(build(&text), InvalidOption, "source.concat[1].then[1]: there is no field \"nope\"");
}
