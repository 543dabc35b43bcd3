import { X } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { call, type Role } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { Copyable, Dialog, Form, IconButton, SelectField, TextField, type Fields } from "../ui/controls";
import { Problem } from "../ui/feedback";
import { PageHead, Panel, Table } from "../ui/layout";
import { capitalised } from "../ui/text";
import { useProject } from "./context";

function Sharing() {
  const { project, members, role } = useProject();
  const users = useApi("listUsers", {}).data ?? [];
  const share = useAction(({ user = "", role: given }: Fields) =>
    call("share", { project, user, body: { role: given as Role } }),
  );
  const unshare = useAction((user: string) => call("unshare", { project, user }));
  return (
    <Panel title="Sharing">
      <p className="soft">
        Viewers look and download. Editors also run and remove jobs. Administrators may do everything.
      </p>
      <Table head={["User", "Role", ""]}>
        {Object.entries(members).map(([user, theirs]) => (
          <tr key={user}>
            <td>{user}</td>
            <td>{capitalised(theirs)}</td>
            <td className="buttons">
              {role === "owner" && (
                <IconButton
                  icon={X}
                  label={`Stop sharing with ${user}`}
                  onClick={() => unshare.mutate(user)}
                />
              )}
            </td>
          </tr>
        ))}
      </Table>
      <Problem error={unshare.error} />
      {role === "owner" && (
        <Form action={share} submit="Share">
          <div className="fields">
            <SelectField label="User" name="user" required>
              <option value="">Choose…</option>
              {users.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </SelectField>
            <SelectField label="Role" name="role">
              {["viewer", "editor", "owner"].map((one) => (
                <option key={one} value={one}>
                  {capitalised(one)}
                </option>
              ))}
            </SelectField>
          </div>
        </Form>
      )}
    </Panel>
  );
}

export function Settings() {
  const { project, title, description, folder, role, canEdit } = useProject();
  const [isRemoving, setRemoving] = useState(false);
  const navigate = useNavigate();
  const change = useAction((body: Fields) => call("changeProject", { project, body }));
  const unlist = useAction<Fields>(
    () => call("unlistProject", { project }),
    () => navigate("/"),
  );
  return (
    <>
      <PageHead title="Sharing and settings">
        {role === "owner" && <button onClick={() => setRemoving(true)}>Take off the list…</button>}
      </PageHead>
      <div className="halves">
        <Sharing />
        <Panel title="Project">
          <p className="soft">Its jobs are folders that a shell and RELION can use too:</p>
          <Copyable text={folder} label="the folder" />
          <Form action={change} submit="Save" disabled={!canEdit}>
            <TextField
              label="Title"
              name="title"
              defaultValue={title}
              required
              maxLength={200}
              readOnly={!canEdit}
            />
            <TextField
              label="Description"
              name="description"
              defaultValue={description}
              readOnly={!canEdit}
            />
          </Form>
        </Panel>
      </div>
      {isRemoving && (
        <Dialog title="Take this project off the list?" onClose={() => setRemoving(false)}>
          <Form action={unlist} submit="Take it off" danger>
            <p>
              Its files stay in {folder}, and its jobs run on. An administrator can add that folder again.
            </p>
          </Form>
        </Dialog>
      )}
    </>
  );
}
