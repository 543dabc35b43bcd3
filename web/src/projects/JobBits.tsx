// What cards, the graph, the table and a job's page all show of a job.
import { Box, Crosshair, Grid3x3, Image, Import, Wrench, type LucideIcon } from "lucide-react";
import { useState } from "react";
import { url, type Job } from "../api/client";
import { Meter } from "../ui/layout";
import { capitalised, count, typeName } from "../ui/text";
import { useProject } from "./context";

export const jobTitle = (job: { title: string; type: string }) => job.title || typeName(job.type);

export function StateBadge({ job }: { job: Pick<Job, "state"> & Partial<Job> }) {
  const trouble = job.blocked
    ? "blocked"
    : job.health === "stalled" || job.health === "silent"
      ? job.health
      : "";
  return (
    <span className={`badge ${trouble ? "interrupted" : job.state}`}>
      {capitalised(trouble || job.state)}
    </span>
  );
}

/** What it came to, does or waits for. */
export function statusText(job: Job): string {
  if (job.failure) return `${job.failure.subject}: ${job.failure.cause}`;
  if (job.waiting_for) return `Waits for ${job.waiting_for}`;
  if (job.trouble) return capitalised(job.trouble);
  if (!job.progress) return job.outcome;
  const { step, done, total } = job.progress;
  return total > 0 ? `${step}: ${count(done)} of ${count(total)}` : step;
}

export function JobMeter({ job: { id, progress } }: { job: Job }) {
  if (!progress) return null;
  return (
    <Meter
      label={`Progress of ${id}`}
      share={progress.total > 0 ? progress.done / progress.total : undefined}
    />
  );
}

const ICONS: [RegExp, LucideIcon][] = [
  [/import|simulate|external/, Import],
  [/motion|ctf$|curate/, Image],
  [/pick|extract/, Crosshair],
  [/2d|select/, Grid3x3],
  [/refine|initio|auto|map|mask|reconstruct|postprocess/, Box],
];

export function Thumbnail({ job }: { job: Job }) {
  const { project } = useProject();
  const [lacking, setLacking] = useState<string>();
  const Icon = ICONS.find(([types]) => types.test(job.type))?.[1] ?? Wrench;
  const address = url("getPicture", { project, job: job.id, query: { v: job.finished ?? "" } });
  const hasOne = (job.state === "done" || job.state === "cleaned") && lacking !== address;
  return (
    <div className="thumbnail">
      {hasOne ? <img src={address} alt="" loading="lazy" onError={() => setLacking(address)} /> : <Icon />}
    </div>
  );
}

export function Tags({ tags }: { tags: string[] }) {
  return tags.map((tag) => (
    <span key={tag} className="tag">
      {tag}
    </span>
  ));
}
