//! How the files of tables are saved. `tables` has what their cells mean.

use batchline_core::{
    ErrorKind::*,
    dataset::Dataset,
    format::FromCsv,
    tensor::{self, DType},
};
use batchline_tests::disk::{Disk, gzip};
use serde_json::{Value, json};

use crate::{files::utf16, support::*};

const CLEAN: &str =
    "mass,size,town,note,kind\n1250.5,3,Köln,\"a, \"\"b\"\"\nc\",cat\n-0.25,NA,Bonn,,dog\n7,12,Köln,x,ant\n";

/// The options that make `x` and `y` of that table, and `more`.
fn model(more: Value) -> Value {
    merged(json!({"features": ["mass", "size", "town"], "label": "kind", "categorical": ["town"]}), more)
}

fn with_nan() -> Value {
    model(json!({"missing": "nan"}))
}

fn x_and_y() -> Value {
    json!({"x": [[1250.5, 3, 0, 1], [-0.25, "NaN", 1, 0], [7, 12, 0, 1]], "y": [1, 2, 0]})
}

#[test]
fn a_table_gives_the_same_result_however_it_was_saved() {
    let ended = |end| CLEAN.replace('\n', end).replace(&format!("{end}c\""), "\nc\"");
    let saved: [(&str, Vec<u8>); 10] = [
        ("commas", CLEAN.into()),
        (
            "semicolons and decimal commas",
            "mass;size;town;note;kind\n1.250,5;3;Köln;\"a, \"\"b\"\"\nc\";cat\n-0,25;;Bonn;;dog\n7;12;Köln;x;ant"
                .into(),
        ),
        (
            "tabs",
            "mass\tsize\ttown\tnote\tkind\n1 250,5\t3\tKöln\t\"a, \"\"b\"\"\nc\"\tcat\n\
          \u{2212}0,25\tN/A\tBonn\t\tdog\n7\t12\tKöln\tx\tant\n"
                .into(),
        ),
        ("a BOM and CRLF", format!("\u{feff}{}", ended("\r\n")).into()),
        ("CR alone", ended("\r").into()),
        ("UTF-16", utf16(&format!("\u{feff}{CLEAN}"))),
        ("a title", format!("Animals, 2024\nby \"the\" zoo\n\n{CLEAN}").into()),
        (
            "a spreadsheet's title and empty rows",
            format!("Animals,,,,\n,,,,\n{}\n\n", CLEAN.replace("dog\n", "dog\n,,,,\n  \n")).into(),
        ),
        (
            "spaces and trailing commas",
            "mass , size, town, note, kind,\n\"1,250.5\", 3 , Köln, \"a, \"\"b\"\"\nc\" , cat,\n\
          -.25, , Bonn, , dog,\n7e0,12,Köln,x,ant,\n"
                .into(),
        ),
        ("gzip", gzip(CLEAN.as_bytes())),
    ];
    let columns = json!({
        "mass": [1250.5, -0.25, 7],
        "size": [3, "NaN", 12],
        "town": ["Köln", "Bonn", "Köln"],
        "note": ["a, \"b\"\nc", "", "x"],
        "kind": ["cat", "dog", "ant"],
    });
    for (how, content) in saved {
        assert_eq!(table(&content, json!({})), columns, "{how}");
        assert_eq!(table(&content, with_nan()), x_and_y(), "{how}");
    }
}

#[test]
fn names_match_in_any_letter_case_and_with_any_spaces_and_say_what_the_numbers_mean() {
    let data = csv(CLEAN.replace("mass,size,town,note,kind", " MASS,Size ,TOWN,note,  Kind"), with_nan()).unwrap();
    assert_eq!(fields(&data), x_and_y());
    assert_eq!(
        ["x", "y"].map(|name| whole(&data).unwrap().tensor(name).unwrap().dtype()),
        [DType::Float32, DType::Int32]
    );
    for data in
        [mapped(&data.split(&[0.5, 0.5], 0).unwrap()[1]), Dataset::concat(&[data.clone(), data.clone()]).unwrap(), data]
    {
        assert_eq!(data.vocabulary().classes, ["ant", "cat", "dog"]);
        assert_json!(data.vocabulary().categories, [["town", ["Bonn", "Köln"]]]);
        assert_eq!(data.vocabulary().features, ["mass", "size", "town=Bonn", "town=Köln"]);
    }
}

#[test]
fn missing_cells_are_an_error_in_x_and_y_unless_they_are_dropped_or_nan() {
    assert_error(csv(CLEAN, model(json!({}))), Format, "t.csv: row 3, column \"size\": the value is missing");
    let dropped = csv(CLEAN, model(json!({"missing": "drop"}))).unwrap();
    assert_json!(
        (dropped.len(), &dropped.vocabulary().classes, &dropped.vocabulary().categories),
        [2, ["ant", "cat"], [["town", ["Köln"]]]]
    );
    let options = json!({"categorical": ["b"], "missing": "nan"});
    assert_json!(table("a,b\n1,u\n2,\n3,v\n", options), {"x": [[1, 1, 0], [2, "NaN", "NaN"], [3, 0, 1]]});
    assert_error(csv("a,b\n1,u\n2,\n", json!({"label": "b", "missing": "nan"})), Format, "the class is missing");
}

