// Axes, with a pointer that reads values and drags out a box or an outline. Every style is inline, so that it can be exported.
import { useLayoutEffect, useRef, useState, type PointerEvent, type ReactNode } from "react";
import type { Axis } from "../api/client";
import { ticksOf, type Extent } from "./scales";

/** From values to pixels. */
export interface Scales {
  x: (value: number) => number;
  y: (value: number) => number;
}
export interface Box {
  x: Extent;
  y: Extent;
}
export interface Point {
  x: number;
  y: number;
}

interface Props {
  label: string;
  x: Axis;
  y: Axis;
  box: Box;
  /** In pixels, or as CSS gives it. */
  height?: number | string;
  children: (scales: Scales) => ReactNode;
  /** Drawn to the right of the axes, from (0, 0) and this tall. */
  beside?: (height: number) => ReactNode;
  read?: (point: Point, scales: Scales) => (Point & { text: string }) | undefined;
  onBox?: (box: Box) => void;
  /** The way that a drag took. */
  onOutline?: (corners: Point[]) => void;
  onPoint?: (point: Point, scales: Scales) => void;
}

/** Pixels. A shorter drag is a click. */
const STEP = 6;

export const outlinePath = (corners: Point[]) => `M${corners.map(({ x, y }) => `${x} ${y}`).join("L")}Z`;

const RULE = { stroke: "var(--rule)" };
const INK = { fill: "var(--ink)" };

function useSize() {
  const holder = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(400);
  const [height, setHeight] = useState(280);
  useLayoutEffect(() => {
    const measure = () => {
      setWidth(Math.max(200, holder.current?.clientWidth ?? 0));
      setHeight(Math.max(120, holder.current?.clientHeight ?? 0));
    };
    const observer = new ResizeObserver(measure);
    if (holder.current) observer.observe(holder.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return [holder, width, height] as const;
}

const along =
  ([low, high]: Extent, [start, end]: Extent) =>
  (value: number) =>
    start + ((value - low) / (high - low)) * (end - start);
const ordered = (a: number, b: number): Extent => [Math.min(a, b), Math.max(a, b)];

/** It has its own state, so that a move of the pointer draws no data anew. */
function Pointer({
  area,
  scales,
  box,
  read,
  onBox,
  onOutline,
  onPoint,
}: { area: Box; scales: Scales } & Props) {
  const [trail, setTrail] = useState<Point[]>([]);
  const [start] = trail;
  const [at, setAt] = useState<Point>();
  const place = (event: PointerEvent<SVGElement>): Point => {
    const corner = event.currentTarget.getBoundingClientRect();
    const within = (value: number, most: number) => Math.max(0, Math.min(most, value));
    return {
      x: area.x[0] + within(event.clientX - corner.left, corner.width),
      y: area.y[1] + within(event.clientY - corner.top, corner.height),
    };
  };
  const value = (pixel: Point) => ({ x: along(area.x, box.x)(pixel.x), y: along(area.y, box.y)(pixel.y) });
  const finish = (end: Point) => {
    setTrail([]);
    if (!start) return;
    const [from, to] = [value(start), value(end)];
    if (onOutline && trail.length >= 3) onOutline(trail.map(value));
    else if (!onBox || Math.min(Math.abs(start.x - end.x), Math.abs(start.y - end.y)) < STEP)
      onPoint?.(to, scales);
    else onBox({ x: ordered(from.x, to.x), y: ordered(from.y, to.y) });
  };
  const move = (to: Point) => {
    setAt(to);
    const isNew = (last?: Point) => last && Math.hypot(to.x - last.x, to.y - last.y) >= STEP;
    if (onOutline) setTrail((before) => (isNew(before.at(-1)) ? [...before, to] : before));
  };
  const found = at && !start ? read?.(value(at), scales) : undefined;
  const isRight = found && scales.x(found.x) > (area.x[0] + area.x[1]) / 2;
  return (
    <g className="pointer">
      {start && at && onBox && (
        <path className="brush" d={`M${start.x} ${start.y}H${at.x}V${at.y}H${start.x}Z`} />
      )}
      {trail.length > 1 && <path className="brush" d={outlinePath(trail)} />}
      {found && (
        <g transform={`translate(${scales.x(found.x)} ${scales.y(found.y)})`}>
          <circle r={5} />
          <text
            x={isRight ? -10 : 10}
            y={scales.y(found.y) < 30 ? 18 : -10}
            textAnchor={isRight ? "end" : "start"}
          >
            {found.text}
          </text>
        </g>
      )}
      <rect
        x={area.x[0]}
        y={area.y[1]}
        width={area.x[1] - area.x[0]}
        height={area.y[0] - area.y[1]}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setTrail([place(event)]);
        }}
        onPointerMove={(event) => move(place(event))}
        onPointerUp={(event) => finish(place(event))}
        onPointerLeave={() => setAt(undefined)}
      />
    </g>
  );
}

export function Frame(props: Props) {
  const { label, x, y, box, children, beside } = props;
  const [holder, width, height] = useSize();
  const [top, bottom, right] = [10, height - 42, width - (beside ? 84 : 14)];
  const upTicks = ticksOf(y, box.y, Math.max(3, (bottom - top) / 36));
  const left = 30 + 7 * Math.max(2, ...upTicks.map((tick) => tick.label.length));
  const area: Box = { x: [left, right], y: [bottom, top] };
  const scales = { x: along(box.x, area.x), y: along(box.y, area.y) };
  const inner = { x: left, y: top, width: right - left, height: bottom - top };
  return (
    <div ref={holder} className="frame" style={{ height: props.height ?? 280 }}>
      <svg role="img" aria-label={label} {...{ width, height }} fontSize={12} style={{ fill: "var(--soft)" }}>
        {upTicks.map((tick) => (
          <g key={tick.value} transform={`translate(0 ${scales.y(tick.value)})`}>
            <path d={`M${left} 0H${right}`} style={RULE} />
            <text x={left - 7} y={4} textAnchor="end">
              {tick.label}
            </text>
          </g>
        ))}
        {ticksOf(x, box.x, Math.max(3, inner.width / 64)).map((tick) => (
          <g key={tick.value} transform={`translate(${scales.x(tick.value)} 0)`}>
            <path d={`M0 ${top}V${bottom + 4}`} style={RULE} />
            <text y={bottom + 18} textAnchor="middle">
              {tick.label}
            </text>
          </g>
        ))}
        <text x={(left + right) / 2} y={height - 5} textAnchor="middle" style={INK}>
          {x.label}
        </text>
        <text transform={`translate(12 ${(top + bottom) / 2})rotate(-90)`} textAnchor="middle" style={INK}>
          {y.label}
        </text>
        <svg {...inner} viewBox={`${left} ${top} ${inner.width} ${inner.height}`}>
          {children(scales)}
        </svg>
        <path d={`M${left} ${top}V${bottom}H${right}`} fill="none" style={{ stroke: "var(--soft)" }} />
        {beside && <g transform={`translate(${right + 12} ${top})`}>{beside(inner.height)}</g>}
        <Pointer {...props} {...{ area, scales }} />
      </svg>
    </div>
  );
}
