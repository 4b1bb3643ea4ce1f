// In a page, this stands in for node:test. It only collects the tests.
export const tests = [];

export function test(name, body) {
  tests.push({ name, body });
}
