// What the cells of a table mean, and how two tables line up. csv.test.mjs has how their files are saved.
import assert from "node:assert/strict";
import { test } from "node:test";
import { concat, fromCsv, normalize } from "batchline";
import { join, nested } from "../support/formats.mjs";
import { fails, range, whole } from "../support/helpers.mjs";

const open = (content, options) => fromCsv(new File([content], "t.csv"), options);
const fieldsOf = async (data) =>
  Object.fromEntries(Object.entries(await whole(data)).map(([name, field]) => [name, nested(field)]));
const table = (content, options) => fieldsOf(open(content, options));

test("digits are joined only where the option or their own column shows thousands", async () => {
  const unclear = [
    ["a;b\n1.234;2,5\n", { decimal: "," }, 1234],
    ['a,b\n"1,234",2.5\n', { decimal: "." }, 1234],
    ["a\tb\n1,234\t1,2\n", { decimal: "," }, 1.234],
    ["a;b\n1.234;1\n2,5;2\n", { decimal: "," }, 1234],
    ["a,b\n170 180 182,1\n", { decimal: "." }, 170180182],
    ["a,b\n1 250,1\n", { types: { a: "number" } }, 1250],
    ['a,b\n"170,180,182",1\n', { decimal: "." }, 170180182],
    ["a,b\n192.168.100.200,1\n", { types: { a: "string" } }, "192.168.100.200"],
  ];
  for (const [content, options, expected] of unclear) {
    for (const asked of [{}, { features: ["a"] }]) await fails(open(content, asked), "FORMAT", 'row 2, column "a"');
    await fails(open(content), "FORMAT", "give decimal");
    assert.equal((await table(content, options)).a[0], expected);
  }
  const shown = [
    ['a,b\n"1,234",1\n"1,250.5",2\n', 1234],
    ['a,b\n"1,234",1\n"12,345,678",2\n', 1234],
    ["a;b\n1 234;1\n1 250,5;2\n", 1234],
    ["a;b\n1\u202f234;1\n1'250;2\n", 1234],
    ["a;b\n1,234;2,5\n", 1.234],
    ["a\tb\n1.234\t2.5\n", 1.234],
  ];
  for (const [content, expected] of shown) assert.equal((await table(content)).a[0], expected);
});

test("a quoted list beside decimal points is text, and changes no other column", async () => {
  const content = 'weight,tags\n1.234,"1,2"\n2.500,"3,4"\n';
  assert.deepEqual(await table(content), { weight: [1.234, 2.5], tags: ["1,2", "3,4"] });
  for (const options of [{ label: "tags" }, { label: "weight" }])
    await fails(open(content, options), "FORMAT", '"1,2" is not a number');
  assert.deepEqual(await table('a,b\n"1,5",1\n'), { a: [1.5], b: [1] });
});

test("a question mark is missing, and missingValues replaces the marks", async () => {
  const content = "a,b,y\n1,u,0\n?,?,1\n-999,NA,2\n";
  const options = { label: "y", categorical: ["b"] };
  await fails(open(content, options), "FORMAT", 'row 3, column "a": the value is missing ("?": see missingValues)');
  assert.deepEqual((await table(content, { ...options, missing: "drop" })).y, [0]);
  assert.deepEqual(await table(content, { missingValues: ["?", "-999"] }), {
    a: [1, NaN, NaN],
    b: ["u", "", "NA"],
    y: [0, 1, 2],
  });
  await fails(open(content, { missingValues: [] }), "FORMAT", '"?" is not a number');
});

test("true and false are 1 and 0, but classes as a label and text among other words", async () => {
  const content = "a,b,c\nTrue,yes,FALSE\nfalse,true,TRUE\n,no,FALSE\n";
  assert.deepEqual(await table(content), { a: [1, 0, NaN], b: ["yes", "true", "no"], c: [0, 1, 0] });
  const labelled = await open(content, { features: ["a"], label: "c", missing: "drop" });
  assert.deepEqual([labelled.classes, await fieldsOf(labelled)], [["FALSE", "TRUE"], { x: [[1], [0]], y: [0, 1] }]);
});

