// Limits on the picks' score and power, with the marks following the sliders.
import { useMemo, useState } from "react";
import type { Micrograph, PickSample } from "../api/client";
import { useApi } from "../api/hooks";
import { Frame, type Box } from "../charts/Frame";
import { Cells } from "../charts/marks";
import { binOf, rangeOf, type Extent, type Values } from "../charts/scales";
import { useJob } from "../job/context";
import { Checkbox, Slider } from "../ui/controls";
import { Await } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useStored } from "../ui/state";
import { count, counted } from "../ui/text";
import { Circles, MicrographView, useRow } from "./MicrographView";
import { SaveJob } from "./SaveJob";

/** By the flags of `filter-picks`. */
type Limits = Partial<Record<`${"min" | "max"}-${"score" | "power"}`, number>>;

const BINS = 40;

function keptBy(limits: Limits, picks: { score: Values; power: Values }): boolean[] {
  const passes = (name: "score" | "power", i: number) => {
    const value = picks[name][i] ?? NaN;
    return !(value < (limits[`min-${name}`] ?? NaN) || value > (limits[`max-${name}`] ?? NaN));
  };
  return picks.score.map((_, i) => passes("score", i) && passes("power", i));
}

function Density({
  sample,
  box,
  limits,
  onBox,
}: {
  sample: PickSample;
  box: Box;
  limits: Limits;
  onBox: (box: Box) => void;
}) {
  const values = useMemo(() => {
    const counts = new Array<number>(BINS * BINS).fill(0);
    sample.score.forEach((score, i) => {
      const [column, row] = [binOf(score, box.x, BINS), binOf(sample.power[i], box.y, BINS)];
      if (column >= 0 && row >= 0) counts[row * BINS + column] = (counts[row * BINS + column] ?? 0) + 1;
    });
    return counts.map((total) => (total > 0 ? Math.log(total) : null));
  }, [sample, box]);
  return (
    <Frame
      label="Power against score"
      x={{ label: "Score", scale: "linear" }}
      y={{ label: "Power", scale: "linear" }}
      height={230}
      {...{ box, onBox }}
    >
      {(scales) => {
        const [left, right] = [limits["min-score"] ?? box.x[0], limits["max-score"] ?? box.x[1]].map(
          scales.x,
        );
        const [bottom, top] = [limits["min-power"] ?? box.y[0], limits["max-power"] ?? box.y[1]].map(
          scales.y,
        );
        return (
          <>
            <Cells columns={BINS} range={rangeOf(values)} {...{ values, box, scales }} />
            <path className="veil" d={`M0 0H9999V9999H0zM${left} ${bottom}V${top}H${right}V${bottom}z`} />
          </>
        );
      }}
    </Frame>
  );
}

function Tuner({ sample, total }: { sample: PickSample; total: number }) {
  const [limits, setLimits] = useStored<Limits>(`picks ${useJob().key}`, () => ({}));
  const [showsDropped, setShowsDropped] = useState(true);
  const place = useRow(total);
  const box = useMemo(() => ({ x: rangeOf(sample.score), y: rangeOf(sample.power) }), [sample]);
  const [hasScore, hasPower] = [sample.score, sample.power].map((values) =>
    values.some((value) => value !== null),
  );
  const share = keptBy(limits, sample).filter(Boolean).length / sample.score.length;
  const isLimited = Object.values<number | undefined>(limits).some((limit) => limit !== undefined);

  const slider = (flag: keyof Limits, range: Extent) => {
    const isLeast = flag.startsWith("min");
    const onChange = (value: number) =>
      setLimits({ ...limits, [flag]: (isLeast ? value > range[0] : value < range[1]) ? value : undefined });
    return { range, value: limits[flag] ?? range[isLeast ? 0 : 1], onChange };
  };
  const keepBox = ({ x, y }: Box) => {
    const [left, right, bottom, top] = [...x, ...y].map((end) => Number(end.toPrecision(3)));
    setLimits({ "min-score": left, "max-score": right, "min-power": bottom, "max-power": top });
  };
  const marks = ({ picks, pixel_size, width }: Micrograph) => {
    const kept = keptBy(limits, picks);
    const points = picks.x.map((x, i) => ({ x, y: picks.y[i] ?? 0 }));
    const radius = sample.diameter ? sample.diameter / pixel_size / 2 : width / 80;
    return (
      <>
        {showsDropped && (
          <Circles className="dropped" points={points.filter((_, i) => !kept[i])} radius={radius} />
        )}
        <Circles className="kept" points={points.filter((_, i) => kept[i])} radius={radius} />
      </>
    );
  };
  const make = () => ({ type: "filter-picks", inputs: { picks: sample.source }, parameters: limits });

  return (
    <div className="with-side">
      <MicrographView total={total} {...place}>
        {marks}
      </MicrographView>
      <div className="stack">
        <SaveJob job={isLimited && share > 0 ? make : null} share={share}>
          Keeping {isLimited && sample.count > sample.score.length && "about "}
          {count(Math.round(share * sample.count))} of {counted(sample.count, "pick")}
        </SaveJob>
        <Panel
          title="Limits"
          actions={
            <button disabled={!isLimited} onClick={() => setLimits({})}>
              Reset
            </button>
          }
        >
          {hasScore && hasPower && <Density {...{ sample, box, limits }} onBox={keepBox} />}
          {hasScore ? (
            <Slider label="Least score" {...slider("min-score", box.x)} />
          ) : (
            <p className="soft">These picks have no scores.</p>
          )}
          {hasPower && (
            <>
              <Slider label="Least power" {...slider("min-power", box.y)} />
              <Slider label="Most power" {...slider("max-power", box.y)} />
              <small>Empty ice has little power. Carbon and contamination have much.</small>
            </>
          )}
          <Checkbox
            label="Show the dropped picks"
            checked={showsDropped}
            onChange={() => setShowsDropped(!showsDropped)}
          />
        </Panel>
      </div>
    </div>
  );
}

export function TunePicks() {
  const { at } = useJob();
  const [sample, micrographs] = [useApi("samplePicks", at), useApi("listMicrographs", at)];
  return (
    <Await query={sample}>
      {(found) => (
        <Await query={micrographs}>{({ names }) => <Tuner sample={found} total={names.length} />}</Await>
      )}
    </Await>
  );
}
