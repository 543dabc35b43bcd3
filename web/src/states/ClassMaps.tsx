// The maps of classes side by side. They turn together, and have one threshold.
import { Check } from "lucide-react";
import { useEffect, useMemo, useRef, useState, type CSSProperties } from "react";
import { url } from "../api/client";
import { ChooseAll, SaveClasses, toggled, totalOf } from "../interactive/ClassChoice";
import { classMapsOf, useJob } from "../job/context";
import { useTheme } from "../shell/theme";
import { Checkbox, Choice, Pager, Slider } from "../ui/controls";
import { Await, Loading, Problem } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useSearch, useStored } from "../ui/state";
import { capitalised, count, rounded } from "../ui/text";
import type { Scene } from "../viewer/scene";
import { useDrawn, useMaps, useStandard } from "../viewer/sets";
import { COLOURS, Threshold, useScene } from "../viewer/Stage";
import { CLASS, classesOf, useColumn } from "./columns";
import { useTurning } from "./turning";

const PAGE = 12;
/** Voxels. A tile is too small to show more. */
const WIDEST = 96;
const [MORE, LESS, NEITHER] = ["#2f7fe0", "#f0702a", "#aab3bd"];

/** Each map twice: for where its class has more than the consensus, and for where it has less. */
function useDifferences(scene: Scene | undefined, addresses: string[]) {
  const [more, less] = [useMaps(scene, addresses), useMaps(scene, addresses)];
  const [scale, setScale] = useState<{ range: [number, number]; sigma: number }>();
  const [strongest] = more.maps?.toSorted((a, b) => b.peak - a.peak) ?? [];
  if (strongest && !scale) setScale({ range: [0, strongest.peak], sigma: strongest.sigma });
  const [chosen, setLevel] = useState<number>();
  const level = chosen ?? (scale && 0.4 * scale.range[1]);
  const [above, below] = [useDrawn(more.maps, level, MORE), useDrawn(less.maps, level && -level, LESS)];
  const isBusy = addresses.length > 0 && (above.isBusy || below.isBusy);
  return {
    above: above.drawn,
    below: below.drawn,
    scale,
    level,
    setLevel,
    isBusy,
    error: more.error ?? less.error,
  };
}

function useClasses(column: Float64Array) {
  const { job } = useJob();
  const counts = useMemo(() => classesOf(column), [column]);
  const classes = classMapsOf(job)
    .map((one) => ({ ...one, particles: counts.find(({ number }) => number === one.number)?.particles ?? 0 }))
    .filter((one) => one.particles > 0);
  const [[order, setOrder], [page, setPage]] = [useSearch("order", "particles"), useSearch("page", "1")];
  const pages = Math.ceil(classes.length / PAGE);
  const first = PAGE * Math.max(0, Math.min(pages, Math.floor(Number(page)) || 1) - 1);
  const sorted = order === "particles" ? classes.toSorted((a, b) => b.particles - a.particles) : classes;
  const pager = {
    first,
    size: PAGE,
    total: classes.length,
    onFirst: (next: number) => setPage(String(next / PAGE + 1)),
  };
  return { classes, shown: sorted.slice(first, first + PAGE), order, setOrder, pager };
}

