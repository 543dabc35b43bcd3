// Particles as points in the colours of their clusters. They are too many for SVG, so they lie on a canvas.
import { useEffect, useMemo, useRef } from "react";
import { Frame, outlinePath, type Box, type Point, type Scales } from "../charts/Frame";
import { LABEL, colourOf } from "../charts/marks";
import { extentOf } from "../charts/scales";
import { useTheme } from "../shell/theme";

const MOST_DRAWN = 30_000;

/** One in this many is drawn. */
export const strideOf = (rows: number) => Math.ceil(rows / MOST_DRAWN);

interface Points {
  across: Float64Array;
  up: Float64Array;
  clusters: Float64Array;
  /** The others are faint. */
  kept: Uint8Array;
}

function Canvas({ across, up, clusters, kept, box, scales }: Points & { box: Box; scales: Scales }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [theme] = useTheme();
  const [left, top] = [scales.x(box.x[0]), scales.y(box.y[1])];
  const [width, height] = [scales.x(box.x[1]) - left, scales.y(box.y[0]) - top];
  useEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    Object.assign(pen.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(pen.canvas);
    const colours = Array.from({ length: 8 }, (_, i) => style.getPropertyValue(`--c${i}`));
    const [stride, radius] = [
      strideOf(kept.length),
      kept.length > 8000 ? 1.3 : kept.length > 1000 ? 1.9 : 2.8,
    ];
    for (let row = 0; row < kept.length; row += stride) {
      const x = (((across[row] ?? NaN) - box.x[0]) / (box.x[1] - box.x[0])) * width;
      const y = (((up[row] ?? NaN) - box.y[1]) / (box.y[0] - box.y[1])) * height;
      pen.fillStyle = colours[((clusters[row] ?? 1) - 1) % colours.length] ?? "grey";
      pen.globalAlpha = kept[row] ? 0.55 : 0.07;
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }, [across, up, clusters, kept, box, width, height, theme]);
  return (
    <foreignObject x={left} y={top} {...{ width, height }}>
      <canvas ref={canvas} className="cloud" />
    </foreignObject>
  );
}

function middlesOf(across: Float64Array, up: Float64Array, clusters: Float64Array) {
  const middles = new Map<number, Point & { count: number }>();
  for (let row = 0; row < clusters.length; row += strideOf(clusters.length)) {
    const [number = 0, x = NaN, y = NaN] = [clusters[row], across[row], up[row]];
    if (!Number.isFinite(x + y)) continue;
    const { count, ...mean } = middles.get(number) ?? { x, y, count: 0 };
    const towards = (from: number, to: number) => from + (to - from) / (count + 1);
    middles.set(number, { x: towards(mean.x, x), y: towards(mean.y, y), count: count + 1 });
  }
  return [...middles];
}

export const clusterColour = (number: number) => colourOf(number - 1);

interface Props extends Points {
  names: [string, string];
  outline: Point[] | undefined;
  /** Where the film's frames lie, and which of them is shown. */
  stops: Point[];
  stop: number;
  onPoint: (point: Point) => void;
  onOutline: (corners: Point[]) => void;
}

export function Cloud({ names, outline, stops, stop, onPoint, onOutline, ...points }: Props) {
  const { across, up, clusters } = points;
  const box = useMemo(() => {
    const extent = (values: Float64Array) => extentOf({ label: "", scale: "linear" }, values);
    return { x: extent(across), y: extent(up) };
  }, [across, up]);
  const middles = useMemo(() => middlesOf(across, up, clusters), [across, up, clusters]);
  return (
    <Frame
      label={`${names[1]} against ${names[0]}`}
      x={{ label: names[0], scale: "linear" }}
      y={{ label: names[1], scale: "linear" }}
      height="clamp(380px, 100vh - 380px, 44vw)"
      {...{ box, onPoint, onOutline }}
    >
      {(scales) => {
        const within = (value: number, low: number, high: number) =>
          Math.min(high - 10, Math.max(low + 10, value));
        const pixel = ({ x, y }: Point) => ({ x: scales.x(x), y: scales.y(y) });
        const places = stops.map(pixel).map(({ x, y }) => ({
          x: within(x, scales.x(box.x[0]), scales.x(box.x[1])),
          y: within(y, scales.y(box.y[1]), scales.y(box.y[0])),
        }));
        const labels = middles.map(([number, middle]) => ({ number, ...pixel(middle) }));
        const isClear = (one: Point) =>
          labels.every((other) => other === one || Math.hypot(other.x - one.x, other.y - one.y) > 13);
        return (
          <>
            <Canvas {...points} {...{ box, scales }} />
            {outline && <path className="brush" d={outlinePath(outline.map(pixel))} />}
            <g className="stops">
              {places.length > 0 && <path d={outlinePath(places)} />}
              {places.map(({ x, y }, i) => (
                <circle
                  key={i}
                  className={i === stop ? "marker" : ""}
                  cx={x}
                  cy={y}
                  r={i === stop ? 8 : 2.5}
                />
              ))}
            </g>
            {labels.filter(isClear).map(({ number, ...place }) => (
              <text key={number} {...place} dy={-11} textAnchor="middle" fontWeight={650} style={LABEL}>
                {number}
              </text>
            ))}
          </>
        );
      }}
    </Frame>
  );
}
