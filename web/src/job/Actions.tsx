// What an editor can do to a job.
import { Copy, Eraser, Pencil, RotateCw, Square, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { call, type JobDetail } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import {
  Checkbox,
  Dialog,
  Field,
  Form,
  IconButton,
  SelectField,
  TextField,
  type Fields,
} from "../ui/controls";
import { Await, FailureNotice } from "../ui/feedback";
import { Table } from "../ui/layout";
import { size, typeName } from "../ui/text";

interface Props {
  job: JobDetail;
  at: { project: string; job: string };
  onClose: () => void;
}

function Edit({ job, at, onClose }: Props) {
  const change = useAction(({ title, notes, tags = "" }: Fields) => {
    const list = tags.split(",").filter((tag) => tag.trim());
    return call("changeJob", { ...at, body: { title, notes, tags: list } });
  }, onClose);
  return (
    <Dialog title={`Title, notes and tags of ${job.id}`} onClose={onClose}>
      <Form action={change} submit="Save">
        <TextField
          label="Title"
          name="title"
          defaultValue={job.title}
          placeholder={typeName(job.type)}
          maxLength={200}
        />
        <Field label="Notes">
          {(ties) => <textarea {...ties} name="notes" rows={5} defaultValue={job.notes} />}
        </Field>
        <TextField
          label="Tags"
          name="tags"
          defaultValue={job.tags.join(", ")}
          help="With commas between them."
        />
      </Form>
    </Dialog>
  );
}

function Stop({ job, at, onClose }: Props) {
  const type = useApi("listJobTypes", {}).data?.types.find(({ name }) => name === job.type);
  const stop = useAction(
    ({ how }: Fields) => call("cancelJob", { ...at, body: { keep: how === "keep", now: how === "now" } }),
    onClose,
  );
  return (
    <Dialog title={`Stop ${job.id}?`} onClose={onClose}>
      <Form action={stop} submit="Stop it" danger>
        <p>Retrying it later goes on from its last checkpoint. Jobs that wait for it stay queued.</p>
        {job.state === "running" && (
          <SelectField label="How" name="how">
            <option value="">After saving a checkpoint</option>
            <option value="now">At once</option>
            {type?.can_finish_early && (
              <option value="keep">Finish early, with this iteration as the result</option>
            )}
          </SelectField>
        )}
      </Form>
    </Dialog>
  );
}

function Retry({ job, at, onClose }: Props) {
  const lanes = useApi("listJobTypes", {}).data?.lanes ?? [];
  const retry = useAction(({ lane, device, memory, afresh }: Fields) => {
    const parameters = { ...(device && { device }), ...(memory && { memory }) };
    return call("retryJob", { ...at, body: { lane, parameters, afresh: !!afresh } });
  }, onClose);
  return (
    <Dialog title={`Queue ${job.id} again`} onClose={onClose}>
      <Form action={retry} submit="Queue it">
        <p>
          It keeps its number and goes on from its checkpoint. To change its inputs or parameters, clone it.
        </p>
        <SelectField key={lanes.length} label="Lane" name="lane" defaultValue={job.lane ?? undefined}>
          {lanes.map((lane) => (
            <option key={lane}>{lane}</option>
          ))}
        </SelectField>
        <div className="pair">
          <SelectField label="Device" name="device">
            <option value="">As before</option>
            <option value="auto">A GPU if one works</option>
            <option value="cpu">The CPU</option>
          </SelectField>
          <TextField label="Memory" unit="GB" name="memory" inputMode="decimal" placeholder="as before" />
        </div>
        <Checkbox label="Start from the beginning" name="afresh" />
      </Form>
    </Dialog>
  );
}

function Remove({ job, at, onClose, route }: Props & { route: "cleanJob" | "deleteJob" }) {
  const { home } = useProject();
  const navigate = useNavigate();
  const [downstream, setDownstream] = useState(false);
  const plan = useApi(route, { ...at, query: { downstream, dry_run: true } }, { keep: true });
  const remove = useAction<Fields>(
    () => call(route, { ...at, query: { downstream } }),
    route === "cleanJob" ? onClose : () => navigate(home),
  );
  const verb = route === "cleanJob" ? "Clean" : "Delete";
  return (
    <Dialog title={`${verb} ${job.id}?`} onClose={onClose}>
      <Await query={plan}>
        {({ jobs, bytes }) => (
          <Form
            action={remove}
            submit={bytes > 0 ? `${verb}, freeing ${size(bytes)}` : verb}
            danger
            disabled={plan.isPlaceholderData || jobs.some((one) => !one.removable)}
          >
            <p>
              {route === "cleanJob"
                ? "Its outputs go. Its report, log and notes stay, and retrying it makes the outputs again."
                : "Its whole folder goes, and cannot be brought back."}{" "}
              Only this project was checked for jobs that need it.
            </p>
            <Table head={["Job", "Size", "Needed by"]}>
              {jobs.map((one) => (
                <tr key={one.id}>
                  <td>{`${one.id} ${typeName(one.type)}`}</td>
                  <td>{size(one.bytes)}</td>
                  <td>{one.needed_by.join(", ") || "nothing else"}</td>
                </tr>
              ))}
            </Table>
            {jobs.map(
              ({ id, obstacle }) => obstacle && <FailureNotice key={id} failure={obstacle} level="warning" />,
            )}
            {(downstream || jobs.some((one) => one.needed_by.length > 0)) && (
              <Checkbox
                label="Also every job that needs it"
                checked={downstream}
                onChange={() => setDownstream(!downstream)}
              />
            )}
          </Form>
        )}
      </Await>
    </Dialog>
  );
}

export function Actions({ job }: { job: JobDetail }) {
  const { project, canEdit, builderFor } = useProject();
  const [open, setOpen] = useState("");
  const props = { job, at: { project, job: job.id }, onClose: () => setOpen("") };
  const isActive = job.state === "running" || job.state === "queued";
  if (!canEdit) return null;
  return (
    <>
      {isActive && (
        <button onClick={() => setOpen("stop")}>
          <Square /> Stop
        </button>
      )}
      {job.recipe && !["running", "done", "damaged"].includes(job.state) && (
        <button className={isActive ? "" : "primary"} onClick={() => setOpen("retry")}>
          <RotateCw /> {isActive ? "Move" : "Retry"}
        </button>
      )}
      {job.recipe && (
        <Link className="button" to={builderFor(job.recipe)}>
          <Copy /> Clone
        </Link>
      )}
      <IconButton icon={Pencil} label="Edit title, notes and tags" onClick={() => setOpen("edit")} />
      {!isActive && job.state !== "cleaned" && (
        <IconButton icon={Eraser} label="Clean" onClick={() => setOpen("clean")} />
      )}
      {!isActive && <IconButton icon={Trash2} label="Delete" onClick={() => setOpen("delete")} />}
      {open === "edit" && <Edit {...props} />}
      {open === "stop" && <Stop {...props} />}
      {open === "retry" && <Retry {...props} />}
      {open === "clean" && <Remove {...props} route="cleanJob" />}
      {open === "delete" && <Remove {...props} route="deleteJob" />}
    </>
  );
}
