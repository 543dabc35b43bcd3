// A job's pictures, plots and tables.
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { Link } from "react-router";
import { send, url } from "../api/client";
import { useApi } from "../api/hooks";
import { Chart } from "../charts/Chart";
import { useProject } from "../projects/context";
import { Dialog } from "../ui/controls";
import { Loading, Problem, Prose } from "../ui/feedback";
import { Table } from "../ui/layout";
import { blocksOf, latestPlots, type Block, type Picture } from "./blocks";
import { useJob } from "./context";

function Gallery({ title, columns, pictures }: Extract<Block, { kind: "gallery" }>) {
  const [enlarged, setEnlarged] = useState<Picture>();
  return (
    <div className="gallery" style={{ gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))` }}>
      {pictures.map((picture, i) => (
        <button key={i} aria-label={`Enlarge ${picture.label || title}`} onClick={() => setEnlarged(picture)}>
          <img src={picture.source} alt="" />
          <small>{picture.label}</small>
        </button>
      ))}
      {enlarged && (
        <Dialog title={enlarged.label || title} wide onClose={() => setEnlarged(undefined)}>
          <img className="enlarged" src={enlarged.source} alt={title} />
        </Dialog>
      )}
    </div>
  );
}

function Part({ block }: { block: Block }) {
  const { jobPage } = useProject();
  switch (block.kind) {
    case "heading":
      return <h2 className="wide">{block.text}</h2>;
    case "note":
      return (
        <p className="wide">
          <Prose text={block.text} />
        </p>
      );
    case "plot":
      return <Chart plot={block.plot} />;
    case "job": {
      const id = /\bJ\d+\b/.exec(block.title)?.[0];
      return (
        <section className="panel wide stack tight">
          <h3>{id ? <Link to={jobPage(id)}>{block.title}</Link> : block.title}</h3>
          {block.paragraphs.map((text, i) => (
            <p key={i} className={i > 0 ? "soft" : ""}>
              {text}
            </p>
          ))}
        </section>
      );
    }
    default:
      return (
        <figure className={block.isWide ? "panel wide" : "panel"}>
          <div className="figure-head">{block.title && <h3>{block.title}</h3>}</div>
          {block.kind === "gallery" ? (
            <Gallery {...block} />
          ) : (
            <Table head={block.head}>
              {block.rows.map((row, i) => (
                <tr key={i}>
                  {row.map((cell, j) => (
                    <td key={j}>{cell}</td>
                  ))}
                </tr>
              ))}
            </Table>
          )}
          {block.caption && <figcaption>{block.caption}</figcaption>}
        </figure>
      );
  }
}

export function Report() {
  const { job, at } = useJob();
  const log = useApi("getLog", at);
  const isActive = job.state === "running" || job.state === "queued";
  const file = isActive ? undefined : job.files.find(({ name }) => name === "report.html");
  const page = useQuery({
    queryKey: ["report", at, job.finished, file],
    queryFn: async () => (await send(url("getFile", { ...at, path: "report.html" }))).text(),
    enabled: !!file,
    staleTime: Infinity,
  });
  const plots = log.data?.plots;
  const blocks = useMemo(
    () => plots && (page.data ? blocksOf(page.data, plots) : latestPlots(plots)),
    [page.data, plots],
  );
  if (!blocks || page.isLoading) return log.error ? <Problem error={log.error} /> : <Loading />;
  return (
    <div className="report">
      {blocks.map((block, i) => (
        <Part key={`${i} ${block.kind === "plot" ? block.plot.title : ""}`} block={block} />
      ))}
      {isActive && (
        <section className="panel wide stack tight">
          <h2>So far</h2>
          {log.data?.lines.slice(-10).map((line, i) => (
            <p key={i} className="soft">
              {line.text}
            </p>
          ))}
          {log.data?.lines.length === 0 && <p className="soft">Its messages and plots will appear here.</p>}
        </section>
      )}
    </div>
  );
}
