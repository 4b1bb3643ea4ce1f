import assert from "node:assert/strict";
import { test } from "node:test";
import { concat, fromCsv } from "batchline";
import { gzip, join, nested } from "../support/formats.mjs";
import { fails, range, whole } from "../support/helpers.mjs";

const open = (content, options) => fromCsv(new File([content], "t.csv"), options);
const table = async (content, options) =>
  Object.fromEntries(Object.entries(await whole(open(content, options))).map(([name, field]) => [name, nested(field)]));
const utf16 = (text) => Uint16Array.from(text, (character) => character.charCodeAt(0));

const CLEAN = 'mass,size,town,note,kind\n1250.5,3,Köln,"a, ""b""\nc",cat\n-0.25,NA,Bonn,,dog\n7,12,Köln,x,ant\n';
const SAVED = {
  "semicolons and decimal commas":
    'mass;size;town;note;kind\n1.250,5;3;Köln;"a, ""b""\nc";cat\n-0,25;;Bonn;;dog\n7;12;Köln;x;ant',
  tabs: 'mass\tsize\ttown\tnote\tkind\n1 250,5\t3\tKöln\t"a, ""b""\nc"\tcat\n\u22120,25\tN/A\tBonn\t\tdog\n7\t12\tKöln\tx\tant\n',
  "a BOM and CRLF": `\ufeff${CLEAN.replace(/\n(?!c")/g, "\r\n")}`,
  "CR alone": CLEAN.replace(/\n(?!c")/g, "\r"),
  "UTF-16": utf16(`\ufeff${CLEAN}`),
  "a title": `Animals, 2024\nby "the" zoo\n\n${CLEAN}`,
  "a spreadsheet's title and empty rows": `Animals,,,,\n,,,,\n${CLEAN.replace("dog\n", "dog\n,,,,\n  \n")}\n\n`,
  "spaces and trailing commas":
    'mass , size, town, note, kind,\n"1,250.5", 3 , Köln, "a, ""b""\nc" , cat,\n-.25, , Bonn, , dog,\n7e0,12,Köln,x,ant,\n',
  gzip: await gzip(CLEAN),
};
const MODEL = { features: ["mass", "size", "town"], label: "kind", categorical: ["town"], missing: "nan" };
const X = [
  [1250.5, 3, 0, 1],
  [-0.25, NaN, 1, 0],
  [7, 12, 0, 1],
];

for (const [how, content] of Object.entries({ commas: CLEAN, ...SAVED })) {
  test(`a table saved with ${how} gives the same result`, async () => {
    assert.deepEqual(await table(content), {
      mass: [1250.5, -0.25, 7],
      size: [3, NaN, 12],
      town: ["Köln", "Bonn", "Köln"],
      note: ['a, "b"\nc', "", "x"],
      kind: ["cat", "dog", "ant"],
    });
    assert.deepEqual(await table(content, MODEL), { x: X, y: [1, 2, 0] });
  });
}

test("names match in any letter case and with any spaces, and say what the numbers mean", async () => {
  const data = await open(CLEAN.replace(/.*/, " MASS,Size ,TOWN,note,  Kind"), MODEL);
  const { x, y } = await whole(data);
  assert.deepEqual([nested(x), x.dtype, y.dtype], [X, "float32", "int32"]);
  for (const { classes, categories, features } of [
    data,
    data.split([0.5, 0.5])[1].map((sample) => sample),
    concat([data, data]),
  ]) {
    assert.deepEqual(
      [classes, categories, features],
      [["ant", "cat", "dog"], { town: ["Bonn", "Köln"] }, ["mass", "size", "town=Bonn", "town=Köln"]],
    );
  }
});

test("missing cells are an error in x and y, unless they are dropped or NaN", async () => {
  await fails(
    open(CLEAN, { ...MODEL, missing: undefined }),
    "FORMAT",
    't.csv: row 3, column "size": the value is missing',
  );
  const dropped = await open(CLEAN, { ...MODEL, missing: "drop" });
  assert.deepEqual([dropped.length, dropped.classes, dropped.categories], [2, ["ant", "cat"], { town: ["Köln"] }]);
  assert.deepEqual(await table("a,b\n1,u\n2,\n3,v\n", { categorical: ["b"], missing: "nan" }), {
    x: [
      [1, 1, 0],
      [2, NaN, NaN],
      [3, 0, 1],
    ],
  });
  await fails(open("a,b\n1,u\n2,\n", { label: "b", missing: "nan" }), "FORMAT", "the class is missing");
});

test("a stray word among numbers is an error with its row and column, however late it comes", async () => {
  const rows = range(40_000).map((row) => `${row},${row === 39_000 ? "twelve" : row}\n`);
  for (const options of [{}, { label: "b" }, { features: ["b"] }]) {
    await fails(open(`a,b\n${rows.join("")}`, options), "FORMAT", 'row 39002, column "b": "twelve" is not a number');
  }
  await fails(open("a,b\n1,-\n2,-\n3,5\n"), "FORMAT", 'row 2, column "b": "-" is not a number');
  assert.equal((await table(`a,b\n${rows.join("")}`, { types: { B: "string" } })).b[39_000], "twelve");
});

test("what the first rows do not show is settled by the later ones", async () => {
  const { a, b } = await table(`a;b\n${"1.000;\n".repeat(1000)}1.002,5;text\n`);
  assert.deepEqual([a[0], a[1000], b[0], b[1000]], [1000, 1002.5, "", "text"]);
});

test("where a file is ambiguous or foreign, the error names the option that settles it", async () => {
  const cases = [
    ["a;b\n1.234;5\n", "give decimal", { decimal: "," }, { a: [1234], b: [5] }],
    ['a,b\n"1,234",5\n', "give decimal", { decimal: "." }, { a: [1234], b: [5] }],
    ["1,2\n3,4\n", "give header as 1 or as false", { header: false }, { 0: [1, 3], 1: [2, 4] }],
    ["T\n1,2\n3,4,\n", "header", { header: 2 }, { 1: [3], 2: [4] }],
    [
      join("a,b\n1,", [0xe9], "\n"),
      "row 2 is not UTF-8 text: if the file is text, give its encoding",
      { encoding: "latin1" },
      { a: [1], b: ["é"] },
    ],
    [utf16("a,b\n1,2\n"), "such as utf-16le", { encoding: "UTF-16LE" }, { a: [1], b: [2] }],
    ["x,y,z\na,b\n1,2\n", "see header and delimiter", { header: 2 }, { a: [1], b: [2] }],
  ];
  for (const [content, words, options, expected] of cases) {
    await fails(open(content), "FORMAT", words);
    assert.deepEqual(await table(content, options), expected);
  }
});

test("a broken table is an error with its place, and loses no row in silence", async () => {
  const cases = [
    ['a,b\n1,"open\n2,x\n3,y\n', "row 2, cell 2: a quote opens here and never closes"],
    ['a,b\n1,"open\n2,"x"\n', "row 2, cell 2: text follows the closing quote"],
    ["a,b,c\n1,2,3\n4,5,6\n7,8", "row 4 has 2 cells, but the table has 3 columns"],
    ["a,b\n1,2\n3,4\n5,6,7\n", "row 4 has 3 cells"],
    ["a;b\n1,5;1\n2,5;2\n3.5;3\n", 'row 4, column "a": "3.5" is not a number with the decimal comma'],
    ["PK\x03\x04 workbook", "an Excel workbook"],
    ["\n\n", "no rows"],
  ];
  for (const [content, words] of cases) await fails(open(content), "FORMAT", words);
  await fails(open(CLEAN, { label: "weight" }), "INVALID_OPTION", 'label names "weight", but the columns are ["mass"');
  await fails(open("a,,b\n0,5,6\n", { label: "b" }), "INVALID_OPTION", "has no name: list the features");
  await fails(open(CLEAN, { label: "kind", missing: "nan" }), "FORMAT", "list it in categorical");
});

test("one column, no rows, long identifiers and quotes in tab-separated text are read as they are meant", async () => {
  assert.deepEqual(await table("x\n1,5\n2\n2,25\n"), { x: [1.5, 2, 2.25] });
  assert.deepEqual(await table('Title\n\nx\n1\n""\n\n3\n'), { x: [1, NaN, 3] });
  assert.equal((await open("a,b\n")).length, 0);
  assert.deepEqual(await table("id,n\n1234567890123456789,1\n"), { id: ["1234567890123456789"], n: [1] });
  assert.deepEqual(await table('a\tb\n"Big" dog\t1\n"open\t2\n'), { a: ['"Big" dog', '"open'], b: [1, 2] });
  assert.deepEqual(await table("a,b\n007,NA\n", { types: "string" }), { a: ["007"], b: ["NA"] });
});

test("a second file numbers its classes and categories as the first does", async () => {
  const [train, other] = [await open(CLEAN, MODEL), "mass,size,town,kind\n1,2,Köln,dog\n"];
  const like = { ...MODEL, classes: train.classes, categories: train.categories };
  assert.deepEqual(await table(other, like), { x: [[1, 2, 0, 1]], y: [2] });
  await fails(open(other.replace("dog", "elk"), like), "FORMAT", '"elk" is not among the classes');
  const own = await open(other, MODEL);
  await fails(() => concat([train, own]), "INVALID_DATA", "different classes");
  assert.deepEqual((await open("a,b\n1,10\n2,9\n", { label: "b", types: { b: "string" } })).classes, ["9", "10"]);
});

test("no row is taken for a title, or swallowed by quotes, in silence", async () => {
  assert.deepEqual(await table("1,\n3,4\n7,8", { header: false }), { 0: [1, 3, 7], 1: [NaN, 4, 8] });
  assert.deepEqual(await table("Title\n\n3,4\n", { header: false }), { 0: [3], 1: [4] });
  assert.deepEqual(await table("Sales, by town\n\ntown,sum\nBonn,4\n"), { town: ["Bonn"], sum: [4] });
  const cases = [
    [
      "genres\nAction|Comedy\nDrama|War\n",
      "give header as 1 or as 2",
      { header: 1 },
      { genres: ["Action|Comedy", "Drama|War"] },
    ],
    ["id,tags (a;b)\n1,x;y\n", "give delimiter", { delimiter: "," }, { id: [1], "tags (a;b)": ["x;y"] }],
    ['id\tw\n1\t"\n2\ta\n3\t"\n', "give quoted", { quoted: false }, { id: [1, 2, 3], w: ['"', "a", '"'] }],
  ];
  for (const [content, words, options, expected] of cases) {
    await fails(open(content), "FORMAT", words);
    assert.deepEqual(await table(content, options), expected);
  }
});

test("long numbers and units change no type in silence, and NA can be a name", async () => {
  await fails(open("a\n1\noops\n12345678901234567891\n5\n"), "FORMAT", '"oops" is not a number');
  assert.deepEqual(await table("a\n1\n10000000000000000\n"), { a: [1, 1e16] });
  await fails(open("a,b\n1,$5.00\n2,$6.50\n", { label: "b" }), "FORMAT", '"$5.00" is not a number');
  assert.deepEqual(await table("a,b\n1,NA\n2,\n", { types: { b: "string" }, missing: "drop" }), { a: [1], b: ["NA"] });
  assert.deepEqual((await table('a,b\n1,NA\n2,"1,2"\n', { label: "b", classes: ["1,2", "NA"] })).y, [1, 0]);
});

test("a gzipped table with long runs of one value is not taken for a bomb", async () => {
  const varied = (from) => range(1000, 1000 * from).map((at) => `${(at * 7919) % 10_007}\n`);
  const text = `a\n${range(60)
    .map((at) => "0.0\n".repeat(60_000) + varied(at).join(""))
    .join("")}`;
  assert.equal((await fromCsv(await gzip(text))).length, 60 * 61_000);
});