function Comparer({ column }: { column: Float64Array }) {
  const { job, at, key } = useJob();
  const { classes, shown, order, setOrder, pager } = useClasses(column);
  const nouns: [string, string] = classes[0]?.isCluster ? ["cluster", "clusters"] : ["class", "classes"];
  const [numbers, setNumbers] = useStored<number[]>(`class maps ${key}`, () => []);
  const [show, setShow] = useSearch("show");
  const hasDifferences = job.outputs.some(({ name }) => name.startsWith("difference_"));
  const showsDifferences = hasDifferences && show === "differences";
  const address = (output: string) => url("getMap", { ...at, output, query: { size: WIDEST } });

  const [holder, { scene, error: sceneError }] = useScene();
  const { maps, error = sceneError } = useMaps(
    scene,
    shown.map(({ name }) => address(name)),
  );
  const standard = useStandard(maps?.[0]);
  const [chosen, setLevel] = useState<number>();
  const level = chosen ?? standard?.usualLevel;
  const { drawn, isBusy } = useDrawn(
    maps,
    level,
    showsDifferences ? NEITHER : COLOURS[0],
    showsDifferences ? 0.3 : 1,
  );
  const { above, below, ...differences } = useDifferences(
    scene,
    showsDifferences ? shown.map(({ name }) => address(name.replace("class", "difference"))) : [],
  );
  const [zoom, setZoom] = useState(1);
  const { turns, handlers } = useTurning(scene);
  const [theme] = useTheme();
  const tiles = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!scene || !standard || !drawn) return undefined;
    const request = requestAnimationFrame(() => {
      scene.frame(standard.sphere, zoom);
      tiles.current?.querySelectorAll("canvas").forEach((canvas, i) =>
        scene.paint(
          canvas,
          [drawn, above, below].flatMap((set) => set?.maps[i] ?? []),
        ),
      );
    });
    return () => cancelAnimationFrame(request);
  }, [scene, standard, drawn, above, below, zoom, turns, theme]);

  const problem = error ?? differences.error;
  const columns = classes.length <= 6 && classes.length !== 4 ? 3 : 4;
  return (
    <div className="with-side">
      <section
        className="stack"
        aria-label={capitalised(nouns[1])}
        aria-busy={(isBusy || differences.isBusy) && !problem}
      >
        <div ref={holder} className="studio" aria-hidden />
        <div className="row between">
          <Choice
            label="Order"
            options={{ particles: "Largest first", number: "By number" }}
            value={order}
            onChange={setOrder}
          />
          {classes.length > PAGE && <Pager {...pager} />}
        </div>
        <Problem error={problem} />
        <div
          ref={tiles}
          className="tiles maps"
          style={{ "--columns": columns } as CSSProperties}
          {...handlers}
        >
          {shown.map(({ number, particles }) => (
            <button
              key={number}
              className="tile"
              aria-pressed={numbers.includes(number)}
              onClick={() => setNumbers(toggled(numbers, number))}
            >
              <canvas />
              <Check className="tick" />
              <span className="row between single">
                <b>
                  {capitalised(nouns[0])} {number}
                </b>{" "}
                {count(particles)} · {rounded((100 * particles) / totalOf(classes), 2)}%
              </span>
            </button>
          ))}
        </div>
      </section>
      <div className="stack sticky">
        <SaveClasses {...{ classes, numbers, nouns }} />
        <Panel title="Choose">
          <p className="soft">Click to add or drop a map. A drag or the arrow keys turn them all.</p>
          <ChooseAll {...{ classes, numbers }} onChange={setNumbers} />
        </Panel>
        <Panel title="Look">
          {standard ? (
            <Threshold of={standard} level={level ?? 0} onChange={setLevel} />
          ) : (
            !problem && <Loading />
          )}
          <Slider
            label="Zoom"
            range={[0.5, 2.5]}
            step={0.1}
            value={zoom}
            onChange={(value) => setZoom(Math.max(0.1, value))}
          />
          {hasDifferences && (
            <Checkbox
              label="Differences from the consensus"
              checked={showsDifferences}
              onChange={({ target }) => setShow(target.checked ? "differences" : "")}
            />
          )}
          {showsDifferences && differences.scale && (
            <>
              <Threshold
                label="Least difference"
                of={differences.scale}
                level={differences.level ?? 0}
                onChange={differences.setLevel}
              />
              <div className="row soft">
                <i className="swatch" style={{ background: MORE }} /> More density
                <i className="swatch" style={{ background: LESS }} /> Less
              </div>
            </>
          )}
        </Panel>
      </div>
    </div>
  );
}

export default function ClassMaps() {
  return <Await query={useColumn(CLASS)}>{(column) => <Comparer column={column} />}</Await>;
}