#[test]
fn a_stray_word_among_numbers_is_an_error_with_its_row_and_column_however_late_it_comes() {
    let rows: String = (0..40_000).map(|row| format!("{row},{row}\n")).collect();
    let content = format!("a,b\n{}", rows.replace(",39000\n", ",twelve\n"));
    for options in [json!({}), json!({"label": "b"}), json!({"features": ["b"]})] {
        assert_error(csv(&content, options), Format, "row 39002, column \"b\": \"twelve\" is not a number");
    }
    assert_error(csv("a,b\n1,-\n2,-\n3,5\n", json!({})), Format, "row 2, column \"b\": \"-\" is not a number");
    assert_eq!(table(&content, json!({"types": {"B": "string"}}))["b"][39_000], "twelve");
}

#[test]
fn what_the_first_rows_do_not_show_is_settled_by_the_later_ones() {
    let read = table(format!("a;b\n{}1.002,5;text\n", "1.000;\n".repeat(1000)), json!({}));
    assert_json!([&read["a"][0], &read["a"][1000], &read["b"][0], &read["b"][1000]], [1000, 1002.5, "", "text"]);
}

#[track_caller]
fn assert_settled(content: impl AsRef<[u8]>, words: &str, options: Value, expected: Value) {
    assert_error(csv(&content, json!({})), Format, words);
    assert_eq!(table(&content, options), expected);
}

#[test]
fn where_a_file_is_ambiguous_or_foreign_the_error_names_the_option_that_settles_it() {
    assert_settled("a;b\n1.234;5\n", "give decimal", json!({"decimal": ","}), json!({"a": [1234], "b": [5]}));
    assert_settled("a,b\n\"1,234\",5\n", "give decimal", json!({"decimal": "."}), json!({"a": [1234], "b": [5]}));
    assert_settled(
        "1,2\n3,4\n",
        "give header as 1 or as false",
        json!({"header": false}),
        json!({"0": [1, 3], "1": [2, 4]}),
    );
    assert_settled("T\n1,2\n3,4,\n", "header", json!({"header": 2}), json!({"1": [3], "2": [4]}));
    let words = "row 2 is not UTF-8 text: if the file is text, give its encoding";
    assert_settled(b"a,b\n1,\xe9\n", words, json!({"encoding": "latin1"}), json!({"a": [1], "b": ["é"]}));
    assert_settled(
        utf16("a,b\n1,2\n"),
        "such as utf-16le",
        json!({"encoding": "UTF-16LE"}),
        json!({"a": [1], "b": [2]}),
    );
    assert_settled("x,y,z\na,b\n1,2\n", "see header and delimiter", json!({"header": 2}), json!({"a": [1], "b": [2]}));
}

#[test]
fn a_broken_table_is_an_error_with_its_place_and_loses_no_row_in_silence() {
    for (content, words) in [
        ("a,b\n1,\"open\n2,x\n3,y\n", "row 2, cell 2: a quote opens here and never closes"),
        ("a,b\n1,\"open\n2,\"x\"\n", "row 2, cell 2: text follows the closing quote"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "row 4 has 2 cells, but the table has 3 columns"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "row 4 has 3 cells"),
        ("a;b\n1,5;1\n2,5;2\n3.5;3\n", "row 4, column \"a\": \"3.5\" is not a number with the decimal comma"),
        ("PK\x03\x04 workbook", "an Excel workbook"),
        ("\n\n", "no rows"),
    ] {
        assert_error(csv(content, json!({})), Format, words);
    }
    assert_error(
        csv(CLEAN, json!({"label": "weight"})),
        InvalidOption,
        "label names \"weight\", but the columns are [\"mass\"",
    );
    assert_error(csv("a,,b\n0,5,6\n", json!({"label": "b"})), InvalidOption, "has no name: list the features");
    assert_error(csv(CLEAN, json!({"label": "kind", "missing": "nan"})), Format, "list it in categorical");
}

#[test]
fn one_column_no_rows_long_identifiers_and_quotes_in_tab_separated_text_are_read_as_they_are_meant() {
    assert_json!(table("x\n1,5\n2\n2,25\n", json!({})), {"x": [1.5, 2, 2.25]});
    assert_json!(table("Title\n\nx\n1\n\"\"\n\n3\n", json!({})), {"x": [1, "NaN", 3]});
    assert_eq!(csv("a,b\n", json!({})).unwrap().len(), Some(0));
    assert_json!(table("id,n\n1234567890123456789,1\n", json!({})), {"id": ["1234567890123456789"], "n": [1]});
    assert_json!(table("a\tb\n\"Big\" dog\t1\n\"open\t2\n", json!({})), {"a": ["\"Big\" dog", "\"open"], "b": [1, 2]});
    assert_json!(table("a,b\n007,NA\n", json!({"types": "string"})), {"a": ["007"], "b": ["NA"]});
}

