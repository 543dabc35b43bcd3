// The particles' coordinates from `variability` or `flex`, linked to a film of the map.
import { useMemo } from "react";
import type { Table } from "../api/client";
import { useApi } from "../api/hooks";
import { AxisChoices } from "../charts/AxisChoices";
import type { Point } from "../charts/Frame";
import { toggled } from "../interactive/ClassChoice";
import { SaveJob } from "../interactive/SaveJob";
import { useJob } from "../job/context";
import { Field } from "../ui/controls";
import { Await, Loading, Problem } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useSearch, useStored } from "../ui/state";
import { count, counted } from "../ui/text";
import { Cloud, clusterColour, strideOf } from "./Cloud";
import { CLASS, classesOf, useColumn } from "./columns";
import { Film } from "./Film";
import { cornersOf, cornersText, enclosed, flagsOf, keptBy, type Region, type Selection } from "./selection";
import { framesOf, nearestFrame, usePlayer } from "./series";

interface Axis {
  label: string;
  name: string;
  component?: number;
}

/** The components, and the defocus, which none of them should follow. */
function axesOf({ columns }: Table, series: Table): [Axis, ...Axis[]] {
  const latent = (component: number) => ({
    label: `frazilLatent${component}`,
    name: `Component ${component}`,
    component,
  });
  const axes: [Axis, ...Axis[]] = [latent(1)];
  while (framesOf(series, axes.length + 1).length > 0) axes.push(latent(axes.length + 1));
  if ("rlnDefocusU" in columns) axes.push({ label: "rlnDefocusU", name: "Defocus (Å)" });
  return axes;
}

/** Those that the address names. The film runs along one of the two that are plotted. */
function useAxes(axes: [Axis, ...Axis[]]) {
  const [first, second = first] = axes;
  const [[x, setAcross], [y, setUp], [film, setFilm]] = [
    useSearch("x", first.name),
    useSearch("y", second.name),
    useSearch("film"),
  ];
  const [across = first, up = second] = [x, y].map((name) => axes.find((axis) => axis.name === name));
  const plotted = [across, up].filter((axis) => axis.component);
  const along = plotted.find((axis) => axis.name === film) ?? plotted[0] ?? first;
  const setAlong = (name: string) => {
    if (name !== across.name && name !== up.name) setAcross(name);
    setFilm(name);
  };
  return { across, up, along, setAcross, setUp, setAlong };
}

/** It is ready to save once something is chosen, and the region, if there is one, has been counted. */
function useSelection(clusterOf: Float64Array) {
  const [selection, setSelection] = useStored<Selection>(`states ${useJob().key}`, () => ({ clusters: [] }));
  const { clusters, region } = selection;
  const [x, y] = [useColumn(region?.axes[0]).data, useColumn(region?.axes[1]).data];
  const outline = useMemo(() => region && cornersOf(region.corners), [region]);
  const inside = useMemo(() => outline && x && y && enclosed(outline, x, y), [outline, x, y]);
  const kept = useMemo(() => keptBy(clusters, clusterOf, inside), [clusters, clusterOf, inside]);
  const total = useMemo(() => kept.reduce((sum, one) => sum + one, 0), [kept]);
  return { selection, setSelection, outline, kept, total, isReady: region ? !!inside : clusters.length > 0 };
}

function Clusters({
  column,
  chosen,
  onChange,
}: {
  column: Float64Array;
  chosen: number[];
  onChange: (chosen: number[]) => void;
}) {
  const clusters = useMemo(() => classesOf(column), [column]);
  return (
    <Panel
      title="Clusters"
      actions={
        <button aria-label="Clear the clusters" disabled={chosen.length === 0} onClick={() => onChange([])}>
          Clear
        </button>
      }
    >
      <div>
        {clusters.map(({ number, particles }) => (
          <label key={number} className="check">
            <input
              type="checkbox"
              checked={chosen.includes(number)}
              onChange={() => onChange(toggled(chosen, number))}
            />
            <i className="swatch" style={{ background: clusterColour(number) }} /> Cluster {number}
            <small className="push">{count(particles)}</small>
          </label>
        ))}
      </div>
    </Panel>
  );
}

