// Calls to the API, typed by its declaration.
import { ROUTES, type Failure, type Operations, type Problem } from "./types.generated";

export type * from "./types.generated";
export type Id = keyof Operations;
export type Request<K extends Id> = Operations[K]["request"];
export type Answer<K extends Id> = Operations[K]["answer"];

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly failure: Failure,
  ) {
    super(`${failure.subject}: ${failure.cause}`);
  }
}

export function url<K extends Id>(id: K, request: Omit<Request<K>, "body">): string {
  const { query = {}, ...parts } = request as Record<string, string> & { query?: object };
  const path = ROUTES[id]
    .replace(/^\w+ /, "")
    .replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(parts[name] ?? ""));
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)).toString();
  return `/api/v1${path}${search && "?"}${search}`;
}

/** Throws ApiError unless it succeeds. */
export async function send(address: string, init?: RequestInit): Promise<Response> {
  const remedy = "Check that `frazil serve` is running. This page will catch up by itself.";
  const response = await fetch(address, init).catch(() => {
    throw new ApiError(0, { subject: "the server", cause: "cannot be reached", remedy });
  });
  if (response.ok) return response;
  const problem = (await response.json().catch(() => null)) as Problem | null;
  const cause = `answered with ${response.status}`;
  throw new ApiError(response.status, problem?.error ?? { subject: "the server", cause, remedy });
}

export async function call<K extends Id>(id: K, request: Request<K>, token?: string): Promise<Answer<K>> {
  const { body } = request as { body?: unknown };
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await send(url(id, request), {
    method: ROUTES[id].replace(/ .*/, ""),
    headers: {
      ...(isJson && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: isJson ? JSON.stringify(body) : body,
  });
  return (response.status === 204 ? undefined : await response.json()) as Answer<K>;
}
