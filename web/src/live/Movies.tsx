// A session's movies: one micrograph with its picks, and the trends of all, which are linked to it.
import { useEffect, useMemo } from "react";
import { url, type Live, type LiveMovies, type Measure, type Micrograph } from "../api/client";
import { useApi } from "../api/hooks";
import { Circles, MicrographPanel, useRow } from "../interactive/MicrographView";
import { Scatter } from "../interactive/Scatter";
import { Checkbox } from "../ui/controls";
import { useSearch } from "../ui/state";
import { counted } from "../ui/text";
import type { Session } from "./session";

/** The measures that are plotted, each with the settings that limit it. */
const TRENDS = {
  rlnDefocusU: ["min-defocus", "max-defocus"],
  rlnCtfMaxResolution: ["max-fit"],
  rlnAccumMotionTotal: ["max-motion"],
  frazilIceRing: ["max-ice"],
};

/** The newest, unless the address names another. */
export function useShownMovie(live: Live, { names }: LiveMovies) {
  const [named, setNamed] = useSearch("micrograph");
  const newest = Math.min(live.newest ?? 0, names.length - 1);
  const { row, setRow } = useRow(names.length, undefined, newest);
  return {
    row,
    setRow,
    follows: !named,
    setFollows: (follows: boolean) => setNamed(follows ? "" : String(row + 1)),
  };
}

interface Props {
  live: Live;
  movies: LiveMovies;
  shown: ReturnType<typeof useShownMovie>;
}

export function Movie({
  at,
  live,
  movies,
  shown: { row, setRow, follows, setFollows },
}: Props & { at: Session }) {
  const micrograph = useApi("getLiveMovie", { ...at, row }, { keep: true });
  const { refetch } = micrograph;
  useEffect(() => void refetch(), [refetch, movies.revision]);
  const marks = ({ picks, pixel_size, width }: Micrograph) => (
    <Circles
      className="kept"
      points={picks.x.map((x, i) => ({ x, y: picks.y[i] ?? 0 }))}
      radius={live.diameter ? live.diameter / pixel_size / 2 : width / 80}
    />
  );
  const [rejection, particles] = [movies.rejections[row], movies.particles[row]];
  const outcome = rejection
    ? `Rejected: ${rejection}`
    : particles == null
      ? "Not picked yet"
      : counted(particles, "particle");
  return (
    <MicrographPanel
      total={movies.names.length}
      {...{ row, setRow, micrograph }}
      picture={(query) =>
        url("getLiveMoviePicture", { ...at, row, query: { ...query, v: String(movies.times[row]) } })
      }
      caption={
        <div className="row between single">
          <span className="clamp" title={outcome}>
            {outcome}
          </span>
          <span className="whole">
            <Checkbox
              label="Follow the newest"
              checked={follows}
              onChange={({ target }) => setFollows(target.checked)}
            />
          </span>
        </div>
      }
    >
      {marks}
    </MicrographPanel>
  );
}

export function Trends({ live, movies, shown }: Props) {
  const { names, rejections, measures } = movies;
  const kept = useMemo(() => rejections.map((reason) => !reason), [rejections]);
  const across = useMemo(
    () => ({ label: "", name: "Movie", unit: "", values: names.map((_, i) => i + 1) }),
    [names],
  );
  const trend = (up: Measure, settings: string[]) => (
    <figure key={up.label} className="panel">
      <div className="figure-head">
        <h3>{up.name}</h3>
        {kept.includes(false) && <small>Orange ones are rejected</small>}
      </div>
      <Scatter
        {...{ across, up, names, kept }}
        row={shown.row}
        onRow={shown.setRow}
        height={210}
        limits={settings.map((name) => live.settings[name]).filter((value) => typeof value === "number")}
      />
    </figure>
  );
  const measured = Object.entries(TRENDS).flatMap(([label, settings]) =>
    measures.filter((one) => one.label === label).map((one) => trend(one, settings)),
  );
  return [...measured, trend({ label: "", name: "Particles", unit: "", values: movies.particles }, [])];
}
