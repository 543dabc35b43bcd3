// A finished job with the outputs of `variability` and `classify-3d`, made up so that their truth is known.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const [PARTICLES, CLASSES, FRAMES] = [2000, 14, 5];
const BOX = 24;

/** Two balls, of which the second lies at this angle and has this radius. */
function molecule(angle: number, radius = 3.5): Float32Array {
  return Float32Array.from({ length: BOX ** 3 }, (_, i) => {
    const [x, y, z] = [i, i / BOX, i / BOX ** 2].map((place) => (Math.floor(place) % BOX) - BOX / 2);
    const ball = (dx: number, dy: number, size: number) =>
      1 / (1 + Math.exp(2 * (Math.hypot(x - dx, y - dy, z) - size)));
    return Math.max(ball(0, -3, 5), ball(7 * Math.sin(angle), 7 * Math.cos(angle) - 3, radius));
  });
}

function mrc(values: Float32Array): Buffer {
  const head = new ArrayBuffer(1024);
  const [words, reals] = [new Int32Array(head), new Float32Array(head)];
  words.set([BOX, BOX, BOX, 2, 0, 0, 0, BOX, BOX, BOX]);
  reals.set([5 * BOX, 5 * BOX, 5 * BOX, 90, 90, 90], 10);
  words.set([1, 2, 3], 16);
  words[22] = 1;
  new Uint8Array(head).set([...Buffer.from("MAP DD")], 208);
  return Buffer.concat([new Uint8Array(head), new Uint8Array(values.buffer)]);
}

function star(name: string, rows: Record<string, string | number>[]): string {
  const labels = Object.keys(rows[0]).map((label) => `_${label}\n`);
  return `data_${name}\n\nloop_\n${labels.join("")}${rows.map((row) => Object.values(row).join(" ")).join("\n")}\n\n`;
}

/** The first coordinate rises with the row, and so does the class; the last classes are the smallest. */
export const particles = Array.from({ length: PARTICLES }, (_, row) => ({
  rlnImageName: `${row + 1}@absent.mrcs`,
  rlnOpticsGroup: 1,
  rlnDefocusU: 10_000 + ((row * 7919) % 10_000),
  rlnClassNumber: 1 + Math.floor(CLASSES * (row / PARTICLES) ** 1.3),
  frazilLatent1: Number(((6 * row) / PARTICLES - 3).toFixed(4)),
  frazilLatent2: Number((Math.sin(row * row) + Math.cos(row * 1.7)).toFixed(4)),
  frazilLatent3: Number(Math.sin(row * 2.3).toFixed(4)),
}));

/** Replaces the results of the finished job in this folder. */
export function makeStates(folder: string) {
  const record = JSON.parse(readFileSync(join(folder, "job.json"), "utf8"));
  const write = (file: string, content: string | Buffer) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), content);
  };
  const declare = (name: string, kind: string, file: string) =>
    record.outputs.push({ name, kind, file, help: "" });
  const optics = { rlnOpticsGroup: 1, rlnImagePixelSize: 5, rlnImageSize: BOX, rlnVoltage: 300 };
  write("particles.star", star("optics", [optics]) + star("particles", particles));

  const consensus = molecule(0);
  for (let number = 1; number <= CLASSES; number++) {
    const map = molecule(0.2 * (number - 7));
    for (const [noun, values] of Object.entries({
      class: map,
      difference: map.map((value, i) => value - consensus[i]),
    })) {
      const name = `${noun}_${String(number).padStart(2, "0")}`;
      write(`${name}.mrc`, mrc(values));
      declare(name, "map", `${name}.mrc`);
    }
  }
  const series = Array.from({ length: 3 * FRAMES }, (_, i) => {
    const [component, frame] = [1 + Math.floor(i / FRAMES), 1 + (i % FRAMES)];
    const [latent, file] = [frame - 3, `series/component_0${component}/frame_0${frame}.mrc`];
    write(file, mrc(component === 1 ? molecule(0.3 * latent) : molecule(0, 3.5 + latent / (component - 1))));
    return { frazilComponent: component, frazilFrame: frame, frazilLatent: latent, frazilFrameFile: file };
  });
  write("series/series.star", star("series", series));
  declare("series", "other", "series/");
  write("job.json", JSON.stringify(record));
}
