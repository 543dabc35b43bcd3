import { Undo2 } from "lucide-react";
import { call, type Micrograph, type Micrographs, type NewJob } from "../api/client";
import { useApi } from "../api/hooks";
import type { Point } from "../charts/Frame";
import { useJob } from "../job/context";
import { Slider } from "../ui/controls";
import { Await } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useKeys, useStored } from "../ui/state";
import { baseName, counted } from "../ui/text";
import { Circles, MicrographView, useRow } from "./MicrographView";
import { SaveJob } from "./SaveJob";

type Pick = Point & { row: number };

function starOf(picks: Pick[], names: string[]): string {
  const quoted = (name = "") => (name.includes('"') ? `'${name}'` : `"${name}"`);
  const rows = picks
    .toSorted((a, b) => a.row - b.row)
    .map(({ row, x, y }) => `${quoted(names[row])} ${x} ${y}\n`);
  return `data_particles\n\nloop_\n_rlnMicrographName #1\n_rlnCoordinateX #2\n_rlnCoordinateY #3\n${rows.join("")}`;
}

function Picker({ micrographs: { source, names } }: { micrographs: Micrographs }) {
  const { at, key } = useJob();
  const [{ diameter, picks }, setWork] = useStored(`by hand ${key}`, () => ({
    diameter: 150,
    picks: [] as Pick[],
  }));
  const place = useRow(names.length);
  const { row, setRow } = place;
  const here = picks.filter((pick) => pick.row === row);
  const setPicks = (next: Pick[]) => setWork({ diameter, picks: next });
  const radiusOn = (micrograph: Micrograph) => diameter / micrograph.pixel_size / 2;
  const toggle = (point: Point, micrograph: Micrograph, onlyDrops: boolean) => {
    const hit = here.findLast(
      (pick) => Math.hypot(pick.x - point.x, pick.y - point.y) < 0.7 * radiusOn(micrograph),
    );
    setPicks(hit || onlyDrops ? picks.filter((pick) => pick !== hit) : [...picks, { ...point, row }]);
  };
  const undo = () => setPicks(picks.filter((pick) => pick !== here.at(-1)));
  useKeys({ u: undo });
  const byRow = [...Map.groupBy(picks, (pick) => pick.row)].sort(([a], [b]) => a - b);
  const make = async (): Promise<NewJob> => {
    const { path } = await call("upload", {
      project: at.project,
      name: "picked.star",
      body: new Blob([starOf(picks, names)]),
    });
    return {
      type: "import",
      title: "Picked by hand",
      inputs: { picks: path, micrographs: source },
      parameters: { diameter },
    };
  };
  return (
    <div className="with-side">
      <MicrographView total={names.length} {...place} onPoint={toggle}>
        {(micrograph) => <Circles className="kept" points={here} radius={radiusOn(micrograph)} />}
      </MicrographView>
      <div className="stack">
        <SaveJob job={picks.length > 0 ? make : null}>
          {counted(picks.length, "pick")} on {counted(byRow.length, "micrograph")}
        </SaveJob>
        <Panel title="Picking">
          <p className="soft">
            Click a particle to pick it, and again to drop it. This browser remembers your picks.
          </p>
          <Slider
            label="Diameter"
            unit="Å"
            range={[30, 800]}
            step={5}
            value={diameter}
            onChange={(value) => setWork({ picks, diameter: value })}
          />
          <div className="row">
            <button disabled={here.length === 0} onClick={undo}>
              <Undo2 /> Undo
            </button>
            <button
              disabled={here.length === 0}
              onClick={() => setPicks(picks.filter((pick) => pick.row !== row))}
            >
              Clear this micrograph
            </button>
          </div>
          <div className="listing plain">
            {byRow.map(([one, its]) => (
              <button key={one} aria-current={one === row} onClick={() => setRow(one)}>
                <span className="one-line">
                  {one + 1}. {baseName(names[one] ?? "")}
                </span>{" "}
                <b className="push whole">{its.length}</b>
              </button>
            ))}
          </div>
        </Panel>
      </div>
    </div>
  );
}

export function PickByHand() {
  return (
    <Await query={useApi("listMicrographs", useJob().at)}>{(all) => <Picker micrographs={all} />}</Await>
  );
}
