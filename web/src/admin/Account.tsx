// Your own password and API tokens.
import { LogOut } from "lucide-react";
import { call, url } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { NewPasswordField } from "../shell/Entrance";
import { Copyable, Form, SelectField, TextField, type Fields } from "../ui/controls";
import { Notice, Problem } from "../ui/feedback";
import { PageHead, Panel, Table } from "../ui/layout";
import { counted, when } from "../ui/text";

function Tokens() {
  const tokens = useApi("listTokens", {}).data ?? [];
  const create = useAction(({ name = "", days }: Fields) =>
    call("createToken", { body: { name, days: Number(days) } }),
  );
  const revoke = useAction((token: string) => call("revokeToken", { token }));
  return (
    <Panel title="API tokens">
      <p className="soft">
        A token lets a script or the Python client do all that you may. The{" "}
        <a href={url("getOpenApi", {})}>OpenAPI document</a> describes every route.
      </p>
      {tokens.length > 0 && (
        <Table head={["Name", "User", "Created", "Holds for", ""]}>
          {tokens.map(({ id, name, user, created, days }) => (
            <tr key={id}>
              {[name, user, when(created), days ? counted(days, "day") : "ever"].map((cell, i) => (
                <td key={i}>{cell}</td>
              ))}
              <td className="buttons">
                <button aria-label={`Revoke ${name}`} onClick={() => revoke.mutate(id)}>
                  Revoke
                </button>
              </td>
            </tr>
          ))}
        </Table>
      )}
      <Problem error={revoke.error} />
      {create.data && tokens.some(({ id }) => id === create.data.id) && (
        <Notice level="note">
          <p>Copy it now. It is not shown again.</p>
          <Copyable text={create.data.secret} label="the token" />
        </Notice>
      )}
      <Form clears action={create} submit="Make a token">
        <div className="pair">
          <TextField label="What it is for" name="name" required maxLength={100} />
          <SelectField label="Holds for" name="days" defaultValue={90}>
            {[7, 30, 90, 365, 0].map((days) => (
              <option key={days} value={days}>
                {days ? counted(days, "day") : "ever"}
              </option>
            ))}
          </SelectField>
        </div>
      </Form>
    </Panel>
  );
}

export function Account() {
  const me = useApi("getSession", {}).data;
  const change = useAction(({ current = "", password = "" }: Fields) =>
    call("changePassword", { body: { current, password } }),
  );
  const signOut = () => call("signOut", {}).finally(() => location.assign("/"));
  return (
    <>
      <PageHead title="Your account" detail={me && `${me.name}${me.admin ? ", an administrator" : ""}`}>
        <button onClick={() => void signOut()}>
          <LogOut /> Sign out
        </button>
      </PageHead>
      <div className="with-side">
        <Tokens />
        <Panel title="Password">
          <Form action={change} submit="Change it">
            <TextField
              label="Current password"
              name="current"
              type="password"
              autoComplete="current-password"
              required
            />
            <NewPasswordField label="New password" />
            {change.isSuccess && (
              <Notice level="note">It is changed, and your other sessions have ended.</Notice>
            )}
          </Form>
        </Panel>
      </div>
    </>
  );
}
