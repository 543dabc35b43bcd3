// Maps, masks and models in 3D. The address lists what is shown.
import { Dna } from "lucide-react";
import { useState } from "react";
import { useApi } from "../api/hooks";
import { FileBrowser } from "../builder/FileBrowser";
import { useJob } from "../job/context";
import { jobTitle } from "../projects/JobBits";
import { Problem } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { useSearch } from "../ui/state";
import { MapLayer, ModelLayer } from "./layers";
import { COLOURS, Stage, useScene } from "./Stage";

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
      <Stage {...{ holder, scene }} name={job.id} />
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