test("columns that are aligned with spaces or tabs are read, and one column of text stays one", async () => {
  const expected = { mpg: [18, NaN, 9.5], name: ["ford pinto", "vw", "fiat"], year: [70, 71, 72] };
  for (const content of [
    '  mpg  name          year\n 18.0  "ford pinto"  70 \n    ?  vw            71\r\n  9.5  fiat          72',
    'mpg name year\n18 "ford pinto" 70\n? vw 71\n9.5 fiat 72\n',
    'mpg\tname\t\tyear\n18\t"ford pinto"\t70\n?\tvw\t\t71\n9.5\tfiat\t\t72\n',
    'mpg\t\tname\t\tyear\n18\t\t"ford pinto"\t\t70\n?\t\tvw\t\t71\n9.5\t\tfiat\t\t72\n',
    'mpg   name\tyear\n18    "ford pinto"\t70\n?     vw\t71\n9.5   fiat\t72\n',
    'Cars of the early seventies\n\nmpg name year\n18 "ford pinto" 70\n\n? vw 71\n9.5 fiat 72\n',
  ]) {
    for (const options of [{}, { delimiter: " " }]) assert.deepEqual(await table(content, options), expected);
  }
  assert.deepEqual(await table("a b c\n1  3\n", { delimiter: " " }), { a: [1], b: [NaN], c: [3] });
  assert.deepEqual(await table("a\tb\tc\n1\t\t3\n\t2\t3\n"), { a: [1, NaN], b: [NaN, 2], c: [3, 3] });
  assert.deepEqual(await table("full name\nAda Byron\nAl Turing\n"), { "full name": ["Ada Byron", "Al Turing"] });
  assert.deepEqual(await table("address\n12 Main\n14 High\n"), { address: ["12 Main", "14 High"] });
  await fails(open("1 2 3\n4 5 6\n7 8\n", { header: false }), "FORMAT", "row 3 has 2 cells");
});

test("a column of many different codes is text, but a few stray words among numbers are an error", async () => {
  const column = (cell) =>
    `id,n\n${range(2000)
      .map((at) => `${cell(at)},1\n`)
      .join("")}`;
  assert.deepEqual((await table(column((at) => (at % 50 === 49 ? `C${at}` : `0${at}`)))).id.slice(48, 50), [
    "048",
    "C49",
  ]);
  for (const stray of [
    (at) => (at % 700 === 699 ? `${at}x` : at),
    (at) => ["n.a.", "-", "none", at, at, at, at][at % 7],
  ])
    await fails(open(column(stray)), "FORMAT", "is not a number");
});

test("NA is a category or a class where the type is text, but missing among classes that are numbers", async () => {
  const content = "region,digit\nNA,1\nEU,NA\n?,2\n,2\n";
  const options = { label: "digit", categorical: ["region"], types: "string", missing: "drop" };
  const data = await open(content, options);
  assert.deepEqual([data.length, data.categories.region, data.classes], [2, ["?", "NA"], ["1", "2"]]);
  assert.deepEqual((await open(content, { label: "region", types: { region: "string" }, missing: "drop" })).classes, [
    "?",
    "NA",
  ]);
});

test("pandas' index is no feature unless it is listed", async () => {
  for (const [names, index] of [
    [",", "0,"],
    ["Unnamed: 0,", "0,"],
    [",Unnamed: 0.1,Unnamed: 0,", "0,0,0,"],
    [",,", "k,0,"],
  ]) {
    const data = await open(`${names}a,y\n${index}5,1\n`, { label: "y" });
    assert.deepEqual([data.features, (await fieldsOf(data)).x], [["a"], [[5]]]);
  }
  assert.deepEqual((await table("Unnamed: 0,a\n7,5\n", { features: ["a", "Unnamed: 0"] })).x, [[5, 7]]);
  assert.deepEqual(await table(",a\n7,5\n"), { 0: [7], a: [5] });
});

test("spellings that differ only in Unicode form or kind of space are one category, class or column", async () => {
  const spellings = ["S\u00e3o Paulo", "Sa\u0303o Paulo", "S\u00e3o\u00a0Paulo", "Sa\u0303o\u2009Paulo"];
  const content = `cite\u0301,y\n${spellings.map((name) => `${name},${name}\n`).join("")}`;
  const data = await open(content, { label: "y", categorical: ["cit\u00e9"] });
  assert.deepEqual([data.features, data.classes], [[`cit\u00e9=${spellings[0]}`], [spellings[0]]]);
  assert.deepEqual(
    (await table(content, { label: "y", categorical: ["cit\u00e9"], classes: ["x", spellings[3]] })).y,
    [1, 1, 1, 1],
  );
});

