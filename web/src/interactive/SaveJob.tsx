// Every decision that a person makes is saved as an ordinary job.
import { Save } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { call, type NewJob } from "../api/client";
import { useAction } from "../api/hooks";
import { useProject } from "../projects/context";
import { Problem } from "../ui/feedback";
import { Meter } from "../ui/layout";

interface Props {
  /** Null while there is nothing to save. */
  job: (() => NewJob | Promise<NewJob>) | null;
  share?: number;
  children: ReactNode;
}

export function SaveJob({ job, share, children }: Props) {
  const { project, canEdit, jobPage } = useProject();
  const navigate = useNavigate();
  const save = useAction(
    async (make: NonNullable<Props["job"]>) => call("createJob", { project, body: await make() }),
    (queued) => navigate(jobPage(queued.id)),
  );
  return (
    <div className="panel stack tight">
      <p className="strong" role="status">
        {children}
      </p>
      {share !== undefined && <Meter label="The share that is kept" share={share} />}
      <Problem error={save.error} />
      {canEdit && (
        <button className="primary" disabled={!job || save.isPending} onClick={() => job && save.mutate(job)}>
          <Save /> Save as a job
        </button>
      )}
    </div>
  );
}
