// A project's jobs, as cards, a graph or a table.
import {
  ChartLine,
  Import,
  Microscope,
  LayoutGrid,
  Network,
  Plus,
  Rows3,
  SearchX,
  Sparkles,
  UsersRound,
} from "lucide-react";
import { lazy, memo, Suspense, useMemo } from "react";
import { Link } from "react-router";
import type { Job } from "../api/client";
import { useApi } from "../api/hooks";
import { Choice } from "../ui/controls";
import { Await, Empty, Loading } from "../ui/feedback";
import { Growing, PageHead, Table } from "../ui/layout";
import { SearchBox } from "../ui/SearchBox";
import { useSearch } from "../ui/state";
import { capitalised, counted, duration, typeName, when } from "../ui/text";
import { useProject } from "./context";
import { JobMeter, StateBadge, Tags, Thumbnail, jobTitle, statusText } from "./JobBits";

const Graph = lazy(() => import("./Graph"));

const Card = memo(function Card({ job }: { job: Job }) {
  return (
    <li className="card job">
      <Thumbnail job={job} />
      <JobMeter job={job} />
      <div>
        <h2 className="one-line">
          <Link to={useProject().jobPage(job.id)}>
            <span className="soft">{job.id}</span> {jobTitle(job)}
          </Link>
        </h2>
        <p className="clamp">{statusText(job)}</p>
        <div className="row tight">
          <StateBadge job={job} />
          <Tags tags={job.tags} />
          <small className="push">
            {[job.title && job.type, job.seconds > 0 && duration(job.seconds)].filter(Boolean).join(" · ")}
          </small>
        </div>
      </div>
    </li>
  );
});

const Row = memo(function Row({ job }: { job: Job }) {
  return (
    <tr>
      <td className="whole">
        <Link to={useProject().jobPage(job.id)}>{job.id}</Link>
      </td>
      <td>
        <span className="strong">{jobTitle(job)}</span> <Tags tags={job.tags} />
      </td>
      <td>
        <StateBadge job={job} />
      </td>
      <td>{statusText(job)}</td>
      <td>{job.parents.join(", ")}</td>
      <td className="whole">{job.user}</td>
      <td className="whole">{when(job.created)}</td>
      <td className="whole">{job.seconds > 0 && duration(job.seconds)}</td>
    </tr>
  );
});

function Filter({ name, all, values }: { name: string; all: string; values: string[] }) {
  const [value, setValue] = useSearch(name);
  const options = [...new Set([value, ...values])].filter(Boolean).sort();
  return (
    options.length > 0 && (
      <select aria-label={capitalised(name)} value={value} onChange={(event) => setValue(event.target.value)}>
        <option value="">{all}</option>
        {options.map((one) => (
          <option key={one}>{one}</option>
        ))}
      </select>
    )
  );
}

const VIEWS = {
  cards: (
    <>
      <LayoutGrid /> Cards
    </>
  ),
  graph: (
    <>
      <Network /> Graph
    </>
  ),
  table: (
    <>
      <Rows3 /> Table
    </>
  ),
};

function JobList({ all }: { all: Job[] }) {
  const [view, setView] = useSearch("view", "cards");
  const [search] = useSearch("q");
  const [[tag], [state]] = [useSearch("tag"), useSearch("state")];
  const jobs = useMemo(() => {
    const words = search.toLowerCase().split(/\s+/);
    const matches = (job: Job) => {
      const text = [job.id, job.type, typeName(job.type), job.title, job.notes, ...job.tags]
        .join("\n")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    };
    return all
      .filter(
        (job) =>
          (!tag || job.tags.includes(tag)) && (!state || job.state === state) && (!search || matches(job)),
      )
      .reverse();
  }, [all, search, tag, state]);
  return (
    <>
      <div className="row">
        <SearchBox label="Search jobs" placeholder="Search titles, notes and tags" />
        <Filter name="state" all="Any state" values={all.map((job) => job.state)} />
        <Filter name="tag" all="Any tag" values={all.flatMap((job) => job.tags)} />
        <span className="soft push">{counted(jobs.length, "job")}</span>
        <Choice label="View" options={VIEWS} value={view} onChange={setView} />
      </div>
      {jobs.length === 0 ? (
        <Empty icon={SearchX} title="No job matches">
          <p>Try fewer words, or any state and tag.</p>
        </Empty>
      ) : view === "graph" ? (
        <Suspense fallback={<Loading />}>
          <Graph jobs={jobs} />
        </Suspense>
      ) : (
        <Growing key={view} items={jobs} step={view === "table" ? 100 : 36}>
          {(some) =>
            view === "table" ? (
              <div className="panel">
                <Table head={["Job", "Title", "State", "Result", "Inputs", "User", "Created", "Time"]}>
                  {some.map((job) => (
                    <Row key={job.id} job={job} />
                  ))}
                </Table>
              </div>
            ) : (
              <ul className="cards">
                {some.map((job) => (
                  <Card key={job.id} job={job} />
                ))}
              </ul>
            )
          }
        </Growing>
      )}
    </>
  );
}

function NoJobs() {
  const { canEdit, builderFor } = useProject();
  return (
    <Empty icon={Import} title="No jobs yet">
      <p>
        Import movies, micrographs or particles and decide each step yourself, or have Frazil take them to a
        map.
      </p>
      {canEdit && (
        <div className="row">
          <Link className="button" to={builderFor({ type: "live" })}>
            <Microscope /> Watch a microscope
          </Link>
          <Link className="button" to={builderFor({ type: "auto" })}>
            <Sparkles /> Process automatically
          </Link>
          <Link className="button primary" to={builderFor({ type: "import" })}>
            <Import /> Import data
          </Link>
        </div>
      )}
    </Empty>
  );
}

export function Jobs() {
  const { project, title, description, canEdit } = useProject();
  const jobs = useApi("listJobs", { project });
  const session = useApi("listLive", { project }).data?.at(-1);
  return (
    <>
      <PageHead title={title} detail={description}>
        {session && (
          <Link className="button" to={session === "top" ? "live" : `jobs/${session}/live`}>
            <Microscope /> Live session
          </Link>
        )}
        <Link className="button" to="compare">
          <ChartLine /> Compare FSC
        </Link>
        <Link className="button" to="settings">
          <UsersRound /> Sharing and settings
        </Link>
        {canEdit && (
          <Link className="button primary" to="new">
            <Plus /> New job
          </Link>
        )}
      </PageHead>
      <Await query={jobs}>{(all) => (all.length > 0 ? <JobList all={all} /> : <NoJobs />)}</Await>
    </>
  );
}
