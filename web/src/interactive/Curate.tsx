// Curating micrographs: limits, a scatter plot and thumbnails, all linked.
import { Ban, Undo2 } from "lucide-react";
import { useMemo } from "react";
import { url, type Measure, type Micrographs } from "../api/client";
import { useApi } from "../api/hooks";
import { AxisChoices } from "../charts/AxisChoices";
import type { Box } from "../charts/Frame";
import type { Extent } from "../charts/scales";
import { useJob } from "../job/context";
import { Choice, Pager } from "../ui/controls";
import { Await } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useKeys, useSearch, useStored } from "../ui/state";
import { baseName, count, counted, rounded } from "../ui/text";
import { conditionOf, keptBy, type Curation } from "./curation";
import { Limits } from "./Limits";
import { useRow } from "./MicrographView";
import { SaveJob } from "./SaveJob";
import { Scatter } from "./Scatter";

const PAGE = 24;

function usePicture() {
  const { job, at } = useJob();
  return (row: number, size: number) =>
    url("getMicrographPicture", { ...at, row, query: { size, blur: 6, v: job.finished ?? "" } });
}

interface SheetProps {
  rows: number[];
  row: number;
  onRow: (row: number) => void;
  kept: boolean[];
  measure: Measure;
}

/** The page of `rows` that holds `row`. */
function Sheet({ rows, row, onRow, kept, measure }: SheetProps) {
  const picture = usePicture();
  const first = Math.floor(Math.max(0, rows.indexOf(row)) / PAGE) * PAGE;
  return (
    <>
      <div className="tiles small">
        {rows.slice(first, first + PAGE).map((one) => (
          <button
            key={one}
            className={kept[one] ? "tile" : "tile rejected"}
            aria-current={one === row}
            onClick={() => onRow(one)}
          >
            <img alt="" loading="lazy" src={picture(one, 192)} />
            <span className="row between single">
              <b>{one + 1}</b> {measure.label && `${rounded(measure.values[one])} ${measure.unit}`}
            </span>
            {!kept[one] && <Ban className="tick" aria-label="Rejected" />}
          </button>
        ))}
      </div>
      <Pager first={first} size={PAGE} total={rows.length} onFirst={(next) => onRow(rows[next] ?? row)} />
    </>
  );
}

function Curator({ micrographs }: { micrographs: Micrographs }) {
  const { source, names, ids, measures } = micrographs;
  const [curation, setCuration] = useStored<Curation>(`curation ${useJob().key}`, () => ({
    limits: {},
    rejected: [],
  }));
  const { limits, rejected } = curation;
  const kept = useMemo(() => keptBy(curation, micrographs), [curation, micrographs]);
  const order = useMemo(
    () => ({ label: "", name: "Micrograph", unit: "", values: names.map((_, i) => i + 1) }),
    [names],
  );
  const axes = [order, ...measures];
  const [[acrossName, setAcross], [upName, setUp]] = [
    useSearch("x", order.name),
    useSearch("y", measures[0]?.name),
  ];
  const across = axes.find(({ name }) => name === acrossName) ?? order;
  const up = axes.find(({ name }) => name === upName) ?? order;
  const [shown, setShown] = useSearch("show", "all");
  const sorted = useMemo(
    () => up.values.map((_, i) => i).sort((a, b) => (up.values[a] ?? 1e30) - (up.values[b] ?? 1e30)),
    [up],
  );
  // The one in view stays listed when it is rejected or taken back, so that the next is still beside it.
  const [named] = useSearch("micrograph");
  const rows =
    shown === "all"
      ? sorted
      : sorted.filter((one) => kept[one] === (shown === "kept") || one + 1 === Number(named));
  const { row, setRow } = useRow(names.length, rows);
  const picture = usePicture();

  const id = ids[row] ?? "";
  const isByHand = rejected.includes(id);
  const toggle = () =>
    setCuration({ limits, rejected: isByHand ? rejected.filter((one) => one !== id) : [...rejected, id] });
  useKeys({ x: toggle });
  const keepBox = (box: Box) => {
    const limit = ({ label }: Measure, extent: Extent) => {
      const [least, most] = extent.map((end) => Number(end.toPrecision(4)));
      return label ? { [label]: { least, most } } : {};
    };
    setCuration({ rejected, limits: { ...limits, ...limit(across, box.x), ...limit(up, box.y) } });
  };
  const total = kept.filter(Boolean).length;
  const where = conditionOf(curation);
  const make = () => ({ type: "curate", inputs: { micrographs: source }, parameters: { where } });

  return (
    <div className="with-side">
      <div className="stack">
        <div className="plot-and-picture">
          {measures.length > 0 && (
            <section className="panel stack tight" aria-label="Scatter plot">
              <AxisChoices {...{ axes, across, up }} onAcross={setAcross} onUp={setUp} />
              <Scatter {...{ across, up, names, kept, row }} onRow={setRow} onBox={keepBox} />
              <small>
                Click a point to see it, or drag a box round those to keep. Orange ones are rejected.
              </small>
            </section>
          )}
          <section className="panel stack tight" aria-label="This micrograph">
            <div className="row between single">
              <b className="one-line" title={names[row]}>
                {row + 1}. {baseName(names[row] ?? "")}
              </b>
              <button onClick={toggle}>
                {isByHand ? (
                  <>
                    <Undo2 /> Take back
                  </>
                ) : (
                  <>
                    <Ban /> Reject
                  </>
                )}
              </button>
            </div>
            <img className="preview" alt={`Micrograph ${row + 1}`} src={picture(row, 768)} />
            <small>
              {measures
                .map((one) =>
                  `${one.name} ${rounded(one.values[row])} ${one.unit}`.trim().replaceAll(" ", "\u00a0"),
                )
                .join(" · ")}
            </small>
          </section>
        </div>
        <Panel
          title={up.label ? `Ordered by ${up.name}` : "Micrographs"}
          actions={
            <Choice
              label="Show"
              options={{ all: "All", kept: "Kept", rejected: "Rejected" }}
              value={shown}
              onChange={setShown}
            />
          }
        >
          <Sheet {...{ rows, row, kept }} measure={up} onRow={setRow} />
        </Panel>
      </div>
      <div className="stack">
        <SaveJob job={where && total > 0 ? make : null} share={total / names.length}>
          Keeping {count(total)} of {counted(names.length, "micrograph")}
        </SaveJob>
        <Panel
          title="Limits"
          actions={
            <button disabled={!where} onClick={() => setCuration({ limits: {}, rejected: [] })}>
              Reset
            </button>
          }
        >
          {measures.length === 0 && <p className="soft">Fit the CTF first to have measures to go by.</p>}
          {measures.map((measure) => (
            <Limits
              key={measure.label}
              {...{ measure, kept }}
              limit={limits[measure.label] ?? {}}
              isOpen={measure === up}
              onOpen={() => setUp(measure.name)}
              onChange={(limit) => setCuration({ rejected, limits: { ...limits, [measure.label]: limit } })}
            />
          ))}
        </Panel>
      </div>
    </div>
  );
}

export function Curate() {
  return (
    <Await query={useApi("listMicrographs", useJob().at)}>{(all) => <Curator micrographs={all} />}</Await>
  );
}
