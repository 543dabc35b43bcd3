// From data to the extents and ticks of axes.
import type { Axis } from "../api/client";
import { rounded } from "../ui/text";

export type Extent = [number, number];
export type Values = readonly (number | null)[];

export function rangeOf(values: Iterable<number | null>): Extent {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  if (low > high) return [0, 1];
  const room = low === high ? Math.abs(low) / 10 || 1 : 0;
  return [low - room, high + room];
}

/** The axis's own limits, or else the values' with a little room. */
export function extentOf(axis: Axis, values: Iterable<number | null>): Extent {
  const [low, high] = rangeOf(values);
  const room = (high - low) * 0.04;
  const start = axis.minimum ?? (low >= 0 ? Math.max(0, low - room) : low - room);
  const end = axis.maximum ?? high + room;
  return [start, end > start ? end : start + 1];
}

const POWERS: Partial<Record<Axis["scale"], number>> = { resolution: 1, resolution_squared: 2 };

/** In the unit of the axis's label. */
export function shownValue(axis: Axis, value: number): number {
  const power = POWERS[axis.scale];
  return power ? value ** (-1 / power) : value;
}

export interface Tick {
  value: number;
  label: string;
}

function resolutionTicks(power: number, [low, high]: Extent, most: number): Tick[] {
  const ticks: Tick[] = [];
  const roundest = [10, 5, 4, 3, 2, 1, 20, 50, 100, 6, 8, 7, 15, 30, 2.5, 1.5, 3.5, 12, 4.5, 9, 25];
  for (const angstroms of [...roundest, ...Array.from({ length: 90 }, (_, i) => (i + 10) / 10)]) {
    const value = angstroms ** -power;
    const isClear = ticks.every((tick) => Math.abs(tick.value - value) > (high - low) / most / 1.4);
    if (value >= low && value <= high && isClear) ticks.push({ value, label: String(angstroms) });
  }
  return ticks;
}

export function ticksOf(axis: Axis, [low, high]: Extent, most: number): Tick[] {
  const power = POWERS[axis.scale];
  if (power) return resolutionTicks(power, [low, high], most);
  const least = Math.max((high - low) / most, axis.scale === "count" ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(least));
  const steps =
    axis.scale === "degrees" && least > 10 && least <= 180
      ? [15, 30, 45, 90, 180]
      : [1, 2, 5, 10].map((k) => k * decade);
  const step = steps.find((one) => one >= least) ?? least;
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(50, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, i) => {
    const value = (first + i) * step + 0;
    return { value, label: Math.abs(value) >= 1e4 ? rounded(value) : rounded(value, 8) };
  });
}

/** The bin of a value, or -1. The last takes in the upper end. */
export function binOf(value: number | null | undefined, [low, high]: Extent, bins: number): number {
  if (value == null || value < low || value > high) return -1;
  return Math.min(bins - 1, Math.floor(((value - low) / (high - low)) * bins));
}

const VIRIDIS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

/** For a share from 0 to 1. */
export function heatColour(share: number): string {
  const place = Math.min(0.9999, Math.max(0, share)) * (VIRIDIS.length - 1);
  const [from = [], to = []] = VIRIDIS.slice(Math.floor(place));
  return `rgb(${from.map((part, i) => Math.round(part + ((to[i] ?? part) - part) * (place % 1))).join()})`;
}
