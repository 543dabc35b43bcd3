// A film of the map along one component. All its surfaces are made first, and then shown in turn.
import { Pause, Play } from "lucide-react";
import { useEffect, useState, type ReactNode } from "react";
import { url } from "../api/client";
import { useJob } from "../job/context";
import { Slider } from "../ui/controls";
import { Loading, Problem } from "../ui/feedback";
import { useDrawn, useMaps, useStandard } from "../viewer/sets";
import { COLOURS, Stage, Threshold, useScene } from "../viewer/Stage";
import type { FilmFrame, usePlayer } from "./series";

interface Props {
  frames: FilmFrame[];
  player: ReturnType<typeof usePlayer>;
  /** The choice of the component. */
  children: ReactNode;
}

export function Film({ frames, player: { frame, isPlaying, goTo, toggle }, children }: Props) {
  const { job, at } = useJob();
  const [holder, { scene, error: sceneError }] = useScene();
  const { maps, error = sceneError } = useMaps(
    scene,
    frames.map(({ file }) => url("getFile", { ...at, path: file })),
  );
  const standard = useStandard(maps?.[Math.floor(maps.length / 2)]);
  const [chosen, setLevel] = useState<number>();
  // What moves is blurred, and so weaker than the rest.
  const level = chosen ?? (standard && 0.7 * standard.usualLevel);
  const { drawn, isBusy } = useDrawn(maps, level, COLOURS[0]);
  useEffect(() => standard && scene?.frame(standard.sphere), [scene, standard]);
  useEffect(() => maps?.forEach((map, i) => map.setVisible(i === frame)), [maps, frame]);
  return (
    <section className="panel stack tight" aria-label="Film" aria-busy={isBusy && !error}>
      <div className="row between">
        {children}
        <button onClick={toggle}>
          {isPlaying ? <Pause /> : <Play />} {isPlaying ? "Pause" : "Play"}
        </button>
      </div>
      <Problem error={error} />
      <Stage {...{ holder, scene }} name={job.id} onShowAll={() => standard && scene?.frame(standard.sphere)}>
        {!drawn && !error && <Loading />}
      </Stage>
      <div className="pair">
        <Slider
          label="Frame"
          unit={`at ${(frames[frame]?.latent ?? 0).toFixed(2)}`}
          range={[1, frames.length]}
          step={1}
          value={frame + 1}
          onChange={(value) => goTo(value - 1)}
        />
        {standard && <Threshold of={standard} level={level ?? 0} onChange={setLevel} />}
      </div>
    </section>
  );
}
