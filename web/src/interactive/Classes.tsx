// Choosing 2D classes.
import { Check } from "lucide-react";
import { url, type Class } from "../api/client";
import { useApi } from "../api/hooks";
import { rangeOf } from "../charts/scales";
import { useJob } from "../job/context";
import { Choice, Slider } from "../ui/controls";
import { Await } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useSearch, useStored } from "../ui/state";
import { count, rounded } from "../ui/text";
import { ChooseAll, SaveClasses, toggled } from "./ClassChoice";

interface Limits {
  score: number;
  particles: number;
  resolution: number;
}

const ORDERS: Record<string, ((one: Class) => number) | undefined> = {
  particles: (one) => -one.particles,
  score: (one) => -(one.score ?? 0),
  resolution: (one) => one.resolution ?? 1e9,
};

const passing = (classes: Class[], limits: Limits) =>
  classes
    .filter((one) => (one.score ?? 1) >= limits.score && one.particles >= limits.particles)
    .filter((one) => (one.resolution ?? 0) <= limits.resolution)
    .map((one) => one.number);

function Chooser({ classes }: { classes: Class[] }) {
  const { job, at, key } = useJob();
  const resolutions = rangeOf(classes.map((one) => one.resolution));
  const [{ limits, numbers }, setChoice] = useStored(`classes ${key}`, () => {
    const usual = { score: 0.5, particles: 0, resolution: Math.ceil(resolutions[1]) };
    return { limits: usual, numbers: passing(classes, usual) };
  });
  const [order, setOrder] = useSearch("order", "particles");
  const rank = ORDERS[order] ?? (() => 0);
  const slider = (name: keyof Limits) => ({
    value: limits[name],
    onChange: (value: number) => {
      const next = { ...limits, [name]: value };
      setChoice({ limits: next, numbers: passing(classes, next) });
    },
  });
  return (
    <div className="with-side">
      <div className="tiles">
        {classes
          .toSorted((a, b) => rank(a) - rank(b))
          .map((one) => (
            <button
              key={one.number}
              className="tile"
              aria-pressed={numbers.includes(one.number)}
              title={one.remark}
              onClick={() => setChoice({ limits, numbers: toggled(numbers, one.number) })}
            >
              <img
                alt=""
                loading="lazy"
                src={url("getClassPicture", { ...at, number: one.number, query: { v: job.finished ?? "" } })}
              />
              <Check className="tick" />
              <span className="row between single">
                <b>Class {one.number}</b> {count(one.particles)}
              </span>
              <small>
                {rounded(one.resolution, 2)} Å · score {one.score?.toFixed(2) ?? "–"}
              </small>
            </button>
          ))}
      </div>
      <div className="stack sticky">
        <SaveClasses {...{ classes, numbers }} />
        <Panel title="Choose">
          <p className="soft">Set thresholds, and then click classes to add or drop them.</p>
          <Slider label="Least score" range={[0, 1]} {...slider("score")} />
          <Slider
            label="Fewest particles"
            range={[0, rangeOf(classes.map((one) => one.particles))[1]]}
            step={1}
            {...slider("particles")}
          />
          <Slider
            label="Worst resolution"
            unit="Å"
            range={resolutions}
            step={0.1}
            {...slider("resolution")}
          />
          <ChooseAll {...{ classes, numbers }} onChange={(next) => setChoice({ limits, numbers: next })} />
        </Panel>
        <Panel title="Order">
          <Choice
            label="Order"
            options={{ particles: "Particles", score: "Score", resolution: "Resolution" }}
            value={order}
            onChange={setOrder}
          />
        </Panel>
      </div>
    </div>
  );
}

export function Classes() {
  const classes = useApi("listClasses", useJob().at);
  return (
    <Await query={classes}>{(all) => <Chooser classes={all.filter((one) => one.particles > 0)} />}</Await>
  );
}
