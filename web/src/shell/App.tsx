import { Compass } from "lucide-react";
import { lazy } from "react";
import { Link, Route, Routes, useLocation } from "react-router";
import { Account } from "../admin/Account";
import { Queue } from "../admin/Queue";
import { System } from "../admin/System";
import { Users } from "../admin/Users";
import { useSignInState } from "../api/hooks";
import { Builder } from "../builder/Builder";
import { Classes } from "../interactive/Classes";
import { Curate } from "../interactive/Curate";
import { PickByHand } from "../interactive/PickByHand";
import { TunePicks } from "../interactive/TunePicks";
import { Files } from "../job/Files";
import { JobPage } from "../job/JobPage";
import { Log } from "../job/Log";
import { Overview } from "../job/Overview";
import { Compare } from "../projects/Compare";
import { Jobs } from "../projects/Jobs";
import { ProjectPage } from "../projects/ProjectPage";
import { Projects } from "../projects/Projects";
import { Settings } from "../projects/Settings";
import { Await, Empty } from "../ui/feedback";
import { Setup, SignIn } from "./Entrance";
import { Shell } from "./Shell";
import { useTheme } from "./theme";

const Viewer = lazy(() => import("../viewer/Viewer"));
const Explore = lazy(() => import("../states/Explore"));
const LivePage = lazy(() => import("../live/LivePage"));
const ClassMaps = lazy(() => import("../states/ClassMaps"));

function Pages() {
  return (
    <Routes>
      <Route element={<Shell />}>
        <Route index element={<Projects />} />
        <Route path="projects/:project" element={<ProjectPage />}>
          <Route index element={<Jobs />} />
          <Route path="new" element={<Builder />} />
          <Route path="compare" element={<Compare />} />
          <Route path="live" element={<LivePage />} />
          <Route path="settings" element={<Settings />} />
          <Route path="jobs/:job" element={<JobPage />}>
            <Route index element={<Overview />} />
            <Route path="log" element={<Log />} />
            <Route path="files" element={<Files />} />
            <Route path="classes" element={<Classes />} />
            <Route path="curate" element={<Curate />} />
            <Route path="picks" element={<TunePicks />} />
            <Route path="pick-by-hand" element={<PickByHand />} />
            <Route path="map" element={<Viewer />} />
            <Route path="live" element={<LivePage />} />
            <Route path="explore" element={<Explore />} />
            <Route path="class-maps" element={<ClassMaps />} />
          </Route>
        </Route>
        <Route path="queue" element={<Queue />} />
        <Route path="system" element={<System />} />
        <Route path="users" element={<Users />} />
        <Route path="account" element={<Account />} />
        <Route
          path="*"
          element={
            <Empty icon={Compass} title="There is no such page">
              <Link to="/">Go to your projects</Link>
            </Empty>
          }
        />
      </Route>
    </Routes>
  );
}

export function App() {
  useTheme();
  const state = useSignInState();
  if (useLocation().pathname === "/setup") return <Setup />;
  return (
    <Await query={state}>{(now) => (now.signed_in ? <Pages /> : <SignIn isNew={now.needs_setup} />)}</Await>
  );
}
