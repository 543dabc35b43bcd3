// Which particles some clusters and a drawn region keep, and the same as the flags of `select`.
import type { Point } from "../charts/Frame";

export interface Region {
  /** The labels of the horizontal and the vertical column. */
  axes: [string, string];
  /** As --region takes them: "x,y x,y x,y". */
  corners: string;
}
export interface Selection {
  /** With none, all count. */
  clusters: number[];
  region?: Region;
}

const MOST_DRAWN_CORNERS = 200;

export function cornersText(points: Point[]): string {
  const stride = Math.ceil(points.length / MOST_DRAWN_CORNERS);
  const brief = (value: number) => Number(value.toPrecision(4));
  return points
    .filter((_, i) => i % stride === 0)
    .map(({ x, y }) => `${brief(x)},${brief(y)}`)
    .join(" ");
}

/** Nothing unless it is a polygon. */
export function cornersOf(text: string): Point[] | undefined {
  const pairs = text
    .trim()
    .split(/\s+/)
    .map((pair) => pair.split(","));
  const isNumber = (word: string) => word !== "" && Number.isFinite(Number(word));
  const isSound = pairs.length >= 3 && pairs.every((pair) => pair.length === 2 && pair.every(isNumber));
  return isSound ? pairs.map(([x, y]) => ({ x: Number(x), y: Number(y) })) : undefined;
}

/** By the even-odd rule, with the arithmetic of `select`, so that the two count alike. */
export function enclosed(corners: Point[], across: Float64Array, up: Float64Array): Uint8Array {
  const inside = new Uint8Array(across.length);
  corners.forEach(({ x: x0, y: y0 }, i) => {
    const { x: x1, y: y1 } = corners[(i + 1) % corners.length] ?? { x: x0, y: y0 };
    const [middle, reach] = [(y0 + y1) / 2, Math.abs(y1 - y0)];
    for (let row = 0; row < inside.length; row++) {
      const y = up[row] ?? NaN;
      // The first test is seldom passed, which makes it several times quicker than the second.
      if (Math.abs(y - middle) > reach || y0 > y === y1 > y) continue;
      if ((across[row] ?? NaN) < x0 + ((y - y0) / (y1 - y0)) * (x1 - x0))
        inside[row] = 1 - (inside[row] ?? 0);
    }
  });
  return inside;
}

export function keptBy(clusters: number[], column: Float64Array, inside?: Uint8Array): Uint8Array {
  const chosen = new Set(clusters);
  return new Uint8Array(column.length).map((_, row) =>
    Number((chosen.size === 0 || chosen.has(column[row] ?? 0)) && inside?.[row] !== 0),
  );
}

export const flagsOf = ({ clusters, region }: Selection) => ({
  ...(clusters.length > 0 && { classes: clusters }),
  ...(region && { region: region.corners, axes: region.axes.join() }),
});
