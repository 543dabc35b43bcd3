// The bar at the top of every page.
import { CircleUser, Keyboard, Moon, Sun } from "lucide-react";
import { Suspense, useEffect, useState } from "react";
import { Link, NavLink, Outlet, useLocation, useMatch, useNavigate } from "react-router";
import { useApi } from "../api/hooks";
import { useLive } from "../api/live";
import { Dialog, IconButton } from "../ui/controls";
import { Boundary, Loading } from "../ui/feedback";
import { Facts } from "../ui/layout";
import { useKeys } from "../ui/state";
import { useTheme } from "./theme";

const KEYS = {
  "/": "Search",
  n: "Build a new job",
  j: "Go to this project's jobs",
  p: "Go to your projects",
  q: "Go to the queue",
  "← →": "Show the previous or the next micrograph or frame, or turn the classes",
  k: "Play or pause the film",
  x: "Reject this micrograph, or take it back",
  u: "Undo the last pick",
};

export function Shell() {
  const project = useMatch("projects/:project/*")?.params.project;
  const { pathname } = useLocation();
  const navigate = useNavigate();
  const me = useApi("getSession", {}).data;
  const title = useApi("getProject", project ? { project } : null);
  const isLost = useLive(title.isError && !title.data ? undefined : project);
  const [theme, toggleTheme] = useTheme();
  const [showsKeys, setShowsKeys] = useState(false);
  useEffect(() => void scrollTo(0, 0), [pathname]);
  useKeys({
    "?": () => setShowsKeys(true),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    n: () => project && navigate(`/projects/${project}/new`),
    j: () => project && navigate(`/projects/${project}`),
    p: () => navigate("/"),
    q: () => navigate("/queue"),
  });
  return (
    <>
      <header className="bar">
        <a className="skip" href="#content">
          Skip to the content
        </a>
        <Link className="brand" to="/">
          <img src="/icon.svg" alt="" width={26} height={26} /> Frazil
        </Link>
        {title.data && (
          <Link className="crumb" to={`/projects/${title.data.id}`}>
            {title.data.title}
          </Link>
        )}
        <span role="status">{isLost && <span className="badge interrupted">Reconnecting…</span>}</span>
        <nav aria-label="Main">
          <NavLink to="/">Projects</NavLink>
          <NavLink to="/queue">Queue</NavLink>
          {me?.admin && <NavLink to="/system">System</NavLink>}
          {me?.admin && <NavLink to="/users">Users</NavLink>}
          <NavLink to="/account" title="Your account">
            <CircleUser /> {me?.name ?? "Account"}
          </NavLink>
        </nav>
        <IconButton icon={Keyboard} label="Keys" onClick={() => setShowsKeys(true)} />
        <IconButton icon={theme === "dark" ? Sun : Moon} label="Light or dark" onClick={toggleTheme} />
      </header>
      <main id="content" className="page stack">
        <Boundary key={pathname}>
          <Suspense fallback={<Loading />}>
            <Outlet />
          </Suspense>
        </Boundary>
      </main>
      {showsKeys && (
        <Dialog title="Keys" onClose={() => setShowsKeys(false)}>
          <Facts rows={Object.entries(KEYS).map(([key, meaning]) => [meaning, <kbd key={key}>{key}</kbd>])} />
        </Dialog>
      )}
    </>
  );
}
