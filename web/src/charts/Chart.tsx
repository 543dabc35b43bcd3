// A job's plot: point at it to read it, drag to zoom, and click its legend to hide a series.
import { ZoomOut } from "lucide-react";
import { memo, useRef, useState } from "react";
import type { Axis, HeatMap, Histogram, Plot, SeriesPlot } from "../api/client";
import { IconButton } from "../ui/controls";
import { count, rounded } from "../ui/text";
import { csvOf, pngOf, save, svgOf } from "./export";
import { Frame, type Box, type Point, type Scales } from "./Frame";
import { Bars, Cells, ColourBar, Dots, Line, Rules, colourOf, edgeOf, nearest } from "./marks";
import { binOf, extentOf, rangeOf, shownValue } from "./scales";

interface View {
  zoom: Box | undefined;
  onBox: (box: Box) => void;
  height: number | undefined;
}

function SeriesFrame({ plot, hidden, zoom, ...view }: { plot: SeriesPlot; hidden: number[] } & View) {
  const shown = plot.series
    .map((one, i) => ({ ...one, colour: colourOf(i) }))
    .filter((_, i) => !hidden.includes(i));
  const box = zoom ?? {
    x: extentOf(plot.x, [...shown.flatMap((one) => one.x), ...plot.vertical_lines.map((line) => line.value)]),
    y: extentOf(plot.y, [
      ...shown.flatMap((one) => one.y),
      ...plot.horizontal_lines.map((line) => line.value),
    ]),
  };
  const read = (point: Point, scales: Scales) => {
    const [best] = shown
      .map((one) => ({ one, ...nearest(one.x, one.y, point, scales) }))
      .sort((a, b) => a.distance - b.distance);
    if (!best || best.distance > 60) return undefined;
    const [x, y] = [best.one.x[best.index] ?? 0, best.one.y[best.index] ?? 0];
    const values = `${rounded(shownValue(plot.x, x), 4)}, ${rounded(shownValue(plot.y, y), 4)}`;
    return { x, y, text: best.one.label ? `${best.one.label}: ${values}` : values };
  };
  return (
    <Frame label={plot.title} x={plot.x} y={plot.y} {...{ box, read }} {...view}>
      {(scales) => (
        <>
          {shown.toReversed().map(({ style, x, y, colour }, i) => (
            <g key={i}>
              {style !== "points" && <Line {...{ x, y, colour, scales }} dashed={style === "dashed"} />}
              {style.endsWith("points") && <Dots {...{ x, y, colour, scales }} />}
            </g>
          ))}
          <Rules lines={plot.horizontal_lines} {...{ box, scales }} />
          <Rules lines={plot.vertical_lines} upright {...{ box, scales }} />
        </>
      )}
    </Frame>
  );
}

function HistogramFrame({ plot, zoom, ...view }: { plot: Histogram } & View) {
  const { counts } = plot;
  const y: Axis = { label: plot.count_label, scale: "count", minimum: 0 };
  const extent = extentOf(plot.x, []);
  const box = zoom ?? { x: extent, y: extentOf(y, [0, ...counts]) };
  const read = (point: Point) => {
    const bin = binOf(point.x, extent, counts.length);
    const edge = (i: number) => edgeOf(extent, counts.length, bin + i);
    const span = [0, 1].map((i) => rounded(shownValue(plot.x, edge(i)))).join(" to ");
    return bin < 0
      ? undefined
      : { x: edge(0.5), y: counts[bin] ?? 0, text: `${span}: ${count(counts[bin] ?? 0)}` };
  };
  return (
    <Frame label={plot.title} x={plot.x} {...{ y, box, read }} {...view}>
      {(scales) => (
        <>
          <Bars {...{ counts, extent, scales }} />
          <Rules lines={plot.vertical_lines} upright {...{ box, scales }} />
        </>
      )}
    </Frame>
  );
}

function HeatFrame({ plot, zoom, ...view }: { plot: HeatMap } & View) {
  const { values, columns, rows } = plot;
  const box: Box = {
    x: [plot.x.minimum ?? 0, plot.x.maximum ?? columns],
    y: [plot.y.minimum ?? 0, plot.y.maximum ?? rows],
  };
  const range = rangeOf(values);
  const read = (point: Point) => ({
    ...point,
    text: rounded(values[binOf(point.y, box.y, rows) * columns + binOf(point.x, box.x, columns)]),
  });
  const beside = (height: number) => <ColourBar label={plot.value_label} {...{ range, height }} />;
  return (
    <Frame label={plot.title} x={plot.x} y={plot.y} box={zoom ?? box} {...{ read, beside }} {...view}>
      {(scales) => <Cells {...{ values, columns, box, range, scales }} />}
    </Frame>
  );
}

export const Chart = memo(function Chart({ plot, height }: { plot: Plot; height?: number }) {
  const figure = useRef<HTMLElement>(null);
  const [zoom, setZoom] = useState<Box>();
  const [hidden, setHidden] = useState<number[]>([]);
  const view = { zoom, onBox: setZoom, height };
  const legend = (plot.kind === "series" ? plot.series : [])
    .map(({ label }, index) => ({ label, index, colour: colourOf(index), isShown: !hidden.includes(index) }))
    .filter(({ label }) => label);

  async function download(format: string) {
    const chart = figure.current?.querySelector<SVGSVGElement>(".frame > svg");
    if (!chart) return;
    const svg = svgOf(
      chart,
      plot.title,
      legend.filter((entry) => entry.isShown),
    );
    const name = `${plot.title.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase()}.${format.toLowerCase()}`;
    save(name, format === "CSV" ? csvOf(plot) : format === "SVG" ? svg : await pngOf(svg));
  }

  return (
    <figure ref={figure} className="panel" onDoubleClick={() => setZoom(undefined)}>
      <div className="figure-head">
        <h3>{plot.title}</h3>
        {zoom && <IconButton icon={ZoomOut} label="Show all" onClick={() => setZoom(undefined)} />}
        {["SVG", "PNG", "CSV"].map((format) => (
          <button
            key={format}
            className="tiny"
            aria-label={`${format} of ${plot.title}`}
            onClick={() => void download(format)}
          >
            {format}
          </button>
        ))}
      </div>
      {plot.kind === "series" && <SeriesFrame {...{ plot, hidden }} {...view} />}
      {plot.kind === "histogram" && <HistogramFrame plot={plot} {...view} />}
      {plot.kind === "heat_map" && <HeatFrame plot={plot} {...view} />}
      <div className="legend">
        {legend.map(({ label, index, colour, isShown }) => (
          <button
            key={index}
            aria-pressed={isShown}
            onClick={() => setHidden(isShown ? [...hidden, index] : hidden.filter((one) => one !== index))}
          >
            <i style={{ background: colour }} /> {label}
          </button>
        ))}
      </div>
      {plot.caption && <figcaption>{plot.caption}</figcaption>}
    </figure>
  );
});
