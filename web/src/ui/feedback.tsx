// What a page shows in place of, or ahead of, its content.
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import { Component, type ReactNode } from "react";
import { ApiError, type Failure } from "../api/client";

/** Frazil's messages put commands between backticks. */
export function Prose({ text }: { text: string }) {
  return text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

const ICONS = { error: CircleAlert, warning: TriangleAlert, note: Info };

export function Notice({ level, children }: { level: keyof typeof ICONS; children: ReactNode }) {
  const Icon = ICONS[level];
  return (
    <div className={`notice ${level}`} role={level === "error" ? "alert" : undefined}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

export function FailureNotice({
  failure,
  level = "error",
}: {
  failure: Failure;
  level?: keyof typeof ICONS;
}) {
  return (
    <Notice level={level}>
      <p className="strong">
        {failure.subject}: <Prose text={failure.cause} />.
      </p>
      <p>
        <Prose text={failure.remedy} />
      </p>
    </Notice>
  );
}

export function Problem({ error }: { error: Error | null | undefined }) {
  if (!error) return null;
  if (error instanceof ApiError) return <FailureNotice failure={error.failure} />;
  return <Notice level="error">{error.message}</Notice>;
}

export function Loading() {
  return <div className="loading" role="status" aria-label="Loading" />;
}

/** What was known stays on the page while the server is away, but not once it refuses. */
export function Await<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}) {
  const isRefused = query.error instanceof ApiError && query.error.status >= 400 && query.error.status < 500;
  if (query.data !== undefined && !isRefused) return children(query.data);
  return query.error ? <Problem error={query.error} /> : <Loading />;
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    const remedy = "Load it again: Frazil may have been updated.";
    const cause = `could not be shown: ${this.state.error.message}`;
    return <FailureNotice failure={{ subject: "this page", cause, remedy }} />;
  }
}
