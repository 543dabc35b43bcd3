// The queue, the lanes and what they have in use.
import { Link } from "react-router";
import { call, type Host, type Queue as Status, type QueueEntry } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { StateBadge } from "../projects/JobBits";
import { Await, FailureNotice, Notice, Problem, Prose } from "../ui/feedback";
import { Meter, PageHead, Panel, Table } from "../ui/layout";
import { capitalised, count, size, typeName } from "../ui/text";

function Entry({ job }: { job: QueueEntry }) {
  const title = useApi("listProjects", {}).data?.find(({ id }) => id === job.project)?.title;
  const name = `${job.id ?? ""} ${typeName(job.type ?? "")}`;
  return (
    <tr>
      <td>
        {job.project ? (
          <Link to={`/projects/${job.project}/jobs/${job.id ?? ""}`}>{name}</Link>
        ) : job.id ? (
          name
        ) : (
          "Another user's job"
        )}
      </td>
      <td>{title}</td>
      <td>{job.user}</td>
      <td>{job.lane}</td>
      <td>
        <StateBadge job={{ state: job.state }} />
      </td>
      <td>
        {job.trouble ?? (job.waiting_for ? `Waits for ${job.waiting_for}` : job.host && `On ${job.host}`)}
      </td>
    </tr>
  );
}

function HostUse({ host }: { host: Host }) {
  return (
    <div className="stack tight">
      {host.name && <h3>{host.name}</h3>}
      {host.problem && <Notice level="warning">It {host.problem}.</Notice>}
      {host.resources.map(({ what, size: whole, used, bytes }) => (
        <div key={what}>
          <div className="row between">
            {capitalised(what.replace(/ (on|in lane) .*/, ""))}
            <span className="soft">{[used, whole].map(bytes ? size : count).join(" of ")}</span>
          </div>
          <Meter label={what} share={whole > 0 ? used / whole : 0} />
        </div>
      ))}
    </div>
  );
}

function BarredGpus({ gpus }: { gpus: Status["gpus_out_of_use"] }) {
  const isAdmin = useApi("getSession", {}).data?.admin;
  const enable = useAction((uuid: string) => call("enableGpu", { uuid }));
  return (
    <Panel title="GPUs out of use">
      {gpus.map(({ uuid, host, cause, remedy }) => (
        <div key={uuid} className="row between">
          <FailureNotice level="warning" failure={{ subject: `${uuid} on ${host}`, cause, remedy }} />
          {isAdmin && <button onClick={() => enable.mutate(uuid)}>Use it again</button>}
        </div>
      ))}
      <Problem error={enable.error} />
    </Panel>
  );
}

export function Queue() {
  const queue = useApi("getQueue", {});
  return (
    <>
      <PageHead title="Queue" />
      <Await query={queue}>
        {({ problem, jobs, lanes, gpus_out_of_use: barred }) => (
          <div className="with-side">
            <div className="stack">
              {problem && (
                <Notice level="error">
                  <Prose text={problem} />
                </Notice>
              )}
              <Panel title="Jobs">
                {jobs.length === 0 ? (
                  <p className="soft">Nothing is running or waiting.</p>
                ) : (
                  <Table head={["Job", "Project", "User", "Lane", "State", "Detail"]}>
                    {jobs
                      .toSorted((a, b) => b.state.localeCompare(a.state))
                      .map((job, i) => (
                        <Entry key={i} job={job} />
                      ))}
                  </Table>
                )}
              </Panel>
              {barred.length > 0 && <BarredGpus gpus={barred} />}
            </div>
            <div className="stack">
              {lanes.map(({ name, kind, hosts }) => (
                <Panel key={name} title={`Lane ${name}`} actions={<span className="tag">{kind}</span>}>
                  {hosts.map((host) => (
                    <HostUse key={host.name} host={host} />
                  ))}
                </Panel>
              ))}
            </div>
          </div>
        )}
      </Await>
    </>
  );
}