#[test]
fn a_second_file_numbers_its_classes_and_categories_as_the_first_does() {
    let (train, other) = (csv(CLEAN, with_nan()).unwrap(), "mass,size,town,kind\n1,2,Köln,dog\n");
    let known = train.vocabulary();
    let like = model(json!({"classes": known.classes, "categories": {"town": known.categories[0].1}}));
    assert_json!(table(other, like.clone()), {"x": [[1, 2, 0, 1]], "y": [2]});
    assert_error(csv(other.replace("dog", "elk"), like), Format, "\"elk\" is not among the classes");
    assert_error(Dataset::concat(&[train, csv(other, with_nan()).unwrap()]), InvalidData, "different classes");
    let numbered = csv("a,b\n1,10\n2,9\n", json!({"label": "b", "types": {"b": "string"}})).unwrap();
    assert_eq!(numbered.vocabulary().classes, ["9", "10"]);
}

#[test]
fn no_row_is_taken_for_a_title_or_swallowed_by_quotes_in_silence() {
    assert_json!(table("1,\n3,4\n7,8", json!({"header": false})), {"0": [1, 3, 7], "1": ["NaN", 4, 8]});
    assert_json!(table("Title\n\n3,4\n", json!({"header": false})), {"0": [3], "1": [4]});
    assert_json!(table("Sales, by town\n\ntown,sum\nBonn,4\n", json!({})), {"town": ["Bonn"], "sum": [4]});
    let genres = json!({"genres": ["Action|Comedy", "Drama|War"]});
    assert_settled("genres\nAction|Comedy\nDrama|War\n", "give header as 1 or as 2", json!({"header": 1}), genres);
    assert_settled(
        "id,tags (a;b)\n1,x;y\n",
        "give delimiter",
        json!({"delimiter": ","}),
        json!({"id": [1], "tags (a;b)": ["x;y"]}),
    );
    let quotes = json!({"id": [1, 2, 3], "w": ["\"", "a", "\""]});
    assert_settled("id\tw\n1\t\"\n2\ta\n3\t\"\n", "give quoted", json!({"quoted": false}), quotes);
}

#[test]
fn long_numbers_and_units_change_no_type_in_silence_and_na_can_be_a_name() {
    assert_error(csv("a\n1\noops\n12345678901234567891\n5\n", json!({})), Format, "\"oops\" is not a number");
    assert_json!(table("a\n1\n10000000000000000\n", json!({})), {"a": [1, 10i64.pow(16)]});
    assert_error(csv("a,b\n1,$5.00\n2,$6.50\n", json!({"label": "b"})), Format, "\"$5.00\" is not a number");
    assert_json!(table("a,b\n1,NA\n2,\n", json!({"types": {"b": "string"}, "missing": "drop"})), {"a": [1], "b": ["NA"]});
    assert_json!(table("a,b\n1,NA\n2,\"1,2\"\n", json!({"label": "b", "classes": ["1,2", "NA"]}))["y"], [1, 0]);
}

#[test]
fn a_gzipped_table_with_long_runs_of_one_value_is_not_taken_for_a_bomb() {
    let mut text = String::from("a\n");
    for run in 0..60 {
        text += &"0.0\n".repeat(60_000);
        text.extend((1000 * run..1000 * (run + 1)).map(|at| format!("{}\n", at * 7919 % 10_007)));
    }
    assert_eq!(csv(gzip(text.as_bytes()), json!({})).unwrap().len(), Some(60 * 61_000));
}

#[test]
fn a_table_is_the_same_wherever_a_read_splits_it() {
    const PIECE: usize = 1 << 18;
    let tail = "\"a\"\"é\r\n😀\" ;-1,5\r\n\r\n;\r\nz;1.000,25\r\n";
    let utf16 = |text: String| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for (unit, encode) in [(1, &String::into_bytes as &dyn Fn(String) -> Vec<u8>), (2, &utf16)] {
        for shift in 0..tail.len() + 16 {
            let text = format!("t;n\r\n{};0\r\n{tail}", "x".repeat(PIECE / unit - shift));
            let batch = whole(&Disk::of([encode(text)]).open(FromCsv::new()).unwrap()).unwrap();
            let tensor::Value::Text(strings) = &batch.fields()[0].value else { panic!("the column should be text") };
            assert_eq!(
                (&strings[1..], values::<f64>(&batch, "n")),
                (&["a\"é\r\n😀".into(), "z".into()][..], vec![0.0, -1.5, 1000.25])
            );
        }
    }
}
