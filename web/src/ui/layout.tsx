import { useEffect, useRef, useState, type ReactNode } from "react";

export function PageHead({
  title,
  detail,
  children,
}: {
  title: string;
  detail?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className="page-head">
      <title>{`${title} · Frazil`}</title>
      <div>
        <h1>{title}</h1>
        {detail && <div className="soft row">{detail}</div>}
      </div>
      <div className="row">{children}</div>
    </div>
  );
}

export function Panel({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="panel stack">
      <div className="row between">
        <h2>{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Rows whose value is empty are left out. */
export function Facts({ rows }: { rows: [string, ReactNode][] }) {
  return (
    <dl className="facts">
      {rows
        .filter(([, value]) => value)
        .map(([name, value], i) => (
          <div key={i}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Headlines({ headlines }: { headlines: { label: string; text: string; unit: string }[] }) {
  return (
    <dl className="headlines">
      {headlines.map(({ label, text, unit }) => (
        <div key={label} className="panel">
          <dt>{label}</dt>
          <dd>
            {text} <small>{unit}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** An empty heading stands over buttons. */
export function Table({ head, children }: { head: string[]; children: ReactNode }) {
  return (
    <div className="scroll" tabIndex={0}>
      <table>
        {head.length > 0 && (
          <thead>
            <tr>{head.map((name, i) => (name ? <th key={i}>{name}</th> : <td key={i} />))}</tr>
          </thead>
        )}
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Meter({ label, share }: { label: string; share: number | undefined }) {
  return <progress aria-label={label} value={share} />;
}

/** Gives `children` the start of a long list, and more of it as its end comes into view. */
export function Growing<T>({
  items,
  step,
  children,
}: {
  items: T[];
  step: number;
  children: (items: T[]) => ReactNode;
}) {
  const [shown, setShown] = useState(step);
  const end = useRef<HTMLButtonElement>(null);
  const hasMore = shown < items.length;
  useEffect(() => {
    const observer = new IntersectionObserver(([entry]) => entry?.isIntersecting && setShown(shown + step), {
      rootMargin: "600px",
    });
    if (end.current) observer.observe(end.current);
    return () => observer.disconnect();
  }, [shown, step, hasMore]);
  return (
    <>
      {children(items.slice(0, shown))}
      {hasMore && (
        <button ref={end} type="button" onClick={() => setShown(shown + step)}>
          Show more
        </button>
      )}
    </>
  );
}
