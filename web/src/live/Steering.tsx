// The limits and the picking, which can be changed while a session runs.
import { useState } from "react";
import type { Live, Parameter } from "../api/client";
import { ParameterField } from "../builder/fields";
import { useProject } from "../projects/context";
import { Choice, Form } from "../ui/controls";
import { Panel } from "../ui/layout";
import { useSearch } from "../ui/state";
import { useSteering, type Session } from "./session";

const PICKING = ["pick-with", "diameter", "shape", "threshold", "max-power", "spacing"];

const textOf = (value: Live["settings"][string] | undefined) =>
  value === true ? "yes" : value === false ? "" : String(value ?? "");

export function Steering({ at, live }: { at: Session; live: Live }) {
  const { canEdit } = useProject();
  const [part, setPart] = useSearch("settings", "limits");
  // Only what is edited here is sent, so that changes from elsewhere show, and stay.
  const [edits, setEdits] = useState<Record<string, string>>({});
  const settings = Object.fromEntries(
    Object.entries(edits).map(([name, text]) => [name, text.trim() || null]),
  );
  const apply = useSteering(
    at,
    () => ({ settings }),
    () => setEdits({}),
  );
  const isShown = ({ name }: Parameter) => PICKING.includes(name) === (part === "picking");
  const isOpen = canEdit && live.phase !== "finished";
  const fields = (
    <fieldset className="stack" disabled={!isOpen}>
      {live.parameters.filter(isShown).map((parameter) => (
        <ParameterField
          key={parameter.name}
          parameter={parameter}
          value={edits[parameter.name] ?? textOf(live.settings[parameter.name])}
          onChange={(text) => setEdits({ ...edits, [parameter.name]: text })}
        />
      ))}
    </fieldset>
  );
  return (
    <Panel
      title="Settings"
      actions={
        <Choice
          label="Settings"
          options={{ limits: "Limits", picking: "Picking" }}
          value={part}
          onChange={setPart}
        />
      }
    >
      {isOpen ? (
        <Form action={apply} submit="Apply to all movies" disabled={Object.keys(edits).length === 0}>
          {fields}
        </Form>
      ) : (
        fields
      )}
    </Panel>
  );
}
