import { useOutletContext } from "react-router";
import type { JobDetail } from "../api/client";
import { useProject } from "../projects/context";

/** The job round this page. `at` names it in requests, and `key` in this browser's store. */
export function useJob() {
  const job = useOutletContext<JobDetail>();
  const { project, folder } = useProject();
  return { job, at: { project, job: job.id }, key: `${folder} ${job.id} ${job.finished ?? ""}` };
}

/** A job's maps of its classes or clusters, each with the number that rlnClassNumber gives it. */
export function classMapsOf(job: JobDetail) {
  return job.outputs.flatMap(({ name }) => {
    const [, noun, digits] = /^(class|cluster)_(\d+)$/.exec(name) ?? [];
    return noun ? [{ name, number: Number(digits), isCluster: noun === "cluster" }] : [];
  });
}

/** The pages on which a person looks at a finished job's results, decides on them, or follows a session. */
export function toolsOf(job: JobDetail): { path: string; label: string }[] {
  const has = (kind: string) =>
    job.outputs.some((output) => output.kind === kind && output.name !== "rejected");
  const classMaps = classMapsOf(job);
  const tools = [
    {
      path: "explore",
      label: "Explore the motion",
      applies: job.outputs.some((one) => one.name === "series"),
    },
    {
      path: "class-maps",
      label: classMaps[0]?.isCluster ? "Compare clusters" : "Compare classes",
      applies: classMaps.length > 1,
    },
    { path: "map", label: "View in 3D", applies: has("map") || has("mask") },
    {
      path: "classes",
      label: "Choose classes",
      applies: job.outputs.some((one) => one.file === "classes.mrcs"),
    },
    { path: "picks", label: "Tune picks", applies: has("picks") && job.micrographs },
    { path: "curate", label: "Curate", applies: has("micrographs") },
    { path: "pick-by-hand", label: "Pick by hand", applies: has("micrographs") },
  ];
  const live = job.type === "live" ? [{ path: "live", label: "Live session" }] : [];
  return [...live, ...tools.filter((tool) => tool.applies && job.state === "done")];
}
