// Choosing a job type, and then its form.
import { ArrowLeft } from "lucide-react";
import { Link, useLocation } from "react-router";
import type { JobType } from "../api/client";
import { useApi } from "../api/hooks";
import { useProject } from "../projects/context";
import { Await, Notice } from "../ui/feedback";
import { PageHead } from "../ui/layout";
import { SearchBox } from "../ui/SearchBox";
import { useSearch } from "../ui/state";
import { typeName } from "../ui/text";
import { JobForm } from "./JobForm";

function Catalogue({ types }: { types: JobType[] }) {
  const { builderFor } = useProject();
  const [search] = useSearch("q");
  const matching = types.filter(({ name, summary }) =>
    `${name} ${typeName(name)} ${summary}`.toLowerCase().includes(search.toLowerCase()),
  );
  return (
    <>
      <PageHead title="New job">
        <SearchBox label="Search job types" autoFocus />
      </PageHead>
      {[...Map.groupBy(matching, (type) => type.stage)].map(([stage, some]) => (
        <section key={stage} className="stage">
          <h2>{stage}</h2>
          <ul className="cards">
            {some.map(({ name, summary }) => (
              <li key={name} className="card type">
                <Link className="strong" to={builderFor({ type: name })}>
                  {typeName(name)}
                </Link>
                <small>{summary}</small>
              </li>
            ))}
          </ul>
        </section>
      ))}
      {matching.length === 0 && <p className="soft">No job type matches.</p>}
    </>
  );
}

export function Builder() {
  const { project, home, canEdit } = useProject();
  const declarations = useApi("listJobTypes", {});
  const sources = useApi("listSources", { project });
  const [name] = useSearch("type");
  const { search } = useLocation();
  if (!canEdit)
    return <Notice level="note">This project is shared with you as a viewer, so you cannot add jobs.</Notice>;
  return (
    <Await query={declarations}>
      {(declared) => {
        const type = declared.types.find((one) => one.name === name);
        if (!type) return <Catalogue types={declared.types} />;
        return (
          <div className="stack narrow">
            <PageHead title="New job">
              <Link className="button" to={`${home}/new`}>
                <ArrowLeft /> All job types
              </Link>
            </PageHead>
            <Await query={sources}>
              {(all) => <JobForm key={search} sources={all} {...{ type, declared }} />}
            </Await>
          </div>
        );
      }}
    </Await>
  );
}
