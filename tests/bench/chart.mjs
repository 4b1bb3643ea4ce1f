/** An SVG of ratios and their targets, as bars on a logarithmic scale. */
export function chart(ratios) {
  const [left, row, ticks] = [290, 24, [0.5, 1, 2, 5, 10, 20, 50]];
  const [x, bottom] = [(value) => Math.round(left + 210 * Math.log10(2 * value)), row * ratios.length + 30];
  const bars = ratios.map(({ name, value, target }, at) => {
    const y = 30 + row * at;
    return `<text x="${left - 8}" y="${y + 14}" text-anchor="end">${name}</text>
<path d="M${x(1)} ${y + 10}H${x(value)}" stroke="${value >= target ? "#0b62d6" : "#d9822b"}" stroke-width="16"/>
<path d="M${x(target)} ${y}v20" stroke="#000" stroke-width="2"/>
<text x="${x(Math.max(value, target)) + 6}" y="${y + 14}">${value.toFixed(value < 10 ? 2 : 0)}×</text>`;
  });
  const rules = ticks.map(
    (tick) =>
      `<path d="M${x(tick)} 26V${bottom}" stroke="#ddd"/><text x="${x(tick)}" y="${bottom + 14}" text-anchor="middle">${tick}×</text>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="${bottom + 24}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="${left}" y="16">batchline's rate over its peer's. The black mark is the target.</text>
${[...rules, ...bars].join("\n")}
</svg>
`;
}
