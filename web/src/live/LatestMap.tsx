// A session's newest map. The view stays as it was turned when another takes its place.
import { useEffect, useState } from "react";
import { url } from "../api/client";
import { useProject } from "../projects/context";
import { Problem } from "../ui/feedback";
import { useDrawn, useMaps } from "../viewer/sets";
import { COLOURS, Stage, Threshold, useScene } from "../viewer/Stage";

const WIDEST = 160;

export default function LatestMap({ job }: { job: string }) {
  const { project } = useProject();
  const [holder, { scene, error: sceneError }] = useScene();
  const { maps, error = sceneError } = useMaps(scene, [
    url("getMap", { project, job, output: "sharpened", query: { size: WIDEST } }),
  ]);
  const map = maps?.[0];
  const [chosen, setChosen] = useState({ job: "", level: 0 });
  const level = chosen.job === job ? chosen.level : map?.usualLevel;
  const { isBusy } = useDrawn(maps, level, COLOURS[0]);
  const showAll = () => map && scene?.frame(map.sphere());
  useEffect(() => {
    map?.setVisible(true);
    if (map) scene?.frame(map.sphere());
  }, [scene, map]);
  return (
    <div className="stack tight grow" aria-busy={isBusy && !error}>
      <Problem error={error} />
      <Stage {...{ holder, scene }} name={job} onShowAll={showAll} />
      {map && <Threshold of={map} level={level ?? 0} onChange={(next) => setChosen({ job, level: next })} />}
    </div>
  );
}
