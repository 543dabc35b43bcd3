import { CornerLeftUp, File, Folder, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { call, type Entry, type Listing } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import { Dialog } from "../ui/controls";
import { Await, Problem } from "../ui/feedback";
import { Growing } from "../ui/layout";
import { useDebounced, useStored } from "../ui/state";
import { baseName, count, size } from "../ui/text";

interface Props {
  title: string;
  /** By default, where the user last looked. */
  start?: string;
  /** What may be chosen besides one file. */
  allows?: "patterns" | "folders";
  onChoose: (path: string) => void;
  onClose: () => void;
}

const within = (folder: string, name: string) => `${folder.replace(/\/$/, "")}/${name}`;
const literal = (text: string) => text.replace(/[*?[]/g, "[$&]");

/** For the commonest endings, with the number of files that each matches. */
function patternsOf(entries: Entry[], filter: string): [string, number][] {
  const counts = new Map<string, number>();
  for (const { name, folder } of entries) {
    const ending = /\.\w+(\.(gz|bz2|xz|zst))?$/.exec(name)?.[0];
    if (folder || !ending) continue;
    const inStem = filter && name.slice(0, -ending.length).includes(filter);
    const pattern = inStem ? `*${literal(filter)}*${ending}` : `*${ending}`;
    counts.set(pattern, (counts.get(pattern) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3);
}

function Entries({
  listing,
  open,
  onChoose,
}: { listing: Listing; open: (path: string) => void } & Pick<Props, "onChoose">) {
  const { path, parent, entries, total } = listing;
  return (
    <div className="listing">
      {parent !== null && (
        <button onClick={() => open(parent)}>
          <CornerLeftUp /> Up
        </button>
      )}
      <Growing key={path} items={entries} step={200}>
        {(some) =>
          some.map(({ name, folder, bytes }) => (
            <button key={name} onClick={() => (folder ? open : onChoose)(within(path, name))}>
              {folder ? <Folder className="accent" /> : <File />} <span className="one-line">{name}</span>
              {!folder && <small className="push whole">{size(bytes)}</small>}
            </button>
          ))
        }
      </Growing>
      {total > entries.length && (
        <small>{count(total - entries.length)} more. Use the filter to find them.</small>
      )}
      {total === 0 && <small>Nothing is here.</small>}
    </div>
  );
}

export function FileBrowser({ title, start, allows, onChoose, onClose }: Props) {
  const { project, folder: home, canEdit } = useProject();
  const allowed = useApi("getFolders", {}).data?.folders;
  const [last, setLast] = useStored(`folder ${home}`, () => "");
  const [filter, setFilter] = useState("");
  const settledFilter = useDebounced(filter, 200);
  const [opened, setOpened] = useState(start);
  const path = opened || last || (allowed && (allowed[0] ?? home));
  const listing = useApi("browse", path ? { query: { path, filter: settledFilter } } : null, { keep: true });
  const chooser = useRef<HTMLInputElement>(null);
  const upload = useAction(
    (file: File) => call("upload", { project, name: file.name, body: file }),
    (stored) => onChoose(within(home, stored.path)),
  );
  const open = (folder: string) => {
    setOpened(folder);
    if (!start) setLast(folder);
    setFilter("");
  };
  const here = listing.data;
  return (
    <Dialog title={title} wide onClose={onClose}>
      <div className="row">
        <input
          key={here?.path}
          className="grow"
          aria-label="Folder"
          defaultValue={here?.path ?? path}
          onKeyDown={(event) => event.key === "Enter" && open(event.currentTarget.value)}
        />
        <input
          aria-label="Filter"
          placeholder="Filter"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      </div>
      <div className="browser">
        <div className="listing plain">
          {[...(allowed ?? []), home].map((root, i) => (
            <button key={i} title={root} onClick={() => open(root)}>
              <Folder />{" "}
              <span className="one-line">{root === home ? "This project" : baseName(root) || root}</span>
            </button>
          ))}
        </div>
        <Await query={listing}>{(found) => <Entries listing={found} {...{ open, onChoose }} />}</Await>
      </div>
      <Problem error={upload.error} />
      <div className="row">
        <input
          ref={chooser}
          type="file"
          hidden
          onChange={({ target }) => target.files?.[0] && upload.mutate(target.files[0])}
        />
        <button
          hidden={!!start}
          disabled={!canEdit || upload.isPending}
          onClick={() => chooser.current?.click()}
        >
          <Upload /> {upload.isPending ? "Uploading…" : "Upload a file"}
        </button>
        <span className="push" />
        {here && allows === "folders" && (
          <button className="primary" onClick={() => onChoose(here.path)}>
            Use this folder
          </button>
        )}
        {here &&
          allows === "patterns" &&
          patternsOf(here.entries, settledFilter).map(([pattern, files], i) => (
            <button
              key={pattern}
              className={i === 0 ? "primary" : ""}
              onClick={() => onChoose(within(literal(here.path), pattern))}
            >
              Use all {pattern} {here.total === here.entries.length && !settledFilter && `(${count(files)})`}
            </button>
          ))}
      </div>
    </Dialog>
  );
}
