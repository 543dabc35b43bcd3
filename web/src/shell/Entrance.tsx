// The pages of those who are not signed in.
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { call } from "../api/client";
import { queries, useAction } from "../api/hooks";
import { Form, TextField, type Fields } from "../ui/controls";
import { Notice } from "../ui/feedback";
import { useSearch } from "../ui/state";

function Entrance({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="entrance">
      <title>{title}</title>
      <div className="panel stack">
        <img src="/icon.svg" alt="" width={44} height={44} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function NameField() {
  return (
    <TextField
      label="Name"
      name="name"
      autoComplete="username"
      autoCapitalize="none"
      required
      maxLength={64}
    />
  );
}

export function NewPasswordField({ label = "Password" }: { label?: string }) {
  const help = "At least 8 characters.";
  return (
    <TextField
      {...{ label, help }}
      name="password"
      type="password"
      autoComplete="new-password"
      required
      minLength={8}
    />
  );
}

export function SignIn({ isNew }: { isNew: boolean }) {
  const signIn = useAction(
    ({ name = "", password = "" }: Fields) => call("signIn", { body: { name, password } }),
    () => queries.resetQueries(),
  );
  return (
    <Entrance title={isNew ? "Welcome to Frazil" : "Sign in to Frazil"}>
      {isNew ? (
        <Notice level="note">
          There is no account yet. Open the link that <code>frazil serve</code> printed when it started.
        </Notice>
      ) : (
        <Form action={signIn} submit="Sign in">
          <NameField />
          <TextField
            label="Password"
            name="password"
            type="password"
            autoComplete="current-password"
            required
          />
        </Form>
      )}
    </Entrance>
  );
}

export function Setup() {
  const [token] = useSearch("token");
  const navigate = useNavigate();
  const setUp = useAction(
    ({ name = "", password = "", folder }: Fields) =>
      call("setUp", { body: { name, password, folders: folder ? [folder] : [] } }, token),
    () => queries.resetQueries().then(() => navigate("/", { replace: true })),
  );
  return (
    <Entrance title="Create the administrator">
      <Form action={setUp} submit="Create and sign in">
        <NameField />
        <NewPasswordField />
        <TextField
          label="Data folder"
          name="folder"
          defaultValue="~"
          help="Every user may browse it, and projects are made in it. ~ is the home of the account that runs the server. You can change this later."
        />
      </Form>
    </Entrance>
  );
}
