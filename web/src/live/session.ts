// What a live session is asked, and how often.
import { useEffect, useEffectEvent } from "react";
import { call, type Live, type LiveChange } from "../api/client";
import { queries, useAction, useApi } from "../api/hooks";

export interface Session {
  project: string;
  session: string;
}

const POLL = 1500; // ms

export const hasEnded = ({ phase }: Live) => phase === "finished" || phase === "stopped";

/** Only its summary is polled. The list of movies is fetched when that shows it to have changed. */
export function useSession(at: Session) {
  const live = useApi("getLive", at, { every: POLL });
  const movies = useApi("listLiveMovies", at);
  const catchUp = useEffectEvent(() => {
    if (live.data && live.data.revision !== movies.data?.revision)
      void movies.refetch({ cancelRefetch: false });
  });
  useEffect(() => catchUp(), [live.dataUpdatedAt]);
  return { live, movies };
}

export function useSteering<Given>(at: Session, change: (given: Given) => LiveChange, then?: () => void) {
  return useAction(
    (given: Given) => call("steerLive", { ...at, body: change(given) }),
    (live) => {
      queries.setQueryData(["getLive", at], live);
      then?.();
    },
  );
}
