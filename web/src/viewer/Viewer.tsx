// Maps, masks and models in 3D. The address lists what is shown.
import { Camera, Dna, Focus, Rotate3d } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useApi } from "../api/hooks";
import { FileBrowser } from "../builder/FileBrowser";
import { save } from "../charts/export";
import { useJob } from "../job/context";
import { jobTitle } from "../projects/JobBits";
import { useTheme } from "../shell/theme";
import { IconButton } from "../ui/controls";
import { Problem } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useSearch } from "../ui/state";
import { MapLayer, ModelLayer } from "./layers";
import { Scene } from "./scene";

const COLOURS = ["#6fa8dc", "#f0a35e", "#6cc5a1", "#d98cc4", "#c9c36a"];

function useScene() {
  const holder = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<{ scene?: Scene; error?: Error }>({});
  const [theme] = useTheme();
  useEffect(() => {
    if (!holder.current) return undefined;
    const opening = Scene.open(holder.current);
    opening.then(
      (scene) => setState({ scene }),
      (error: Error) => setState({ error }),
    );
    return () => void opening.then((scene) => scene.close()).catch(() => undefined);
  }, []);
  useEffect(() => state.scene?.setBackground(theme === "dark" ? "#19212a" : "#ffffff"), [state.scene, theme]);
  return [holder, state] as const;
}

/** The range of a job's local resolution, if it measured that. A narrow one would show only noise. */
function resolutionsOf({
  local_best: best,
  local_worst: worst,
}: Record<string, unknown>): [number, number] | undefined {
  return typeof best === "number" && typeof worst === "number"
    ? [best, Math.max(worst, 1.3 * best)]
    : undefined;
}

export default function Viewer() {
  const { job, at } = useJob();
  const [holder, { scene, error }] = useScene();
  const isVolume = ({ kind }: { kind: string }) => kind === "map" || kind === "mask";
  const own = job.outputs.filter(isVolume);
  const first = own.find(({ name }) => name === "sharpened") ?? own[0];
  const [listed, setListed] = useSearch("maps", first ? `${job.id}.${first.name}` : "");
  const [model, setModel] = useSearch("model");
  const [isBrowsing, setBrowsing] = useState(false);
  const [spins, setSpins] = useState(false);
  useEffect(() => scene?.setSpinning(spins), [scene, spins]);
  const maps = [...new Set(listed.split(",").filter(Boolean))];
  const offered =
    useApi("listSources", { project: at.project }).data?.filter((one) => one.ready && isVolume(one)) ?? [];
  const others = offered
    .filter(({ source }) => !maps.includes(source))
    .sort((a, b) => Number(b.job === job.id) - Number(a.job === job.id));
  const chooseModel = (path: string) => {
    setBrowsing(false);
    setModel(path);
  };
  return (
    <div className="with-side">
      <div className="scene">
        <div ref={holder} role="img" aria-label="The map in 3D" />
        <div className="row tight">
          <IconButton icon={Focus} label="Show all" onClick={() => scene?.resetView()} />
          <IconButton icon={Rotate3d} label="Spin" aria-pressed={spins} onClick={() => setSpins(!spins)} />
          <IconButton
            icon={Camera}
            label="Save a picture"
            onClick={() => void scene?.picture().then((png) => save(`${job.id}.png`, png))}
          />
        </div>
      </div>
      <div className="stack">
        <Problem error={error} />
        {scene &&
          maps.map((source, i) => (
            <MapLayer
              key={source}
              {...{ scene, source }}
              isMask={source.endsWith(".mask")}
              resolutions={
                source.startsWith(`${job.id}.`) && !source.endsWith(".mask")
                  ? resolutionsOf(job.results)
                  : undefined
              }
              colour={COLOURS[i % COLOURS.length] ?? ""}
              onRemove={() => setListed(maps.toSpliced(i, 1).join())}
            />
          ))}
        {scene && model && (
          <ModelLayer key={model} scene={scene} path={model} onRemove={() => setModel("")} />
        )}
        <Panel title="Add">
          <select
            aria-label="Add a map or mask"
            value=""
            onChange={({ target }) => setListed([...maps, target.value].join())}
          >
            <option value="">A map or mask…</option>
            {others.map((one) => (
              <option key={one.source} value={one.source}>{`${one.source} · ${jobTitle(one)}`}</option>
            ))}
          </select>
          <button onClick={() => setBrowsing(true)}>
            <Dna /> An atomic model…
          </button>
          <small>Drag to turn, scroll to zoom, and drag with the right button to move.</small>
        </Panel>
      </div>
      {isBrowsing && (
        <FileBrowser title="A PDB or mmCIF file" onChoose={chooseModel} onClose={() => setBrowsing(false)} />
      )}
    </div>
  );
}
