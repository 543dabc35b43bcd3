// How a session stands, and the buttons that pause, resume and finish it.
import { Flag, Pause, Play } from "lucide-react";
import { useState } from "react";
import type { Live } from "../api/client";
import { useProject } from "../projects/context";
import { Dialog, Form } from "../ui/controls";
import { Notice, Problem, Prose } from "../ui/feedback";
import { Headlines } from "../ui/layout";
import { capitalised, count, rounded } from "../ui/text";
import { hasEnded, useSteering, type Session } from "./session";

const BADGES: Record<Live["phase"], string> = {
  starting: "queued",
  watching: "running",
  paused: "interrupted",
  finishing: "running",
  finished: "done",
  stopped: "cancelled",
};

function Buttons({ at, live }: { at: Session; live: Live }) {
  const [isAsking, setAsking] = useState(false);
  const pause = useSteering(at, (paused: boolean) => ({ paused }));
  const finish = useSteering(
    at,
    () => ({ finish: true }),
    () => setAsking(false),
  );
  return (
    <>
      <Problem error={pause.error} />
      <button disabled={pause.isPending} onClick={() => pause.mutate(!live.paused)}>
        {live.paused ? <Play /> : <Pause />} {live.paused ? "Resume" : "Pause"}
      </button>
      <button disabled={live.finishing} onClick={() => setAsking(true)}>
        <Flag /> Finish
      </button>
      {isAsking && (
        <Dialog title="Finish this session?" onClose={() => setAsking(false)}>
          <Form action={finish} submit="Finish it">
            <p>It takes the movies that have arrived, refines a last time, and watches no longer.</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}

export function Status({ at, live }: { at: Session; live: Live }) {
  const { canEdit } = useProject();
  const resolution = live.history.at(-1)?.resolution;
  const headlines = [
    { label: "Rate", text: rounded(live.rate), unit: "movies an hour" },
    {
      label: "Backlog",
      text: count(live.backlog),
      unit: live.unpicked > 0 ? `and ${count(live.unpicked)} to pick` : "",
    },
    { label: "Accepted", text: count(live.accepted), unit: `of ${count(live.movies)}` },
    { label: "Particles", text: count(live.particles), unit: "" },
    { label: "Resolution", text: resolution?.toFixed(1) ?? "–", unit: "Å" },
  ];
  return (
    <>
      <div className="row single">
        <span role="status" className={`badge ${BADGES[live.phase]}`}>
          {capitalised(live.phase)}
        </span>
        <span className="one-line soft grow" title={live.watch}>
          {[live.watch, live.activity].filter(Boolean).join(" · ")}
        </span>
        {canEdit && !hasEnded(live) && <Buttons {...{ at, live }} />}
      </div>
      {live.problem && (
        <Notice level="warning">
          <Prose text={live.problem} />
        </Notice>
      )}
      <Headlines headlines={headlines} />
    </>
  );
}
