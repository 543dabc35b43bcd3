// The limits on one measure: its histogram, and a slider for each end.
import { useMemo } from "react";
import type { Measure } from "../api/client";
import { binOf, rangeOf, type Extent } from "../charts/scales";
import { Slider } from "../ui/controls";
import { rounded } from "../ui/text";
import type { Limit } from "./curation";

const BINS = 48;

function Spread({ values, kept, range }: { values: Measure["values"]; kept: boolean[]; range: Extent }) {
  const [all, good] = [new Float64Array(BINS), new Float64Array(BINS)];
  values.forEach((value, row) => {
    const bin = binOf(value, range, BINS);
    if (bin < 0) return;
    all[bin] = (all[bin] ?? 0) + 1;
    good[bin] = (good[bin] ?? 0) + Number(kept[row]);
  });
  const highest = Math.max(...all);
  // The root keeps a lone outlier visible beside thousands.
  const bars = (counts: Float64Array) =>
    Array.from(counts, (count, i) => `M${i} 1v${-Math.sqrt(count / highest)}h.85V1z`).join("");
  return (
    <svg className="spread" viewBox={`0 0 ${BINS} 1`} preserveAspectRatio="none" aria-hidden>
      <path d={bars(all)} fill="var(--c1)" />
      <path d={bars(good)} fill="var(--c0)" />
    </svg>
  );
}

interface Props {
  measure: Measure;
  kept: boolean[];
  limit: Limit;
  isOpen: boolean;
  onOpen: () => void;
  onChange: (limit: Limit) => void;
}

export function Limits({ measure: { name, unit, values }, kept, limit, isOpen, onOpen, onChange }: Props) {
  const range = useMemo(() => rangeOf(values), [values]);
  const { least = range[0], most = range[1] } = limit;
  const isLimited = limit.least !== undefined || limit.most !== undefined;
  return (
    <div className="limits">
      <button aria-expanded={isOpen} onClick={onOpen}>
        <span className="row between single">
          <b>{name}</b>
          <span className={isLimited ? "accent strong" : "soft"}>
            {rounded(least)} to {rounded(most)} {unit}
          </span>
        </span>
        <Spread {...{ values, kept, range }} />
      </button>
      {isOpen && (
        <>
          <Slider
            label="Least"
            {...{ unit, range }}
            value={least}
            onChange={(value) => onChange({ ...limit, least: value > range[0] ? value : undefined })}
          />
          <Slider
            label="Most"
            {...{ unit, range }}
            value={most}
            onChange={(value) => onChange({ ...limit, most: value < range[1] ? value : undefined })}
          />
        </>
      )}
    </div>
  );
}
