import { Check, ChevronLeft, ChevronRight, Copy, X, type LucideIcon } from "lucide-react";
import { useEffect, useId, useRef, useState, type ComponentProps, type ReactNode } from "react";
import { Problem, Prose } from "./feedback";
import { count } from "./text";

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="icon" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

interface Labelled {
  label: string;
  unit?: string;
  help?: string;
}

/** `children` gets the attributes that tie its control to the label and the help. */
export function Field({
  label,
  unit,
  help,
  children,
}: Labelled & { children: (ties: { id: string; "aria-describedby"?: string }) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{label}</label> {unit && <span className="soft">({unit})</span>}
      </div>
      {children({ id, "aria-describedby": help && `${id}-help` })}
      {help && (
        <small id={`${id}-help`}>
          <Prose text={help} />
        </small>
      )}
    </div>
  );
}

export function TextField({ label, unit, help, ...rest }: Labelled & ComponentProps<"input">) {
  return <Field {...{ label, unit, help }}>{(ties) => <input {...ties} {...rest} />}</Field>;
}

export function SelectField({ label, help, ...rest }: Labelled & ComponentProps<"select">) {
  return <Field {...{ label, help }}>{(ties) => <select {...ties} {...rest} />}</Field>;
}

export function Checkbox({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} /> {label}
    </label>
  );
}

/** With a box for an exact value, which may lie beyond its ends. */
export function Slider({
  label,
  unit,
  range: [least, most],
  value,
  onChange,
  step = 10 ** Math.floor(Math.log10((most - least || 1) / 100)),
}: Labelled & { range: [number, number]; value: number; onChange: (value: number) => void; step?: number }) {
  const [typed, setTyped] = useState<string>();
  const snapped = (end: number, round: (value: number) => number) =>
    Number((round(end / step) * step).toPrecision(10));
  return (
    <div className="slider">
      <span>
        {label} {unit && <span className="soft">({unit})</span>}
      </span>
      <input
        inputMode="decimal"
        aria-label={`${label}, exactly`}
        value={typed ?? Number(value.toPrecision(6))}
        onBlur={() => setTyped(undefined)}
        onChange={({ target }) => {
          setTyped(target.value);
          if (target.value.trim() && Number.isFinite(Number(target.value))) onChange(Number(target.value));
        }}
      />
      <input
        type="range"
        aria-label={label}
        {...{ step, value }}
        min={snapped(least, Math.floor)}
        max={snapped(most, Math.ceil)}
        onChange={({ target }) => onChange(target.valueAsNumber)}
      />
    </div>
  );
}

export function Choice({
  label,
  options,
  value,
  onChange,
}: {
  label: string;
  options: Record<string, ReactNode>;
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <div className="choice" role="group" aria-label={label}>
      {Object.entries(options).map(([key, content]) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {content}
        </button>
      ))}
    </div>
  );
}

/** For a page of `size` things, of which `first` counts from 0. */
export function Pager({
  first,
  size,
  total,
  onFirst,
}: {
  first: number;
  size: number;
  total: number;
  onFirst: (first: number) => void;
}) {
  const turn = (to: number) => ({ disabled: to < 0 || to >= total, onClick: () => onFirst(to) });
  return (
    <div className="row end soft">
      {total === 0
        ? "There are none."
        : `${count(first + 1)} to ${count(Math.min(first + size, total))} of ${count(total)}`}
      <IconButton icon={ChevronLeft} label="Previous page" {...turn(first - size)} />
      <IconButton icon={ChevronRight} label="Next page" {...turn(first + size)} />
    </div>
  );
}

export function Copyable({ text, label }: { text: string; label: string }) {
  const code = useRef<HTMLElement>(null);
  const [isCopied, setCopied] = useState(false);
  const copy = () => {
    // The clipboard is withheld from pages without TLS, except on this machine.
    if (code.current) getSelection()?.selectAllChildren(code.current);
    if (isSecureContext) void navigator.clipboard.writeText(text).then(() => setCopied(true));
  };
  return (
    <div className="copyable">
      <code ref={code}>{text}</code>
      <IconButton icon={isCopied ? Check : Copy} label={`Copy ${label}`} onClick={copy} />
    </div>
  );
}

export type Fields = Record<string, string | undefined>;
export interface Action<Given> {
  mutate: (given: Given, options?: { onSuccess: () => void }) => void;
  isPending: boolean;
  error: Error | null;
}

/** Hands the values of its named controls to `action`. */
export function Form({
  action,
  submit,
  danger = false,
  disabled = false,
  clears = false,
  children,
}: {
  action: Action<Fields>;
  submit: string;
  /** Its fields start afresh once the action has succeeded. */
  clears?: boolean;
  danger?: boolean;
  disabled?: boolean;
  children?: ReactNode;
}) {
  const [round, setRound] = useState(0);
  return (
    <form
      key={round}
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        action.mutate(Object.fromEntries(new FormData(event.currentTarget)) as Fields, {
          onSuccess: () => setRound(round + Number(clears)),
        });
      }}
    >
      {children}
      <Problem error={action.error} />
      <div className="row end">
        <button className={danger ? "danger" : "primary"} disabled={disabled || action.isPending}>
          {submit}
        </button>
      </div>
    </form>
  );
}

export function Dialog({
  title,
  wide = false,
  onClose,
  children,
}: {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("input, textarea")?.focus();
  }, []);
  return (
    <dialog ref={dialog} className={wide ? "wide" : ""} aria-label={title} onClose={onClose}>
      <div className="stack">
        <div className="row between">
          <h2>{title}</h2>
          <IconButton icon={X} label="Close" onClick={() => dialog.current?.close()} />
        </div>
        {children}
      </div>
    </dialog>
  );
}
