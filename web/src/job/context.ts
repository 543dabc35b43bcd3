import { useOutletContext } from "react-router";
import type { JobDetail } from "../api/client";
import { useProject } from "../projects/context";

/** The job round this page. `at` names it in requests, and `key` in this browser's store. */
export function useJob() {
  const job = useOutletContext<JobDetail>();
  const { project, folder } = useProject();
  return { job, at: { project, job: job.id }, key: `${folder} ${job.id} ${job.finished ?? ""}` };
}

/** The pages on which a person looks at a finished job's results, or decides on them. */
export function toolsOf(job: JobDetail): { path: string; label: string }[] {
  const has = (kind: string) =>
    job.outputs.some((output) => output.kind === kind && output.name !== "rejected");
  const tools = [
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
  return tools.filter((tool) => tool.applies && job.state === "done");
}