function Corners({
  region,
  axes,
  onChange,
}: {
  region: Region | undefined;
  axes: Axis[];
  onChange: (corners: string) => void;
}) {
  const names = region?.axes.map((label) => axes.find((axis) => axis.label === label)?.name ?? label);
  const isSound = !region || !!cornersOf(region.corners);
  const help =
    region && isSound
      ? `On ${names?.join(" and ")}.`
      : "Drag round particles, or type three or more corners: `0,0 2,0 1,1.5`.";
  return (
    <Panel
      title="Region"
      actions={
        <button aria-label="Clear the region" disabled={!region} onClick={() => onChange("")}>
          Clear
        </button>
      }
    >
      <Field label="Corners" help={help}>
        {(ties) => (
          <input
            {...ties}
            aria-invalid={!isSound}
            value={region?.corners ?? ""}
            onChange={({ target }) => onChange(target.value)}
          />
        )}
      </Field>
    </Panel>
  );
}

function Explorer({ head, series, clusterOf }: { head: Table; series: Table; clusterOf: Float64Array }) {
  const { job } = useJob();
  const axes = axesOf(head, series);
  const { across, up, along, setAcross, setUp, setAlong } = useAxes(axes);
  const [x, y] = [useColumn(across.label), useColumn(up.label)];
  const frames = framesOf(series, along.component ?? 1);
  const player = usePlayer(frames.length);
  const { selection, setSelection, outline, kept, total, isReady } = useSelection(clusterOf);
  const { clusters, region } = selection;
  const plotted: Region["axes"] = [across.label, up.label];
  const setRegion = (corners: string, on = plotted) =>
    setSelection({ clusters, region: corners ? { axes: on, corners } : undefined });
  // The other components are 0 in a film.
  const place = (axis: Axis, latent: number) => (axis === along ? latent : 0);
  const isPlotted = along === across || along === up;
  const stops = isPlotted
    ? frames.map(({ latent }) => ({ x: place(across, latent), y: place(up, latent) }))
    : [];
  const goTo = (point: Point) =>
    isPlotted && player.goTo(nearestFrame(frames, along === across ? point.x : point.y));
  const make = () => ({
    type: "select",
    inputs: { particles: `${job.id}.particles` },
    parameters: flagsOf(selection),
  });
  const stride = strideOf(head.rows);
  return (
    <div className="with-side">
      <div className="plot-and-picture">
        <section className="panel stack tight" aria-label="Scatter plot">
          <AxisChoices {...{ axes, across, up }} onAcross={setAcross} onUp={setUp} />
          {x.data && y.data ? (
            <Cloud
              across={x.data}
              up={y.data}
              clusters={clusterOf}
              names={[across.name, up.name]}
              outline={region?.axes.join() === plotted.join() ? outline : undefined}
              stop={player.frame}
              onPoint={goTo}
              onOutline={(corners) => setRegion(cornersText(corners))}
              {...{ kept, stops }}
            />
          ) : (x.error ?? y.error) ? (
            <Problem error={x.error ?? y.error} />
          ) : (
            <Loading />
          )}
          <small>
            Click to go to a frame, or drag round the particles to keep.
            {stride > 1 && ` One in ${stride} is drawn, and all are counted.`}
          </small>
        </section>
        <Film {...{ frames, player }}>
          <label className="row">
            Along
            <select
              aria-label="Film along"
              value={along.name}
              onChange={({ target }) => setAlong(target.value)}
            >
              {axes.map(({ name, component }) => component && <option key={name}>{name}</option>)}
            </select>
          </label>
        </Film>
      </div>
      <div className="stack">
        <SaveJob job={isReady && total > 0 ? make : null} share={total / head.rows}>
          Keeping {count(total)} of {counted(head.rows, "particle")}
        </SaveJob>
        <Corners {...{ region, axes }} onChange={(corners) => setRegion(corners, region?.axes)} />
        <Clusters
          column={clusterOf}
          chosen={clusters}
          onChange={(next) => setSelection({ region, clusters: next })}
        />
      </div>
    </div>
  );
}

export default function Explore() {
  const { at } = useJob();
  const head = useApi("getTable", { ...at, output: "particles", query: { limit: 0 } });
  const series = useApi("getTable", { ...at, output: "series", query: {} });
  const clusters = useColumn(CLASS);
  return (
    <Await query={series}>
      {(frames) => (
        <Await query={head}>
          {(table) => (
            <Await query={clusters}>
              {(column) => <Explorer head={table} series={frames} clusterOf={column} />}
            </Await>
          )}
        </Await>
      )}
    </Await>
  );
}
