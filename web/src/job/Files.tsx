import { Download, FolderOpen } from "lucide-react";
import { useState } from "react";
import { url } from "../api/client";
import { FileBrowser } from "../builder/FileBrowser";
import { Copyable } from "../ui/controls";
import { Table } from "../ui/layout";
import { size } from "../ui/text";
import { useJob } from "./context";

const RECORDS: Record<string, string | undefined> = {
  "report.html": "The pictures and plots, as one page that needs no server.",
  "job.json": "What was asked, and what came of it.",
  "events.jsonl": "The log, with the data of the plots.",
  "notes.json": "The title, notes and tags.",
};

export function Files() {
  const { job, at } = useJob();
  const [opened, setOpened] = useState("");
  const files = job.files
    .map((file) => ({ ...file, output: job.outputs.find((output) => output.file === file.name) }))
    .sort((a, b) => Number(!a.output) - Number(!b.output));
  return (
    <div className="panel stack">
      <Copyable text={job.folder} label="the folder" />
      <Table head={["File", "Content", "Size", ""]}>
        {files.map(({ name, bytes, output }) => (
          <tr key={name}>
            <td className="strong">{name}</td>
            <td>{output?.help ?? RECORDS[name]}</td>
            <td className="whole">{size(bytes)}</td>
            <td className="buttons">
              {output && name.endsWith(".star") && job.state === "done" && (
                <a
                  className="button"
                  download
                  aria-label={`CSV of ${name}`}
                  href={url("getTable", { ...at, output: output.name, query: { format: "csv" } })}
                >
                  CSV
                </a>
              )}{" "}
              <a
                className="button"
                download
                aria-label={`Download ${name}`}
                href={url("getFile", { ...at, path: name })}
              >
                <Download /> Download
              </a>
            </td>
          </tr>
        ))}
        {job.outputs
          .filter(({ file }) => file.endsWith("/"))
          .map(({ file, help }) => (
            <tr key={file}>
              <td className="strong">{file}</td>
              <td colSpan={2}>{help}</td>
              <td className="buttons">
                <button aria-label={`Open ${file}`} onClick={() => setOpened(file)}>
                  <FolderOpen /> Open
                </button>
              </td>
            </tr>
          ))}
      </Table>
      {opened && (
        <FileBrowser
          title="Choose a file to download"
          start={`${job.folder}/${opened}`}
          onChoose={(path) => location.assign(url("getContent", { query: { path } }))}
          onClose={() => setOpened("")}
        />
      )}
    </div>
  );
}
