// What a session has made of its particles so far. Each result is an ordinary job's.
import { Suspense, lazy, useMemo } from "react";
import { Link } from "react-router";
import { url, type Live, type SeriesPlot } from "../api/client";
import { useApi } from "../api/hooks";
import { Chart } from "../charts/Chart";
import { useProject } from "../projects/context";
import { Await, Loading } from "../ui/feedback";
import { Panel } from "../ui/layout";
import { count, rounded, when } from "../ui/text";

const LatestMap = lazy(() => import("./LatestMap"));

const MOST_CLASSES = 24;

function Averages({ job }: { job: string }) {
  const { project } = useProject();
  return (
    <Await query={useApi("listClasses", { project, job })}>
      {(classes) => (
        <ul className="tiles averages">
          {classes
            .filter((one) => one.particles > 0)
            .sort((a, b) => b.particles - a.particles)
            .slice(0, MOST_CLASSES)
            .map(({ number, particles, resolution }) => (
              <li key={number}>
                <img
                  alt={`Class ${number}`}
                  src={url("getClassPicture", { project, job, number, query: {} })}
                />
                <small>
                  {count(particles)} · {rounded(resolution, 2)} Å
                </small>
              </li>
            ))}
        </ul>
      )}
    </Await>
  );
}

export function LatestClasses({ job }: { job: string | null }) {
  const { jobPage } = useProject();
  return (
    <Panel title="Largest classes" actions={job && <Link to={`${jobPage(job)}/classes`}>All, in {job}</Link>}>
      {job ? <Averages job={job} /> : <p className="soft">There are none so far.</p>}
    </Panel>
  );
}

export function MapSoFar({ job }: { job: string | null }) {
  const { jobPage } = useProject();
  return (
    <Panel title="Map" actions={job && <Link to={jobPage(job)}>From {job}</Link>}>
      <Suspense fallback={<Loading />}>
        {job ? (
          <LatestMap job={job} />
        ) : (
          <p className="awaited soft">There is none so far. It follows the first classes.</p>
        )}
      </Suspense>
    </Panel>
  );
}

/** `start` is in seconds since 1970. */
export function Progress({ history, start }: { history: Live["history"]; start: number }) {
  const plot = useMemo((): SeriesPlot => {
    const isLong = (history.at(-1)?.time ?? 0) - start > 3 * 3600;
    const x = history.map(({ time }) => (time - start) / (isLong ? 3600 : 60));
    return {
      ...{ kind: "series", event: "plot", time: "", horizontal_lines: [], vertical_lines: [] },
      title: "Resolution against time",
      caption: `From the first movie, on ${when(new Date(1000 * start).toISOString())}.`,
      x: { label: isLong ? "Hours" : "Minutes", scale: "linear", minimum: 0 },
      y: { label: "Resolution (Å)", scale: "linear" },
      series: [{ label: "", style: "line_and_points", x, y: history.map((one) => one.resolution) }],
    };
  }, [history, start]);
  return <Chart plot={plot} height={190} />;
}
