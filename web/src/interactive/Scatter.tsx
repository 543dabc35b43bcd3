// Micrographs as points, by two measures.
import type { Axis, Measure } from "../api/client";
import { Frame, type Box, type Point, type Scales } from "../charts/Frame";
import { Dots, Rules, colourOf, nearest } from "../charts/marks";
import { extentOf } from "../charts/scales";
import { baseName } from "../ui/text";

interface Props {
  across: Measure;
  up: Measure;
  names: string[];
  kept: boolean[];
  row: number;
  onRow: (row: number) => void;
  onBox?: (box: Box) => void;
  height?: number;
  /** Lines across it, at these values of `up`. */
  limits?: number[];
}

const axisOf = ({ label, name, unit }: Measure): Axis => ({
  label: unit ? `${name} (${unit})` : name,
  scale: label ? "linear" : "count",
});

export function Scatter({ across, up, names, kept, row, onRow, onBox, height = 340, limits = [] }: Props) {
  const box = {
    x: extentOf(axisOf(across), across.values),
    y: extentOf(axisOf(up), [...up.values, ...limits]),
  };
  const rowAt = (point: Point, scales: Scales) => {
    const { index, distance } = nearest(across.values, up.values, point, scales);
    return distance < 30 ? index : undefined;
  };
  const placeOf = (index: number) => ({
    x: across.values[index] ?? box.x[0],
    y: up.values[index] ?? box.y[0],
  });
  return (
    <Frame
      label={`${up.name} against ${across.name}`}
      x={axisOf(across)}
      y={axisOf(up)}
      {...{ box, onBox, height }}
      onPoint={(point, scales) => onRow(rowAt(point, scales) ?? row)}
      read={(point, scales) => {
        const index = rowAt(point, scales);
        return index === undefined
          ? undefined
          : { ...placeOf(index), text: baseName(names[index] ?? "").slice(-40) };
      }}
    >
      {(scales) => (
        <>
          {[false, true].map((isKept, i) => (
            <Dots
              key={i}
              x={across.values}
              y={up.values.map((value, j) => (kept[j] === isKept ? value : null))}
              colour={colourOf(1 - i)}
              scales={scales}
            />
          ))}
          <Rules lines={limits.map((value) => ({ value, label: "Limit" }))} {...{ box, scales }} />
          <circle
            cx={scales.x(placeOf(row).x)}
            cy={scales.y(placeOf(row).y)}
            r={8}
            fill="none"
            stroke="var(--ink)"
            strokeWidth={2}
          />
        </>
      )}
    </Frame>
  );
}
