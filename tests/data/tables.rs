//! What the cells of a table mean, and how two tables line up. `csv` has how their files are saved.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    definition::{Json, OptionValue},
    pipeline::AnyReader,
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn digits_are_joined_only_where_the_option_or_their_own_column_shows_thousands() {
    for (content, options, expected) in [
        ("a;b\n1.234;2,5\n", json!({"decimal": ","}), json!(1234)),
        ("a,b\n\"1,234\",2.5\n", json!({"decimal": "."}), json!(1234)),
        ("a\tb\n1,234\t1,2\n", json!({"decimal": ","}), json!(1.234)),
        ("a;b\n1.234;1\n2,5;2\n", json!({"decimal": ","}), json!(1234)),
        ("a,b\n170 180 182,1\n", json!({"decimal": "."}), json!(170180182)),
        ("a,b\n1 250,1\n", json!({"types": {"a": "number"}}), json!(1250)),
        ("a,b\n\"170,180,182\",1\n", json!({"decimal": "."}), json!(170180182)),
        ("a,b\n192.168.100.200,1\n", json!({"types": {"a": "string"}}), json!("192.168.100.200")),
    ] {
        for asked in [json!({}), json!({"features": ["a"]})] {
            assert_error(csv(content, asked), Format, "row 2, column \"a\"");
        }
        assert_error(csv(content, json!({})), Format, "give decimal");
        assert_eq!(table(content, options)["a"][0], expected);
    }
    for (content, expected) in [
        ("a,b\n\"1,234\",1\n\"1,250.5\",2\n", 1234.0),
        ("a,b\n\"1,234\",1\n\"12,345,678\",2\n", 1234.0),
        ("a;b\n1 234;1\n1 250,5;2\n", 1234.0),
        ("a;b\n1\u{202f}234;1\n1'250;2\n", 1234.0),
        ("a;b\n1,234;2,5\n", 1.234),
        ("a\tb\n1.234\t2.5\n", 1.234),
    ] {
        assert_eq!(table(content, json!({}))["a"][0], expected, "{content}");
    }
}

#[test]
fn a_quoted_list_beside_decimal_points_is_text_and_changes_no_other_column() {
    let content = "weight,tags\n1.234,\"1,2\"\n2.500,\"3,4\"\n";
    assert_json!(table(content, json!({})), {"weight": [1.234, 2.5], "tags": ["1,2", "3,4"]});
    for label in ["tags", "weight"] {
        assert_error(csv(content, json!({"label": label})), Format, "\"1,2\" is not a number");
    }
    assert_json!(table("a,b\n\"1,5\",1\n", json!({})), {"a": [1.5], "b": [1]});
}

#[test]
fn a_question_mark_is_missing_and_missing_values_replaces_the_marks() {
    let (content, options) = ("a,b,y\n1,u,0\n?,?,1\n-999,NA,2\n", json!({"label": "y", "categorical": ["b"]}));
    assert_error(
        csv(content, options.clone()),
        Format,
        "row 3, column \"a\": the value is missing (\"?\": see missing_values)",
    );
    assert_json!(table(content, merged(options, json!({"missing": "drop"})))["y"], [0]);
    let read = table(content, json!({"missingValues": ["?", "-999"]}));
    assert_json!(read, {"a": [1, "NaN", "NaN"], "b": ["u", "", "NA"], "y": [0, 1, 2]});
    assert_error(csv(content, json!({"missingValues": []})), Format, "\"?\" is not a number");
}

#[test]
fn true_and_false_are_1_and_0_but_classes_as_a_label_and_text_among_other_words() {
    let content = "a,b,c\nTrue,yes,FALSE\nfalse,true,TRUE\n,no,FALSE\n";
    assert_json!(table(content, json!({})), {"a": [1, 0, "NaN"], "b": ["yes", "true", "no"], "c": [0, 1, 0]});
    let labelled = csv(content, json!({"features": ["a"], "label": "c", "missing": "drop"})).unwrap();
    assert_eq!(labelled.vocabulary().classes, ["FALSE", "TRUE"]);
    assert_json!(fields(&labelled), {"x": [[1], [0]], "y": [0, 1]});
}

