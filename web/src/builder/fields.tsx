// The controls for a job's declared inputs and parameters.
import { FolderOpen, Plus, X } from "lucide-react";
import { useState, type ComponentProps } from "react";
import { createPortal } from "react-dom";
import type { Input, Parameter, Source } from "../api/client";
import { jobTitle } from "../projects/JobBits";
import { Checkbox, Field, IconButton } from "../ui/controls";
import { Prose } from "../ui/feedback";
import { nameOf } from "../ui/text";
import { FileBrowser } from "./FileBrowser";

interface Edited<T> {
  value: T;
  onChange: (value: T) => void;
}

function Browse({
  name,
  allows,
  onChange,
}: { name: string; onChange: (path: string) => void } & Pick<ComponentProps<typeof FileBrowser>, "allows">) {
  const [isOpen, setOpen] = useState(false);
  const onChoose = (path: string) => {
    setOpen(false);
    onChange(path);
  };
  return (
    <>
      <button type="button" aria-label={`Browse for ${name}`} onClick={() => setOpen(true)}>
        <FolderOpen /> Browse
      </button>
      {/* Its buttons must not be the form's. */}
      {isOpen &&
        createPortal(
          <FileBrowser title={nameOf(name)} {...{ allows, onChoose }} onClose={() => setOpen(false)} />,
          document.body,
        )}
    </>
  );
}

const TYPED = "\n";

function SourceControl({
  input,
  offered,
  value,
  onChange,
  ...ties
}: { input: Input; offered: Source[]; id?: string; "aria-label"?: string } & Edited<string>) {
  const [wantsText, setWantsText] = useState(input.takes_files);
  const isOffered = offered.some((one) => one.source === value);
  const isText = offered.length === 0 || (!isOffered && (wantsText || value !== ""));
  const choose = (chosen: string) => {
    setWantsText(chosen === TYPED);
    onChange(chosen === TYPED ? "" : chosen);
  };
  return (
    <>
      {offered.length > 0 && (
        <select
          className={isText ? "short" : "grow"}
          {...(isText ? { "aria-label": `Source of ${input.name}` } : ties)}
          value={isText ? TYPED : value}
          onChange={(event) => choose(event.target.value)}
        >
          <option value="">Choose a job…</option>
          {offered.map((one) => (
            <option key={one.source} value={one.source}>
              {[one.source, jobTitle(one), one.ready ? one.outcome : "not finished yet"]
                .filter(Boolean)
                .join(" · ")}
            </option>
          ))}
          <option value={TYPED}>A path</option>
        </select>
      )}
      {isText && (
        <input
          className="grow"
          {...ties}
          placeholder={input.takes_files ? "a file, or a pattern with *" : "a file"}
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
      {!input.whole_job && (
        <Browse name={input.name} allows={input.takes_files ? "patterns" : undefined} onChange={onChange} />
      )}
    </>
  );
}

/** An empty list takes an optional input away. */
export function InputField({
  input,
  offered,
  value,
  onChange,
}: { input: Input; offered: Source[] } & Edited<string[]>) {
  const label = nameOf(input.name);
  return (
    <Field label={label} help={input.help}>
      {(ties) =>
        value.map((text, i) => (
          <div key={i} className="row single">
            <SourceControl
              {...{ input, offered }}
              {...(i === 0 ? ties : { "aria-label": `${label} ${i + 1}` })}
              value={text}
              onChange={(next) => onChange(value.with(i, next))}
            />
            {input.repeatable && i === value.length - 1 && (
              <IconButton icon={Plus} label={`More ${input.name}`} onClick={() => onChange([...value, ""])} />
            )}
            {(input.optional || value.length > 1) && (
              <IconButton
                icon={X}
                label={`Remove ${input.name} ${i + 1}`}
                onClick={() => onChange(value.toSpliced(i, 1))}
              />
            )}
          </div>
        ))
      }
    </Field>
  );
}

export function ParameterField({ parameter, value, onChange }: { parameter: Parameter } & Edited<string>) {
  const { name, type, unit, help, choices, required, minimum, maximum } = parameter;
  const usual = required ? "required" : (parameter.default ?? parameter.automatic ?? "");
  if (type === "flag") {
    return (
      <div className="field">
        <Checkbox
          label={nameOf(name)}
          checked={value === "yes"}
          onChange={({ target }) => onChange(target.checked ? "yes" : "")}
        />
        <small>
          <Prose text={help} />
        </small>
      </div>
    );
  }
  const numeric = {
    type: "number",
    step: type === "int" ? 1 : "any",
    min: minimum ?? undefined,
    max: maximum ?? undefined,
  };
  const edited = {
    required,
    value,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  return (
    <Field label={nameOf(name)} {...{ unit, help }}>
      {(ties) =>
        choices.length > 0 ? (
          <select {...ties} {...edited}>
            <option value="">{required ? "Choose…" : `Default${usual && ": "}${usual}`}</option>
            {choices.map((choice) => (
              <option key={choice}>{choice}</option>
            ))}
          </select>
        ) : (
          <div className="row single">
            <input
              className="grow"
              placeholder={usual}
              title={usual}
              {...ties}
              {...edited}
              {...((type === "int" || type === "real") && numeric)}
            />
            {type === "path" && <Browse name={name} allows="folders" onChange={onChange} />}
          </div>
        )
      }
    </Field>
  );
}
