// Keeps what the page shows current. A browser allows only six connections to a server, so a page has one
// stream, and none while it is hidden.
import type { QueryFilters } from "@tanstack/react-query";
import { useEffect, useState, useSyncExternalStore } from "react";
import { url, type Job } from "./client";
import { queries, refresh } from "./hooks";

export const jobNumber = (id: string) => Number(id.slice(1));

/** An answer that is on its way may be older than the event, so the question is then put once more. */
async function askAgain(filters: QueryFilters) {
  const wasAsking = queries.isFetching(filters) > 0;
  await queries.invalidateQueries(filters, { cancelRefetch: false });
  if (wasAsking) await queries.invalidateQueries(filters, { cancelRefetch: false });
}

function takeJobs(project: string, { changed, removed }: { changed: Job[]; removed: string[] }) {
  const queryKey = ["listJobs", { project }];
  const replaced = new Set([...removed, ...changed.map((job) => job.id)]);
  const before = new Map(queries.getQueryData<Job[]>(queryKey)?.map((job) => [job.id, job.state]));
  queries.setQueryData<Job[]>(queryKey, (jobs) =>
    jobs
      ?.filter((job) => !replaced.has(job.id))
      .concat(changed)
      .sort((a, b) => jobNumber(a.id) - jobNumber(b.id)),
  );
  if (queries.isFetching({ queryKey }) > 0) void askAgain({ queryKey });
  const hasMoved = removed.length > 0 || changed.some((job) => before.get(job.id) !== job.state);
  void askAgain({
    predicate: ({ queryKey: [id, request] }) =>
      (hasMoved && (id === "listSources" || id === "listLive" || id === "getJob")) ||
      ((id === "getJob" || id === "getLog") && replaced.has((request as { job: string }).job)),
  });
}

function onVisibilityChange(notify: () => void) {
  document.addEventListener("visibilitychange", notify);
  return () => document.removeEventListener("visibilitychange", notify);
}

/** Follows a project or, without one, the instance. Returns whether the connection is lost. */
export function useLive(project: string | undefined): boolean {
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  const [isLost, setLost] = useState(false);
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (isHidden) return undefined;
    let timer: number | undefined;
    const source = new EventSource(project ? url("watchProject", { project }) : url("watchInstance", {}));
    source.addEventListener("hello", () => {
      setLost(false);
      void refresh();
    });
    source.addEventListener("jobs", (event) => takeJobs(project ?? "", JSON.parse(event.data as string)));
    for (const name of ["queue", "projects"]) source.addEventListener(name, () => void refresh());
    source.onerror = () => {
      setLost(true);
      if (source.readyState !== EventSource.CLOSED) return;
      // It was refused, and the browser will not try again.
      void refresh();
      timer = window.setTimeout(() => setAttempt((count) => count + 1), 2000);
    };
    return () => {
      window.clearTimeout(timer);
      source.close();
    };
  }, [project, isHidden, attempt]);
  return isLost;
}