#[test]
fn columns_that_are_aligned_with_spaces_or_tabs_are_read_and_one_column_of_text_stays_one() {
    let expected = json!({"mpg": [18, "NaN", 9.5], "name": ["ford pinto", "vw", "fiat"], "year": [70, 71, 72]});
    for content in [
        "  mpg  name          year\n 18.0  \"ford pinto\"  70 \n    ?  vw            71\r\n  9.5  fiat          72",
        "mpg name year\n18 \"ford pinto\" 70\n? vw 71\n9.5 fiat 72\n",
        "mpg\tname\t\tyear\n18\t\"ford pinto\"\t70\n?\tvw\t\t71\n9.5\tfiat\t\t72\n",
        "mpg\t\tname\t\tyear\n18\t\t\"ford pinto\"\t\t70\n?\t\tvw\t\t71\n9.5\t\tfiat\t\t72\n",
        "mpg   name\tyear\n18    \"ford pinto\"\t70\n?     vw\t71\n9.5   fiat\t72\n",
        "Cars of the early seventies\n\nmpg name year\n18 \"ford pinto\" 70\n\n? vw 71\n9.5 fiat 72\n",
    ] {
        for options in [json!({}), json!({"delimiter": " "})] {
            assert_eq!(table(content, options), expected, "{content}");
        }
    }
    assert_json!(table("a b c\n1  3\n", json!({"delimiter": " "})), {"a": [1], "b": ["NaN"], "c": [3]});
    assert_json!(table("a\tb\tc\n1\t\t3\n\t2\t3\n", json!({})), {"a": [1, "NaN"], "b": ["NaN", 2], "c": [3, 3]});
    assert_json!(table("full name\nAda Byron\nAl Turing\n", json!({})), {"full name": ["Ada Byron", "Al Turing"]});
    assert_json!(table("address\n12 Main\n14 High\n", json!({})), {"address": ["12 Main", "14 High"]});
    assert_error(csv("1 2 3\n4 5 6\n7 8\n", json!({"header": false})), Format, "row 3 has 2 cells");
}

#[test]
fn a_column_of_many_different_codes_is_text_but_a_few_stray_words_among_numbers_are_an_error() {
    let column =
        |cell: fn(usize) -> String| format!("id,n\n{}", (0..2000).map(|at| cell(at) + ",1\n").collect::<String>());
    let codes = table(column(|at| format!("{}{at}", if at % 50 == 49 { "C" } else { "0" })), json!({}));
    assert_eq!([&codes["id"][48], &codes["id"][49]], ["048", "C49"]);
    for stray in [
        column(|at| format!("{at}{}", if at % 700 == 699 { "x" } else { "" })),
        column(|at| ["n.a.", "-", "none"].get(at % 7).map_or(at.to_string(), |&word| word.into())),
    ] {
        assert_error(csv(stray, json!({})), Format, "is not a number");
    }
}

#[test]
fn na_is_a_category_or_a_class_where_the_type_is_text_but_missing_among_classes_that_are_numbers() {
    let content = "region,digit\nNA,1\nEU,NA\n?,2\n,2\n";
    let data = csv(content, json!({"label": "digit", "categorical": ["region"], "types": "string", "missing": "drop"}))
        .unwrap();
    assert_json!(
        (data.len(), &data.vocabulary().categories, &data.vocabulary().classes),
        [2, [["region", ["?", "NA"]]], ["1", "2"]]
    );
    let data = csv(content, json!({"label": "region", "types": {"region": "string"}, "missing": "drop"})).unwrap();
    assert_eq!(data.vocabulary().classes, ["?", "NA"]);
}

#[test]
fn the_index_of_pandas_is_no_feature_unless_it_is_listed() {
    for (names, index) in [(",", "0,"), ("Unnamed: 0,", "0,"), (",Unnamed: 0.1,Unnamed: 0,", "0,0,0,"), (",,", "k,0,")]
    {
        let data = csv(format!("{names}a,y\n{index}5,1\n"), json!({"label": "y"})).unwrap();
        assert_json!((&data.vocabulary().features, &fields(&data)["x"]), [["a"], [[5]]]);
    }
    assert_json!(table("Unnamed: 0,a\n7,5\n", json!({"features": ["a", "Unnamed: 0"]}))["x"], [[5, 7]]);
    assert_json!(table(",a\n7,5\n", json!({})), {"0": [7], "a": [5]});
}

#[test]
fn spellings_that_differ_only_in_unicode_form_or_kind_of_space_are_one_category_class_or_column() {
    let spellings = ["S\u{e3}o Paulo", "Sa\u{303}o Paulo", "S\u{e3}o\u{a0}Paulo", "Sa\u{303}o\u{2009}Paulo"];
    let content = format!("cite\u{301},y\n{}", spellings.map(|name| format!("{name},{name}\n")).concat());
    let options = json!({"label": "y", "categorical": ["cit\u{e9}"]});
    let data = csv(&content, options.clone()).unwrap();
    assert_eq!(data.vocabulary().features, [format!("cit\u{e9}={}", spellings[0])]);
    assert_eq!(data.vocabulary().classes, [spellings[0]]);
    assert_json!(table(&content, merged(options, json!({"classes": ["x", spellings[3]]})))["y"], [1, 1, 1, 1]);
}

