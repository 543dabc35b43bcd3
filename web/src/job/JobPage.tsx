// The head of a job's pages.
import { Suspense } from "react";
import { NavLink, Outlet, useMatch, useParams } from "react-router";
import type { JobDetail } from "../api/client";
import { useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import { JobMeter, StateBadge, Tags, jobTitle, statusText } from "../projects/JobBits";
import { Await, FailureNotice, Loading, Prose } from "../ui/feedback";
import { PageHead } from "../ui/layout";
import { duration, typeName } from "../ui/text";
import { Actions } from "./Actions";
import { toolsOf } from "./context";

function Head({ job }: { job: JobDetail }) {
  const page = useProject().jobPage(job.id);
  const hasOwnStatus = useMatch(`${page}/live`);
  const tabs = [
    { path: "", label: "Overview" },
    ...toolsOf(job),
    { path: "log", label: "Log" },
    { path: "files", label: "Files" },
  ];
  const facts = [job.title && typeName(job.type), job.seconds > 0 && duration(job.seconds), job.user];
  const detail = (
    <>
      <StateBadge job={job} /> {facts.filter(Boolean).join(" · ")} <Tags tags={job.tags} />
    </>
  );
  return (
    <>
      <PageHead title={`${job.id} ${jobTitle(job)}`} detail={detail}>
        <Actions job={job} />
      </PageHead>
      {job.failure && <FailureNotice failure={job.failure} />}
      {((job.state === "running" && !hasOwnStatus) || job.state === "queued") && (
        <div className="panel stack tight">
          <p className="strong">
            <Prose text={statusText(job)} />
          </p>
          <JobMeter job={job} />
        </div>
      )}
      <nav className="tabs" aria-label="This job">
        {tabs.map(({ path, label }) => (
          <NavLink key={path} end to={path ? `${page}/${path}` : page}>
            {label}
          </NavLink>
        ))}
      </nav>
    </>
  );
}

export function JobPage() {
  const { project = "", job = "" } = useParams();
  return (
    <Await query={useApi("getJob", { project, job })}>
      {(found) => (
        <>
          <Head job={found} />
          <Suspense fallback={<Loading />}>
            <Outlet context={found} />
          </Suspense>
        </>
      )}
    </Await>
  );
}
