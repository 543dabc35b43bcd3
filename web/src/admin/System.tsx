// The server's host, its allowed folders and its caches.
import { RotateCw, X } from "lucide-react";
import { call, type Failure } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { save } from "../charts/export";
import { Form, IconButton, TextField, type Fields } from "../ui/controls";
import { Await, FailureNotice, Problem } from "../ui/feedback";
import { Facts, PageHead, Panel, Table } from "../ui/layout";
import { capitalised, size } from "../ui/text";

/** What this page uses of `frazil doctor --json`. */
interface Examination {
  program_version: string;
  verdict: { text: string };
  findings: (Failure & { severity: "note" | "warning" | "error" })[];
  system: {
    host: string;
    distribution?: string;
    cpu?: string;
    cpu_target: string;
    threads: number;
    memory: number;
  };
  driver: { release?: string };
  gpus: { label: string; name?: string; state: string; memory?: number; lease?: { job?: string } }[];
}

function Findings({ exam }: { exam: Examination }) {
  const { system, gpus } = exam;
  return (
    <>
      <p className="strong">{exam.verdict.text}</p>
      {exam.findings.map((finding, i) => (
        <FailureNotice key={i} failure={finding} level={finding.severity} />
      ))}
      <Facts
        rows={[
          ["Frazil", exam.program_version],
          ["Host", system.host],
          ["System", system.distribution],
          ["Processor", system.cpu],
          ["Threads", `${system.threads}, with ${system.cpu_target}`],
          ["Memory", size(system.memory)],
          ["NVIDIA driver", exam.driver.release ?? "none"],
          ["GPUs", gpus.length === 0 && "none"],
        ]}
      />
      {gpus.length > 0 && (
        <Table head={["GPU", "Name", "Memory", "State", "Held by"]}>
          {gpus.map(({ label, name, memory, state, lease }) => (
            <tr key={label}>
              {[label, name, memory && size(memory), capitalised(state), lease?.job].map((cell, i) => (
                <td key={i}>{cell}</td>
              ))}
            </tr>
          ))}
        </Table>
      )}
      <div className="row end">
        <button onClick={() => save("frazil-doctor.json", JSON.stringify(exam, null, 2))}>
          Download the full report
        </button>
      </div>
    </>
  );
}

function Doctor() {
  const exam = useApi("getDoctor", {});
  const again = (
    <IconButton
      icon={RotateCw}
      label="Examine again"
      disabled={exam.isFetching}
      onClick={() => void exam.refetch()}
    />
  );
  return (
    <Panel title="Doctor" actions={again}>
      <Await query={exam}>{(found) => <Findings exam={found as unknown as Examination} />}</Await>
    </Panel>
  );
}

function Folders() {
  const known = useApi("getFolders", {}).data?.folders;
  const set = (folders: string[]) => call("setFolders", { body: { folders } });
  const add = useAction(({ folder = "" }: Fields) => set([...(known ?? []), folder]));
  const remove = useAction(set);
  return (
    <Panel title="Allowed folders">
      <p className="soft">
        Users may browse these, and their jobs may read them. Hidden files and others' projects stay out of
        reach.
      </p>
      <Table head={[]}>
        {known?.map((folder, i) => (
          <tr key={folder}>
            <td>{folder}</td>
            <td className="buttons">
              <IconButton
                icon={X}
                label={`Stop allowing ${folder}`}
                onClick={() => remove.mutate(known.toSpliced(i, 1))}
              />
            </td>
          </tr>
        ))}
      </Table>
      <Problem error={remove.error} />
      <Form clears action={add} submit="Allow" disabled={!known}>
        <TextField label="Another folder" name="folder" placeholder="/data/microscope" required />
      </Form>
    </Panel>
  );
}

function Caches() {
  const caches = useApi("listCaches", {});
  const empty = useAction((lane: string) => call("emptyCache", { lane }));
  return (
    <Panel title="SSD cache">
      <Await query={caches}>
        {(all) =>
          all.length === 0 ? (
            <p className="soft">
              No lane has one. It helps when particles lie on a network disk: set <code>cache</code> in{" "}
              <code>lanes.toml</code>.
            </p>
          ) : (
            <Table head={["Lane", "Folder", "Used", "Quota", ""]}>
              {all.map(({ lane, folder, bytes, quota }) => (
                <tr key={lane}>
                  <td>{lane}</td>
                  <td>{folder}</td>
                  <td>{bytes === null ? "on its hosts" : size(bytes)}</td>
                  <td>{quota === null ? "none" : size(quota)}</td>
                  <td className="buttons">
                    {!!bytes && <button onClick={() => empty.mutate(lane)}>Empty</button>}
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Await>
      <Problem error={empty.error} />
    </Panel>
  );
}

export function System() {
  return (
    <>
      <PageHead title="System" />
      <div className="halves">
        <Doctor />
        <div className="stack">
          <Folders />
          <Caches />
        </div>
      </div>
    </>
  );
}
