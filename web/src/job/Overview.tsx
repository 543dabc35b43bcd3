import { ArrowRight } from "lucide-react";
import { Link } from "react-router";
import { useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import { Copyable } from "../ui/controls";
import { FailureNotice, Notice, Prose } from "../ui/feedback";
import { Facts, Headlines, Panel } from "../ui/layout";
import { count, nameOf, when } from "../ui/text";
import { toolsOf, useJob } from "./context";
import { Report } from "./Report";

const MOST_LISTED = 6;

/** Those that start with a job's name lead to it. */
function Sources({ sources }: { sources: string[] }) {
  const { jobPage } = useProject();
  return (
    <div className="row tight end">
      {sources.slice(0, MOST_LISTED).map((source, i) => {
        const id = /^J\d+(?=$|[./])/.exec(source)?.[0];
        return id ? (
          <Link key={i} to={jobPage(id)}>
            {source}
          </Link>
        ) : (
          <span key={i}>{source}</span>
        );
      })}
      {sources.length > MOST_LISTED && <span>and {count(sources.length - MOST_LISTED)} more</span>}
    </div>
  );
}

function Next() {
  const { job } = useJob();
  const { canEdit, builderFor } = useProject();
  const tools = toolsOf(job).map(({ path, label }) => ({ label, to: path }));
  // Curating is the usual step only once there are fits to go by, and picking by hand never is.
  const isRare = ({ to }: { to: string }) => to === "pick-by-hand" || (to === "curate" && job.type !== "ctf");
  const jobs = canEdit ? job.next.map(({ label, recipe }) => ({ label, to: builderFor(recipe) })) : [];
  const links = [...tools.filter((tool) => !isRare(tool)), ...jobs, ...tools.filter(isRare)];
  if (links.length === 0) return null;
  return (
    <Panel title="Next">
      <nav className="stack tight" aria-label="Next">
        {links.map(({ label, to }, i) => (
          <Link key={label} className={i === 0 ? "button spread primary" : "button spread"} to={to}>
            {label} <ArrowRight />
          </Link>
        ))}
      </nav>
    </Panel>
  );
}

function Details() {
  const { job, at } = useJob();
  const all = useApi("listJobs", { project: at.project }).data ?? [];
  const children = all.filter(({ parents }) => parents.includes(job.id)).map(({ id }) => id);
  const declared = useApi("listJobTypes", {}).data;
  const known = [
    ...(declared?.types.find(({ name }) => name === job.type)?.parameters ?? []),
    ...(declared?.common ?? []),
  ];
  const unitOf = (name: string) => known.find((one) => one.name === name)?.unit;
  const { inputs = {}, parameters = {} } = job.recipe ?? {};
  return (
    <Panel title="Details">
      <Facts
        rows={[
          ...Object.entries(inputs).map(([name, sources]): [string, React.ReactNode] => [
            nameOf(name),
            <Sources key={name} sources={sources} />,
          ]),
          ...Object.entries(parameters).map(([name, text]): [string, React.ReactNode] => [
            nameOf(name),
            <span key={name} className="clamp">
              {text} {unitOf(name)}
            </span>,
          ]),
          ["Used by", children.length > 0 && <Sources sources={children} />],
          ["Lane", job.lane],
          ["Host", job.host],
          ["Device", job.device === "cpu" ? "CPU" : job.device],
          ["Created", when(job.created)],
          ["Finished", when(job.finished)],
        ]}
      />
      {job.command && (
        <details>
          <summary>As a command</summary>
          <Copyable text={job.command} label="the command" />
        </details>
      )}
    </Panel>
  );
}

export function Overview() {
  const { job } = useJob();
  return (
    <div className="with-side">
      <div className="stack">
        {job.fallbacks.map((failure, i) => (
          <FailureNotice key={i} failure={failure} level="warning" />
        ))}
        {job.warnings.length > 0 && (
          <Notice level="warning">
            {job.warnings.map((text, i) => (
              <p key={i}>
                <Prose text={text} />
              </p>
            ))}
          </Notice>
        )}
        {job.headlines.length > 0 && <Headlines headlines={job.headlines} />}
        <Report />
      </div>
      <div className="stack">
        <Next />
        {job.notes && (
          <Panel title="Notes">
            <p className="notes">{job.notes}</p>
          </Panel>
        )}
        <Details />
      </div>
    </div>
  );
}
