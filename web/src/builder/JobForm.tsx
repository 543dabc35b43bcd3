import { Play, Plus } from "lucide-react";
import { useState } from "react";
import { useNavigate, useSearchParams } from "react-router";
import {
  call,
  type Estimate,
  type JobType,
  type JobTypes,
  type NewJob,
  type Parameter,
  type Source,
} from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import { SelectField, TextField } from "../ui/controls";
import { FailureNotice, Problem, Prose } from "../ui/feedback";
import { Facts, Panel } from "../ui/layout";
import { useDebounced } from "../ui/state";
import { counted, nameOf, size, typeName } from "../ui/text";
import { candidates, draftFrom, jobFrom, lacking, type Draft } from "./draft";
import { InputField, ParameterField } from "./fields";

/** A declaration lists the usual parameters first. */
const USUAL = 5;

function Needs({ type, estimate }: { type: JobType; estimate: Estimate }) {
  const { problem, memory, memory_each_thread: each, threads, cache } = estimate;
  if (problem) return <FailureNotice failure={problem} level="warning" />;
  if (memory === null) return <p className="soft">It will start when its inputs are ready.</p>;
  return (
    <Facts
      rows={[
        ["Memory", size(memory) + (each ? `, and ${size(each)} a thread` : "")],
        ["Cores", threads ? `up to ${threads}` : "as many as are free"],
        ["GPU", type.can_use_gpu ? "used if one is free" : "not needed"],
        ["SSD cache", cache ? size(cache) : ""],
      ]}
    />
  );
}

function Appraisal({ type, job }: { type: JobType; job: NewJob }) {
  const { project } = useProject();
  const body = JSON.parse(useDebounced(JSON.stringify(job), 400)) as NewJob;
  const estimate = useApi("estimate", lacking(type, body).length === 0 ? { project, body } : null, {
    keep: true,
  });
  const missing = lacking(type, job);
  if (missing.length > 0) return <p className="soft">It still needs: {missing.join(", ")}.</p>;
  return estimate.data ? <Needs type={type} estimate={estimate.data} /> : <p className="soft">Checking…</p>;
}

export function JobForm({
  type,
  declared,
  sources,
}: {
  type: JobType;
  declared: JobTypes;
  sources: Source[];
}) {
  const { project, jobPage, builderFor } = useProject();
  const [search] = useSearchParams();
  const [draft, keepDraft] = useState(() => draftFrom(type, declared.common, search, sources));
  const navigate = useNavigate();
  const job = jobFrom(type, draft);
  const queue = useAction(
    (form: FormData) => {
      const text = (name: string) => String(form.get(name) ?? "");
      const placed = { title: text("title"), lane: text("lane"), priority: Number(text("priority")) };
      return call("createJob", { project, body: { ...job, ...placed } });
    },
    (queued) => navigate(jobPage(queued.id)),
  );
  const setDraft = (next: Draft) => {
    keepDraft(next);
    queue.reset();
    // Behind the router's back, which would build the form anew. Going back or sharing then finds the draft.
    history.replaceState(history.state, "", builderFor(jobFrom(type, next)));
  };
  const setInput = (name: string, texts: string[]) =>
    setDraft({ ...draft, inputs: { ...draft.inputs, [name]: texts } });
  const fields = (parameters: Parameter[]) =>
    parameters.map((parameter) => (
      <ParameterField
        key={parameter.name}
        parameter={parameter}
        value={draft.parameters[parameter.name] ?? ""}
        onChange={(text) =>
          setDraft({ ...draft, parameters: { ...draft.parameters, [parameter.name]: text } })
        }
      />
    ));
  const isUsual = (one: Parameter, i: number) =>
    i < USUAL ||
    type.parameters.length < USUAL + 4 ||
    one.required ||
    search.has(`--${one.name}`) ||
    /^(diameter|symmetry)$/.test(one.name);
  const applies = ({ name }: Parameter) =>
    (type.can_use_gpu || !/device|gpus/.test(name)) && (type.can_split || !/nodes|tasks/.test(name));
  const others = type.parameters.filter((one, i) => !isUsual(one, i));
  const unused = type.inputs.filter(({ name }) => !draft.inputs[name]?.length);

  return (
    <form
      className="with-side"
      onInvalid={({ target }) => (target as Element).closest("details")?.setAttribute("open", "")}
      onKeyDown={(event) =>
        event.key === "Enter" && event.target instanceof HTMLInputElement && event.preventDefault()
      }
      onSubmit={(event) => {
        event.preventDefault();
        queue.mutate(new FormData(event.currentTarget));
      }}
    >
      <div className="stack">
        <Panel title={typeName(type.name)}>
          <p>{type.summary}</p>
          {type.description && (
            <details>
              <summary>How it works</summary>
              {type.description.split("\n\n").map((text) => (
                <p key={text} className="soft">
                  <Prose text={text} />
                </p>
              ))}
            </details>
          )}
        </Panel>
        {type.inputs.length > 0 && (
          <Panel title="Inputs">
            {type.inputs
              .filter((input) => !unused.includes(input))
              .map((input) => (
                <InputField
                  key={input.name}
                  input={input}
                  offered={candidates(input, sources)}
                  value={draft.inputs[input.name] ?? []}
                  onChange={(texts) => setInput(input.name, texts)}
                />
              ))}
            {unused.length > 0 && (
              <div className="row">
                {unused.map(({ name, help }) => (
                  <button
                    key={name}
                    type="button"
                    className="dashed"
                    title={help}
                    aria-label={`Add ${name}`}
                    onClick={() => setInput(name, [""])}
                  >
                    <Plus /> {nameOf(name)}
                  </button>
                ))}
              </div>
            )}
          </Panel>
        )}
        <Panel title="Parameters">
          {type.parameters.length > 0 && (
            <div className="fields">{fields(type.parameters.filter(isUsual))}</div>
          )}
          {others.length > 0 && (
            <details>
              <summary>{counted(others.length, "more parameter")}</summary>
              <div className="fields">{fields(others)}</div>
            </details>
          )}
          <details>
            <summary>Resources and seed</summary>
            <div className="fields">{fields(declared.common.filter(applies))}</div>
          </details>
        </Panel>
      </div>
      <div className="sticky">
        <Panel title="Queue">
          <TextField label="Title" name="title" placeholder={typeName(type.name)} maxLength={200} />
          <div className="pair">
            <SelectField label="Lane" name="lane">
              {declared.lanes.map((lane) => (
                <option key={lane}>{lane}</option>
              ))}
            </SelectField>
            <TextField label="Priority" name="priority" type="number" min={-100} max={100} placeholder="0" />
          </div>
          {queue.error ? <Problem error={queue.error} /> : <Appraisal {...{ type, job }} />}
          <button className="primary" disabled={queue.isPending || lacking(type, job).length > 0}>
            <Play /> Queue job
          </button>
        </Panel>
      </div>
    </form>
  );
}