#[test]
fn an_error_says_that_a_file_is_of_another_format_or_that_a_column_holds_dates() {
    let cases: [(&[u8], &str); 6] = [
        (b"{\"a\": 1}\n{\"a\": 2}\n", "JSON"),
        (b"\xef\xbb\xbf[\n  {\n    \"a\": 1\n  }\n]", "JSON"),
        (b"[1, 2]\n[3, 4]\n", "JSON"),
        (b"PAR1\x15\x04\x15\0", "Parquet"),
        (b"PK\x03\x04\x14\0", "spreadsheet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "spreadsheet"),
    ];
    for (content, words) in cases {
        assert_error(csv(content, json!({})), Format, words);
    }
    assert_json!(table("[0-5],[id]\n1,2\n", json!({})), {"[0-5]": [1], "[id]": [2]});
    for date in
        "2020-03-01|2020-03-01T10:15:00Z|1/3/20 10:15|01.03.2020|1 March 2020|01-Mar-20|10:15|2020-03".split('|')
    {
        let words = "is a date or a time: leave the column out with features";
        assert_error(csv(format!("when,y\n{date},1\n"), json!({"label": "y"})), Format, words);
    }
}

const TRAIN: &str = "age;income;town;y\n30;5000,5;east;no\n50;6000;west;yes\n";

fn model(content: &str) -> Dataset {
    csv(content, json!({"label": "y", "categorical": ["town"], "missing": "nan"})).unwrap()
}

fn like(other: &Dataset, content: &str, options: Value) -> Result<Dataset> {
    let Json::Object(mut options) = parsed(&options) else { unreachable!() };
    options.push(("like".into(), other.write()));
    run(AnyReader::named("fromCsv", &Json::Object(options), &[])?, named(&[("t.csv", content)]))
}

#[test]
fn like_takes_the_options_columns_classes_and_categories_of_another_table_and_a_label_may_be_absent() {
    let train = model(TRAIN).split(&[0.5, 0.5], 0).unwrap().remove(0);
    let open = |content| like(&train, content, json!({}));
    assert_json!(fields(&open("id,Y,Town,income,AGE\n1,yes,west,7000,\n").unwrap()), {"x": [["NaN", 7000, 0, 1]], "y": [1]});
    assert_json!(fields(&open("town,income,age\neast,1,2\n").unwrap()), {"x": [[2, 1, 1, 0]]});
    assert_eq!(like(&train, "town,age,income,y\neast,,2,no\n", json!({"missing": "drop"})).unwrap().len(), Some(0));
    assert_error(open("town,age,y\neast,1,no\n"), InvalidOption, "like or features names \"income\"");
    assert_error(open("town,age,income,y\nnorth,1,2,no\n"), Format, "\"north\" is not among");
    assert_error(csv(TRAIN, json!({"like": {}})), InvalidOption, "like: expected a dataset");
    let columns = like(&csv("code,n\nA1,1\n", json!({})).unwrap(), "extra,N,code\n0,2,007\n", json!({})).unwrap();
    assert_json!((names(&whole(&columns).unwrap()), fields(&columns)), [["code", "n"], {"code": ["007"], "n": [2]}]);
}

#[test]
fn concat_lines_features_and_fields_up_by_name_and_refuses_what_it_cannot_line_up() {
    let swapped = "y,Town,Income,age\nyes,west,7000,40\nno,east,8000,20\n";
    let (first, second) = (model(TRAIN), model(swapped));
    let after_first = |other| Dataset::concat(&[first.clone(), other]);
    let joined =
        Dataset::concat(&[after_first(second.subset(vec![0]).unwrap()).unwrap(), second.subset(vec![1]).unwrap()]);
    assert_json!(
        fields(&joined.unwrap())["x"],
        [[30, 5000.5, 1, 0], [50, 6000, 0, 1], [40, 7000, 0, 1], [20, 8000, 1, 0]]
    );
    assert_error(after_first(model(&swapped.replace("age", "years"))), InvalidData, "only one has \"age\"");
    for changed in
        [transform(&second, &["x"], json!([{"normalize": {"mean": [1, 2, 3, 4]}}])).unwrap(), mapped(&second)]
    {
        assert_error(after_first(changed), InvalidData, "open the others with the first one as like");
    }
    let labels = [first, second].map(|data| data.select(&["y"]).unwrap());
    assert_json!(fields(&Dataset::concat(&labels).unwrap()), {"y": [0, 1, 1, 0]});
    let years = ["2019,2020,y\n1,2,0\n", "2020,2019,y\n4,3,0\n"]
        .map(|text| csv(text, json!({"header": 1, "label": "y"})).unwrap());
    assert_json!(fields(&Dataset::concat(&years).unwrap())["x"], [[1, 2], [3, 4]]);
    let columns = ["a,b\n1,2\n", "b,a\n4,3\n"].map(|text| csv(text, json!({})).unwrap());
    let last = Dataset::concat(&columns).unwrap().subset(vec![1]).unwrap();
    assert_json!((names(&whole(&last).unwrap()), fields(&last)), [["a", "b"], {"a": [3], "b": [4]}]);
}
