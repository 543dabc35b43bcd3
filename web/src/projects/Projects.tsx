import { FolderOpen, Plus, Sparkles } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { call, type Project } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { Dialog, Form, TextField, type Fields } from "../ui/controls";
import { Await, Empty, Problem } from "../ui/feedback";
import { PageHead } from "../ui/layout";
import { SearchBox } from "../ui/SearchBox";
import { useSearch } from "../ui/state";
import { when } from "../ui/text";

function ProjectCard({ project }: { project: Project }) {
  return (
    <li className="card project">
      <FolderOpen />
      <div>
        <h2>
          <Link to={`/projects/${project.id}`}>{project.title}</Link>
        </h2>
        <p className="clamp">{project.description}</p>
        <small className="one-line">{project.folder}</small>
        <small>
          {project.id} · {project.role} · {when(project.created)}
        </small>
      </div>
    </li>
  );
}

export function Projects() {
  const projects = useApi("listProjects", {});
  const isAdmin = useApi("getSession", {}).data?.admin;
  const [search] = useSearch("q");
  const [isCreating, setCreating] = useState(false);
  const navigate = useNavigate();
  const open = (project: Project) => navigate(`/projects/${project.id}`);
  const demo = useAction(() => call("createDemo", {}), open);
  const create = useAction(
    ({ title = "", description, folder }: Fields) =>
      call("createProject", { body: { title, description, folder: folder || undefined } }),
    open,
  );
  const matches = ({ id, title, description }: Project) =>
    `${id} ${title} ${description}`.toLowerCase().includes(search.toLowerCase());
  const buttons = (
    <>
      <button disabled={demo.isPending} onClick={() => demo.mutate()}>
        <Sparkles /> Run the demo
      </button>
      <button className="primary" onClick={() => setCreating(true)}>
        <Plus /> New project
      </button>
    </>
  );
  return (
    <>
      <PageHead title="Projects">
        {!!projects.data?.length && (
          <>
            <SearchBox label="Search projects" />
            {buttons}
          </>
        )}
      </PageHead>
      <Problem error={demo.error} />
      <Await query={projects}>
        {(all) =>
          all.length > 0 ? (
            <ul className="cards roomy">
              {all
                .filter(matches)
                .toReversed()
                .map((project) => (
                  <ProjectCard key={project.id} project={project} />
                ))}
            </ul>
          ) : (
            <Empty icon={FolderOpen} title="No projects yet">
              <p>
                A project holds the jobs of one data set. The demo needs no data: it simulates a few movies
                and takes them to a 3D map while you watch.
              </p>
              <div className="row">{buttons}</div>
            </Empty>
          )
        }
      </Await>
      {isCreating && (
        <Dialog title="New project" onClose={() => setCreating(false)}>
          <Form action={create} submit="Create">
            <TextField label="Title" name="title" required maxLength={200} />
            <TextField label="Description" name="description" />
            <TextField
              label="Folder"
              name="folder"
              placeholder="chosen from the title"
              help={`Where its jobs will write.${isAdmin ? " To add a project that was begun in a shell, give its folder." : ""}`}
            />
          </Form>
        </Dialog>
      )}
    </>
  );
}
