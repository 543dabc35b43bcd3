import { KeyRound, Trash2 } from "lucide-react";
import { useState } from "react";
import { call, type User } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { NameField, NewPasswordField } from "../shell/Entrance";
import { Checkbox, Dialog, Form, IconButton, type Fields } from "../ui/controls";
import { Await, Problem } from "../ui/feedback";
import { PageHead, Panel, Table } from "../ui/layout";
import { when } from "../ui/text";

function Row({ user: { name: user, admin, created } }: { user: User }) {
  const [open, setOpen] = useState("");
  const close = () => setOpen("");
  const promote = useAction(() => call("changeUser", { user, body: { admin: !admin } }));
  const reset = useAction(({ password }: Fields) => call("changeUser", { user, body: { password } }), close);
  const remove = useAction<Fields>(() => call("deleteUser", { user }), close);
  return (
    <tr>
      <td className="strong">{user}</td>
      <td>
        <Checkbox label="Administrator" checked={admin} onChange={() => promote.mutate()} />
        <Problem error={promote.error} />
      </td>
      <td>{when(created)}</td>
      <td className="buttons">
        <IconButton
          icon={KeyRound}
          label={`Set the password of ${user}`}
          onClick={() => setOpen("password")}
        />
        <IconButton icon={Trash2} label={`Remove ${user}`} onClick={() => setOpen("remove")} />
        {open === "password" && (
          <Dialog title={`A new password for ${user}`} onClose={close}>
            <Form action={reset} submit="Set it">
              <NewPasswordField />
              <p>This signs them out and revokes their tokens.</p>
            </Form>
          </Dialog>
        )}
        {open === "remove" && (
          <Dialog title={`Remove ${user}?`} onClose={close}>
            <Form action={remove} submit="Remove" danger>
              <p>Their projects stay, and the jobs that they have queued still run.</p>
            </Form>
          </Dialog>
        )}
      </td>
    </tr>
  );
}

export function Users() {
  const users = useApi("listUsers", {});
  const add = useAction(({ name = "", password = "", admin }: Fields) =>
    call("createUser", { body: { name, password, admin: !!admin } }),
  );
  return (
    <>
      <PageHead title="Users" />
      <div className="with-side">
        <div className="panel">
          <Await query={users}>
            {(all) => (
              <Table head={["Name", "Rights", "Created", ""]}>
                {all.map((user) => (
                  <Row key={user.name} user={user} />
                ))}
              </Table>
            )}
          </Await>
        </div>
        <Panel title="Add a user">
          <Form clears action={add} submit="Add">
            <NameField />
            <NewPasswordField />
            <Checkbox label="Make them an administrator" name="admin" />
          </Form>
        </Panel>
      </div>
    </>
  );
}
