// The maps and models in a scene, each with its controls.
import { Eye, EyeOff, X } from "lucide-react";
import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { send, url } from "../api/client";
import { useProject } from "../projects/context";
import { IconButton, Slider } from "../ui/controls";
import { Loading, Problem } from "../ui/feedback";
import { baseName, rounded } from "../ui/text";
import type { Look, Scene, Shown } from "./scene";

/** Wider maps are resampled, so that the surface follows the slider. */
const WIDEST = 256;

function useShown<T extends Shown>(address: string, add: (response: Response) => Promise<T>) {
  const [state, setState] = useState<{ shown?: T; error?: Error }>({});
  const addOnce = useEffectEvent(add);
  useEffect(() => {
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

export function MapLayer({
  scene,
  source,
  isMask,
  colour,
  onRemove,
}: { source: string; isMask: boolean; colour: string } & Props) {
  const { project } = useProject();
  const [job = "", output = ""] = source.split(".");
  const address = url("getMap", { project, job, output, query: { size: WIDEST } });
  const { shown, error } = useShown(address, async (response) => scene.addMap(await response.arrayBuffer()));
  const [chosen, setChosen] = useState<Partial<Look>>({ colour });
  const [drawnLevel, setDrawnLevel] = useState<number>();
  const {
    level = isMask ? 0.5 : (shown?.usualLevel ?? 0),
    opacity = isMask ? 0.3 : 1,
    colour: tint = colour,
  } = chosen;
  useEffect(() => {
    void shown?.draw({ level, opacity, colour: tint }).then(() => setDrawnLevel(level));
  }, [shown, level, opacity, tint]);
  return (
    <Layer name={source} isDrawn={drawnLevel === level} {...{ shown, error, onRemove }}>
      <Slider
        label="Threshold"
        unit={`${rounded(level / (shown?.sigma ?? 1), 2)} σ`}
        range={shown?.range ?? [0, 1]}
        value={Number(level.toPrecision(4))}
        onChange={(value) => setChosen({ ...chosen, level: value })}
      />
      <Slider
        label="Opacity"
        range={[0, 1]}
        step={0.05}
        value={opacity}
        onChange={(value) => setChosen({ ...chosen, opacity: value })}
      />
      <label className="row between">
        Colour{" "}
        <input
          type="color"
          value={tint}
          onChange={({ target }) => setChosen({ ...chosen, colour: target.value })}
        />
      </label>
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
