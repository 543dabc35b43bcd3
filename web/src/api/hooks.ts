import { QueryCache, QueryClient, keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { ApiError, call, send, type Answer, type Id, type Request } from "./client";

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // The server may be on this machine, with no network at all.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error) {
      if (error instanceof ApiError && error.status === 401)
        void queries.invalidateQueries({ queryKey: ["state"] });
    },
  }),
});

const CHANGEABLE: unknown[] = [
  "listProjects",
  "getProject",
  "listJobs",
  "getJob",
  "getLog",
  "listSources",
  "getQueue",
  "getSession",
  "listUsers",
  "listTokens",
  "getFolders",
  "listCaches",
  "listLive",
  "getLive",
] satisfies Id[];

/** Asks again for whatever may have changed or has failed, but not for finished results. */
export function refresh(): Promise<void> {
  return queries.invalidateQueries({
    predicate: (query) => CHANGEABLE.includes(query.queryKey[0]) || query.state.status === "error",
  });
}

export function useSignInState() {
  return useQuery({
    queryKey: ["state"],
    queryFn: async () =>
      (await (await send("/app/state")).json()) as { signed_in: boolean; needs_setup: boolean },
    refetchInterval: (query) => query.state.status === "error" && 2000,
  });
}

/** With null it asks nothing. With `keep`, the last answer stays until the next has come. It asks again `every` so many ms. */
export function useApi<K extends Id>(id: K, request: Request<K> | null, { keep = false, every = 0 } = {}) {
  return useQuery<Answer<K>>({
    queryKey: [id, request],
    queryFn: () => call(id, request as Request<K>),
    enabled: request !== null,
    staleTime: 1000,
    refetchInterval: every,
    structuralSharing: CHANGEABLE.includes(id),
    ...(keep && { placeholderData: keepPreviousData }),
  });
}

export function useAction<Given = void, Result = unknown>(
  action: (given: Given) => Promise<Result>,
  then?: (result: Result) => unknown,
) {
  return useMutation({
    mutationFn: action,
    async onSuccess(result) {
      await then?.(result);
      void refresh();
    },
  });
}
