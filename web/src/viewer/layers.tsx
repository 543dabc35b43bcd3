// The maps and models in a scene, each with its controls.
import { Eye, EyeOff, X } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useState, type ReactNode } from "react";
import { send, url } from "../api/client";
import { useProject } from "../projects/context";
import { Checkbox, IconButton, Slider } from "../ui/controls";
import { Loading, Problem } from "../ui/feedback";
import { baseName } from "../ui/text";
import type { Painting, Scene, Shown } from "./scene";
import { Threshold } from "./Stage";

/** Wider maps are resampled, so that the surface follows the slider. */
const WIDEST = 256;

const BEST_TO_WORST = ["#2c4fa3", "#3fa7d6", "#f2e8b0", "#f08a4b", "#b5232e"];

/** Nothing is fetched without an address. */
function useShown<T extends Shown>(address: string | undefined, add: (response: Response) => Promise<T>) {
  const [state, setState] = useState<{ shown?: T; error?: Error }>({});
  const addOnce = useEffectEvent(add);
  useEffect(() => {
    if (!address) return undefined;
    const adding = send(address).then((response) => addOnce(response));
    adding.then(
      (shown) => setState({ shown }),
      (error: Error) => setState({ error }),
    );
    return () => void adding.then((shown) => shown.remove()).catch(() => undefined);
  }, [address]);
  return state;
}

interface Props {
  scene: Scene;
  onRemove: () => void;
}

function Layer({
  name,
  shown,
  error,
  isDrawn,
  onRemove,
  children,
}: { name: string; shown?: Shown; error?: Error; isDrawn: boolean; children?: ReactNode } & Pick<
  Props,
  "onRemove"
>) {
  const [isVisible, setVisible] = useState(true);
  useEffect(() => shown?.setVisible(isVisible), [shown, isVisible]);
  return (
    <section className="panel stack tight" aria-label={name} aria-busy={!isDrawn && !error}>
      <div className="row single tight">
        <h2 className="one-line grow">{name}</h2>
        <IconButton
          icon={isVisible ? Eye : EyeOff}
          label={`Show ${name}`}
          aria-pressed={isVisible}
          onClick={() => setVisible(!isVisible)}
        />
        <IconButton icon={X} label={`Remove ${name}`} onClick={onRemove} />
      </div>
      {error ? <Problem error={error} /> : shown ? children : <Loading />}
    </section>
  );
}

/** The job's local resolution as colours over this range, once it has arrived. */
function usePainting(scene: Scene, job: string, range: [number, number] | undefined): Painting | undefined {
  const { project } = useProject();
  const address = range && url("getMap", { project, job, output: "local_resolution", query: {} });
  const { shown } = useShown(address, async (response) => scene.addValues(await response.arrayBuffer()));
  const [best, worst] = range ?? [];
  return useMemo(
    () =>
      shown && best && worst ? { values: shown, range: [best, worst], colours: BEST_TO_WORST } : undefined,
    [shown, best, worst],
  );
}

function Legend({ range: [best, worst], colours }: Painting) {
  return (
    <div className="row single tight">
      <small>{best.toFixed(1)} Å</small>
      <div
        className="legend-bar grow"
        style={{ background: `linear-gradient(to right, ${colours.join()})` }}
      />
      <small>{worst.toFixed(1)} Å</small>
    </div>
  );
}

export function MapLayer({
  scene,
  source,
  isMask,
  colour,
  resolutions,
  onRemove,
}: { source: string; isMask: boolean; colour: string; resolutions?: [number, number] } & Props) {
  const { project } = useProject();
  const [job = "", output = ""] = source.split(".");
  const address = url("getMap", { project, job, output, query: { size: WIDEST } });
  const { shown, error } = useShown(address, async (response) => scene.addMap(await response.arrayBuffer()));
  const [chosen, setChosen] = useState<{ level?: number; opacity?: number; colour?: string }>({});
  const [isPainted, setPainted] = useState(output === "filtered");
  const painting = usePainting(scene, job, resolutions);
  const paint = isPainted ? painting : undefined;
  const [drawnLevel, setDrawnLevel] = useState<number>();
  const {
    level = isMask ? 0.5 : (shown?.usualLevel ?? 0),
    opacity = isMask ? 0.3 : 1,
    colour: tint = colour,
  } = chosen;
  useEffect(() => {
    void shown?.draw({ level, opacity, colour: paint ?? tint }).then(() => setDrawnLevel(level));
  }, [shown, level, opacity, tint, paint]);
  return (
    <Layer
      name={source}
      isDrawn={drawnLevel === level && (!resolutions || !!painting)}
      {...{ shown, error, onRemove }}
    >
      {shown && (
        <Threshold of={shown} level={level} onChange={(value) => setChosen({ ...chosen, level: value })} />
      )}
      <Slider
        label="Opacity"
        range={[0, 1]}
        step={0.05}
        value={opacity}
        onChange={(value) => setChosen({ ...chosen, opacity: value })}
      />
      {resolutions && (
        <Checkbox
          label="Colour by local resolution"
          checked={isPainted}
          onChange={({ target }) => setPainted(target.checked)}
        />
      )}
      {paint ? (
        <Legend {...paint} />
      ) : (
        <label className="row between">
          Colour{" "}
          <input
            type="color"
            value={tint}
            onChange={({ target }) => setChosen({ ...chosen, colour: target.value })}
          />
        </label>
      )}
    </Layer>
  );
}

async function textOf(response: Response): Promise<string> {
  const file = await response.blob();
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isPacked = first === 0x1f && second === 0x8b;
  return (isPacked ? new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))) : file).text();
}

export function ModelLayer({ scene, path, onRemove }: { path: string } & Props) {
  const address = url("getContent", { query: { path } });
  const { shown, error } = useShown(address, async (response) => scene.addModel(await textOf(response)));
  return <Layer name={baseName(path)} isDrawn={!!shown} {...{ shown, error, onRemove }} />;
}