test("an error says that a file is of another format, or that a column holds dates", async () => {
  for (const [content, words] of [
    ['{"a": 1}\n{"a": 2}\n', "JSON"],
    ['\ufeff[\n  {\n    "a": 1\n  }\n]', "JSON"],
    ["[1, 2]\n[3, 4]\n", "JSON"],
    [join("PAR1", [0x15, 4, 0x15, 0]), "Parquet"],
    [join("PK", [3, 4, 20, 0]), "spreadsheet"],
    [join([0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1]), "spreadsheet"],
  ])
    await fails(open(content), "FORMAT", words);
  assert.deepEqual(await table("[0-5],[id]\n1,2\n"), { "[0-5]": [1], "[id]": [2] });
  for (const date of [
    "2020-03-01",
    "2020-03-01T10:15:00Z",
    "1/3/20 10:15",
    "01.03.2020",
    "1 March 2020",
    "01-Mar-20",
    "10:15",
    "2020-03",
  ])
    await fails(
      open(`when,y\n${date},1\n`, { label: "y" }),
      "FORMAT",
      "is a date or a time: leave the column out with features",
    );
});

const TRAIN = "age;income;town;y\n30;5000,5;east;no\n50;6000;west;yes\n";
const MODEL = { label: "y", categorical: ["town"], missing: "nan" };

test("like takes another table's options, columns, classes and categories, and a label may be absent", async () => {
  const [train] = (await open(TRAIN, MODEL)).split([0.5, 0.5]);
  assert.deepEqual(await table("id,Y,Town,income,AGE\n1,yes,west,7000,\n", { like: train }), {
    x: [[NaN, 7000, 0, 1]],
    y: [1],
  });
  assert.deepEqual(await table("town,income,age\neast,1,2\n", { like: train }), { x: [[2, 1, 1, 0]] });
  assert.deepEqual((await open("town,age,income,y\neast,,2,no\n", { like: train, missing: "drop" })).length, 0);
  await fails(open("town,age,y\neast,1,no\n", { like: train }), "INVALID_OPTION", 'like or features names "income"');
  await fails(open("town,age,income,y\nnorth,1,2,no\n", { like: train }), "FORMAT", '"north" is not among');
  await fails(open(TRAIN, { like: {} }), "INVALID_OPTION", "like: expected a dataset");
  const fields = await open("code,n\nA1,1\n");
  assert.deepEqual(Object.entries(await table("extra,N,code\n0,2,007\n", { like: fields })), [
    ["code", ["007"]],
    ["n", [2]],
  ]);
});

test("concat lines features and fields up by name, and refuses what it cannot line up", async () => {
  const first = await open(TRAIN, MODEL);
  const swapped = "y,Town,Income,age\nyes,west,7000,40\nno,east,8000,20\n";
  const second = await open(swapped, MODEL);
  const joined = concat([concat([first, second.subset([0])]), second.subset([1])]);
  assert.deepEqual((await fieldsOf(joined)).x.slice(1), [
    [50, 6000, 0, 1],
    [40, 7000, 0, 1],
    [20, 8000, 1, 0],
  ]);
  const renamed = await open(swapped.replace("age", "years"), MODEL);
  await fails(() => concat([first, renamed]), "INVALID_DATA", 'only one has "age"');
  for (const changed of [second.transform("x", normalize({ mean: [1, 2, 3, 4] })), second.map((sample) => sample)])
    await fails(() => concat([first, changed]), "INVALID_DATA", "open the others with the first one as like");
  assert.deepEqual((await fieldsOf(concat([first.select("y"), second.select("y")]))).y, [0, 1, 1, 0]);
  const years = ["2019,2020,y\n1,2,0\n", "2020,2019,y\n4,3,0\n"].map((text) => open(text, { header: 1, label: "y" }));
  assert.deepEqual((await fieldsOf(concat(await Promise.all(years)))).x.flat(), [1, 2, 3, 4]);
  const fields = concat([await open("a,b\n1,2\n"), await open("b,a\n4,3\n")]).subset([1]);
  assert.deepEqual(Object.entries(await fieldsOf(fields)), [
    ["a", [3]],
    ["b", [4]],
  ]);
});
