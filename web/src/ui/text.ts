// Numbers, times and names as people read them.

export const count = (value: number) => value.toLocaleString("en");

export const counted = (value: number, noun: string, plural = `${noun}s`) =>
  `${count(value)} ${value === 1 ? noun : plural}`;

export function rounded(value: number | null | undefined, digits = 3): string {
  if (value == null || !Number.isFinite(value)) return "–";
  return Math.abs(value) >= 10 ** digits
    ? count(Math.round(value))
    : String(Number(value.toPrecision(digits)));
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${rounded(bytes / 1000 ** power, power > 0 ? 2 : 3)} ${["B", "kB", "MB", "GB", "TB"][power] ?? ""}`;
}

export function duration(seconds: number): string {
  if (seconds < 59.5) return `${rounded(seconds, 2)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const when = (time: string | null) =>
  time && !Number.isNaN(Date.parse(time)) ? DATE.format(new Date(time)) : "";

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

const NAMES: Record<string, string | undefined> = {
  auto: "Automatic processing",
  motion: "Motion correction",
  ctf: "CTF estimation",
  "classify-2d": "2D classification",
  "classify-3d": "3D classification",
  variability: "3D variability",
  flex: "Flexible refinement",
  live: "Live processing",
  refine: "Refinement",
  "refine-heterogeneous": "Heterogeneous refinement",
  "refine-nonuniform": "Non-uniform refinement",
  "refine-local": "Local refinement",
  "refine-ctf": "CTF refinement",
  polish: "Polishing",
  subtract: "Subtraction",
  external: "External results",
};

/** Of a job type, an input, an output or a parameter. */
export const nameOf = (word: string) =>
  capitalised(
    word
      .replace(/[-_]/g, " ")
      .replace(/\b(ctf|gpu|eer|fsc|[ab])(s?)\b/g, (_, short: string, s: string) => short.toUpperCase() + s),
  );

export const typeName = (type: string) => NAMES[type] ?? nameOf(type || "unknown");
