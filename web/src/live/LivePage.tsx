// A live session: as a tab of its job or, if a shell started it in the project's own folder, as a page of the project.
import { Microscope } from "lucide-react";
import { useParams } from "react-router";
import type { Live, LiveMovies } from "../api/client";
import { useProject } from "../projects/context";
import { Await, Empty } from "../ui/feedback";
import { PageHead, Panel } from "../ui/layout";
import { Movie, Trends, useShownMovie } from "./Movies";
import { LatestClasses, MapSoFar, Progress } from "./Results";
import { useSession, type Session } from "./session";
import { Status } from "./Status";
import { Steering } from "./Steering";

function Findings({ at, live, movies }: { at: Session; live: Live; movies: LiveMovies }) {
  const shown = useShownMovie(live, movies);
  return (
    <div className="stack live">
      <div className="plot-and-picture">
        <Movie {...{ at, live, movies, shown }} />
        <MapSoFar job={live.map} />
      </div>
      <div className="plot-and-picture">
        <Trends {...{ live, movies, shown }} />
        {live.history.length > 0 && <Progress history={live.history} start={movies.times[0] ?? 0} />}
      </div>
      <LatestClasses job={live.classes} />
    </div>
  );
}

function SetAside({ files }: { files: Live["set_aside"] }) {
  return (
    <Panel title="Set aside">
      <ul className="stack tight set-aside" tabIndex={0} aria-label="Files that could not be used">
        {files.toReversed().map(({ name, reason }) => (
          <li key={name}>
            {name} <small>{reason}</small>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export default function LivePage() {
  const { job } = useParams();
  const at = { project: useProject().project, session: job ?? "top" };
  const { live, movies } = useSession(at);
  return (
    <Await query={live}>
      {(now) => (
        <>
          {!job && <PageHead title="Live session" />}
          <Status at={at} live={now} />
          <div className="with-side">
            <Await query={movies}>
              {(all) =>
                all.names.length > 0 ? (
                  <Findings at={at} live={now} movies={all} />
                ) : (
                  <Empty icon={Microscope} title="No movies yet">
                    <p>Each shows here a few seconds after the microscope has written it.</p>
                  </Empty>
                )
              }
            </Await>
            <div className="stack">
              <Steering at={at} live={now} />
              {now.set_aside.length > 0 && <SetAside files={now.set_aside} />}
            </div>
          </div>
        </>
      )}
    </Await>
  );
}
