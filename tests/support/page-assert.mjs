// In a page, this stands in for the part of node:assert/strict that the tests use.
function show(value) {
  return JSON.stringify(value, (_, item) => {
    if (ArrayBuffer.isView(item)) return [item.constructor.name, ...item];
    if (item?.constructor === Object) return Object.fromEntries(Object.entries(item).sort());
    return typeof item === "bigint" || item === undefined || Number.isNaN(item) ? `<${item}>` : item;
  });
}

function ok(holds, message = "the condition does not hold") {
  if (!holds) throw new Error(message);
}

export default {
  ok,
  equal: (actual, expected) => ok(Object.is(actual, expected), `${show(actual)} is not ${show(expected)}`),
  deepEqual: (actual, expected) => ok(show(actual) === show(expected), `${show(actual)} is not ${show(expected)}`),
  notDeepEqual: (actual, other) => ok(show(actual) !== show(other), `both are ${show(actual)}`),
};
