import { Background, Controls, Handle, Position, ReactFlow, type Node, type NodeProps } from "@xyflow/react";
import "@xyflow/react/dist/style.css";
import { useMemo } from "react";
import { Link } from "react-router";
import type { Job } from "../api/client";

import { arrange } from "./arrangement";
import { useProject } from "./context";
import { StateBadge, Thumbnail, jobTitle, statusText } from "./JobBits";

const [WIDTH, HEIGHT] = [440, 60];
/** So many of the latest jobs are in view at first. */
const FIRST_SEEN = 9;

/** Given these, it need not draw every node to find where the lines end. */
const HANDLES: Node["handles"] = [
  { type: "target", position: Position.Top, x: WIDTH / 2, y: 0 },
  { type: "source", position: Position.Bottom, x: WIDTH / 2, y: HEIGHT },
];

function JobNode({ data: { job } }: NodeProps<Node<{ job: Job }>>) {
  return (
    <div className="card node">
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <Thumbnail job={job} />
      <div>
        <Link className="one-line strong nopan" to={useProject().jobPage(job.id)}>
          <span className="soft">{job.id}</span> {jobTitle(job)}
        </Link>
        <small className="one-line">{statusText(job)}</small>
      </div>
      <StateBadge job={job} />
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </div>
  );
}
const NODE_TYPES = { job: JobNode };

/** `jobs` has the latest first. */
export default function Graph({ jobs }: { jobs: Job[] }) {
  const { nodes, edges } = useMemo(() => {
    const places = arrange(jobs.toReversed());
    return {
      nodes: jobs.map((job) => {
        const { row = 0, column = 0 } = places.get(job.id) ?? {};
        const position = { x: column * (WIDTH + 36), y: row * (HEIGHT + 22) };
        const size = { width: WIDTH, height: HEIGHT };
        return {
          id: job.id,
          type: "job",
          position,
          ...size,
          measured: size,
          handles: HANDLES,
          data: { job },
        };
      }),
      edges: [...places].flatMap(([target, { parents }]) =>
        parents.map((source) => ({ id: `${source}-${target}`, source, target })),
      ),
    };
  }, [jobs]);
  return (
    <div className="graph">
      <ReactFlow
        {...{ nodes, edges }}
        nodeTypes={NODE_TYPES}

        fitView
        fitViewOptions={{ nodes: nodes.slice(0, FIRST_SEEN), maxZoom: 1, minZoom: 0.75, padding: 0.04 }}
        minZoom={0.1}
        panOnScroll
        onlyRenderVisibleElements
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
      >
        <Background />
        <Controls showInteractive={false} />
      </ReactFlow>
    </div>
  );
}
