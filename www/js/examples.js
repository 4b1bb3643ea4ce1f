// Made-up data, for visitors who have none at hand.

/** Drawings in three folders. */
export function examplePictures() {
  const drawings = Object.entries({ triangle: 3, square: 4, hexagon: 6 }).flatMap(([name, corners]) =>
    Array.from({ length: 8 }, async (_, at) => {
      const canvas = new OffscreenCanvas(320, 240);
      const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
      for (const [top, lightness] of [
        [0, 82],
        [170, 62],
      ]) {
        pen.fillStyle = `hsl(${45 * at} 45% ${lightness}%)`;
        pen.fillRect(0, top, 320, 240);
      }
      for (let corner = 0; corner < corners; corner++) {
        const angle = at + (2 * Math.PI * corner) / corners;
        pen.lineTo(160 + 75 * Math.cos(angle), 120 + 75 * Math.sin(angle));
      }
      pen.fillStyle = `hsl(${45 * at + 160} 60% 38%)`;
      pen.fill();
      const file = new File([await canvas.convertToBlob({ type: "image/jpeg" })], `${at}.jpg`);
      return Object.defineProperty(file, "webkitRelativePath", { value: `shapes/${name}/${file.name}` });
    }),
  );
  return Promise.all(drawings);
}

export function exampleTable() {
  const row = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    [
      at % 23 ? 40 + ((at * 37) % 90) : "NA",
      1 + (at % 4),
      ["centre", "harbour", "hills"][at % 3],
      at % 5 < 2 ? "yes" : "no",
    ].join();
  return new File([["area,rooms,district,sold", ...Array.from({ length: 200 }, row)].join("\n")], "flats.csv");
}

/** A head of sorts: a shell, with ripples and two hollows inside. */
export function exampleVolume() {
  const [nx, ny, nz] = [96, 112, 88];
  const data = Uint8Array.from({ length: nx * ny * nz }, (_, at) => {
    const [x, y, z] = [Math.floor(at / nz / ny) / nx, (Math.floor(at / nz) % ny) / ny, (at % nz) / nz].map(
      (place) => 2.2 * place - 1.1,
    );
    const [radius, hollow] = [Math.hypot(x, y, z), Math.hypot(5 * Math.abs(x) - 1, 2.5 * y, 4 * z)];
    if (radius > 0.85) return radius > 0.9 && radius < 1 ? 240 : 0;
    return hollow < 0.8 ? 25 : 140 + 45 * Math.sin(13 * x + 3 * Math.sin(9 * y)) * Math.cos(11 * z + 7 * y);
  });
  return { data, shape: [1, nx, ny, nz] };
}
