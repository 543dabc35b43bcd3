import { Outlet, useParams } from "react-router";
import { useApi } from "../api/hooks";
import { Await } from "../ui/feedback";
import { ProjectContext } from "./context";

export function ProjectPage() {
  const { project = "" } = useParams();
  return (
    <Await query={useApi("getProject", { project })}>
      {(found) => (
        <ProjectContext value={found}>
          <Outlet />
        </ProjectContext>
      )}
    </Await>
  );
}
