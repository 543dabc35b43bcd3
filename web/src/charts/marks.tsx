// What is drawn between the axes. Each mark is one path, however many values it has.
import type { ReferenceLine } from "../api/client";
import { rounded } from "../ui/text";
import type { Box, Point, Scales } from "./Frame";
import { heatColour, type Extent, type Values } from "./scales";

export const colourOf = (series: number) => `var(--c${series % 8})`;

interface Trace {
  x: Values;
  y: Values;
  scales: Scales;
  colour: string;
}

export function Line({ x, y, scales, colour, dashed }: Trace & { dashed: boolean }) {
  let [path, verb] = ["", "M"];
  x.forEach((across, i) => {
    const up = y[i];
    const isKnown = across !== null && up != null;
    if (isKnown) path += `${verb}${scales.x(across).toFixed(1)} ${scales.y(up).toFixed(1)}`;
    verb = isKnown ? "L" : "M";
  });
  const dashes = dashed ? "5 5" : undefined;
  return (
    <path
      d={path}
      fill="none"
      strokeWidth={2}
      strokeLinejoin="round"
      strokeDasharray={dashes}
      style={{ stroke: colour }}
    />
  );
}

export function Dots({ x, y, scales, colour, size = x.length > 300 ? 3 : 7 }: Trace & { size?: number }) {
  const places = new Set<string>();
  x.forEach((across, i) => {
    const up = y[i];
    if (across !== null && up != null)
      places.add(`M${Math.round(scales.x(across))} ${Math.round(scales.y(up))}h0`);
  });
  return (
    <path d={[...places].join("")} strokeWidth={size} strokeLinecap="round" style={{ stroke: colour }} />
  );
}

/** The index of the value that is drawn nearest to a point, and how many pixels away. */
export function nearest(x: Values, y: Values, point: Point, scales: Scales) {
  const best = { index: -1, distance: Infinity };
  const [left, top] = [scales.x(point.x), scales.y(point.y)];
  x.forEach((across, index) => {
    const up = y[index];
    if (across === null || up == null) return;
    const distance = Math.hypot(scales.x(across) - left, scales.y(up) - top);
    if (distance < best.distance) Object.assign(best, { index, distance });
  });
  return best;
}

export const edgeOf = ([low, high]: Extent, bins: number, i: number) => low + ((high - low) * i) / bins;

export function Bars({ counts, extent, scales }: { counts: number[]; extent: Extent; scales: Scales }) {
  const edge = (i: number) => scales.x(edgeOf(extent, counts.length, i));
  const gap = edge(1) - edge(0) > 4 ? 1 : 0;
  const bars = counts.map(
    (count, i) => `M${edge(i)} ${scales.y(0)}V${scales.y(count)}H${edge(i + 1) - gap}V${scales.y(0)}Z`,
  );
  return <path d={bars.join("")} style={{ fill: colourOf(0) }} />;
}

const LEVELS = 48;

export function Cells({
  values,
  columns,
  box,
  range: [low, high],
  scales,
}: {
  values: Values;
  columns: number;
  box: Box;
  range: Extent;
  scales: Scales;
}) {
  const paths = new Array<string>(LEVELS + 1).fill("");
  values.forEach((value, i) => {
    if (value === null) return;
    paths[Math.round(((value - low) / (high - low)) * LEVELS)] +=
      `M${i % columns} ${Math.floor(i / columns)}h1v1h-1z`;
  });
  const [left, bottom] = [scales.x(box.x[0]), scales.y(box.y[0])];
  const width = (scales.x(box.x[1]) - left) / columns;
  const height = ((scales.y(box.y[1]) - bottom) * columns) / values.length;
  return (
    <g transform={`matrix(${width} 0 0 ${height} ${left} ${bottom})`} shapeRendering="crispEdges">
      {paths.map((path, level) => path && <path key={level} d={path} fill={heatColour(level / LEVELS)} />)}
    </g>
  );
}

export function ColourBar({ range, label, height }: { range: Extent; label: string; height: number }) {
  const step = height / LEVELS;
  return (
    <>
      {Array.from({ length: LEVELS }, (_, i) => (
        <rect key={i} y={i * step} width={10} height={step + 0.5} fill={heatColour(1 - i / LEVELS)} />
      ))}
      <text x={15} y={9}>
        {rounded(range[1])}
      </text>
      <text x={15} y={height}>
        {rounded(range[0])}
      </text>
      <text
        transform={`translate(28 ${height / 2})rotate(-90)`}
        textAnchor="middle"
        style={{ fill: "var(--ink)" }}
      >
        {label}
      </text>
    </>
  );
}

export const LABEL = { fill: "var(--ink)", stroke: "var(--card)", strokeWidth: 3, paintOrder: "stroke" };

export function Rules({
  lines,
  upright = false,
  box,
  scales,
}: {
  lines: ReferenceLine[];
  upright?: boolean;
  box: Box;
  scales: Scales;
}) {
  const [left, right, bottom, top] = [...box.x.map(scales.x), ...box.y.map(scales.y)] as [
    ...Extent,
    ...Extent,
  ];
  return lines.map(({ value, label }, i) => {
    if (value === null) return null;
    const at = upright ? scales.x(value) : scales.y(value);
    const isAtEnd = upright && at > right - 90;
    return (
      <g key={i}>
        <path
          d={upright ? `M${at} ${top}V${bottom}` : `M${left} ${at}H${right}`}
          strokeDasharray="4 3"
          style={{ stroke: "var(--soft)" }}
        />
        <text
          x={(upright ? at : left) + (isAtEnd ? -5 : 5)}
          y={upright ? top + 14 * (i + 1) : at + (at < top + 16 ? 14 : -5)}
          textAnchor={isAtEnd ? "end" : "start"}
          style={LABEL}
        >
          {label}
        </text>
      </g>
    );
  });
}
