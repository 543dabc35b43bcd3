// Several maps in one scene that are drawn alike: the frames of a film, or a page of classes.
import { useEffect, useMemo, useState } from "react";
import { send } from "../api/client";
import type { Scene, ShownMap, Sphere } from "./scene";

/** They come all at once, and hidden. */
export function useMaps(scene: Scene | undefined, addresses: string[]): { maps?: ShownMap[]; error?: Error } {
  const wanted = addresses.join("\n");
  const request = useMemo(() => ({ scene, addresses: wanted.split("\n").filter(Boolean) }), [scene, wanted]);
  const [state, setState] = useState<{ request?: object; maps?: ShownMap[]; error?: Error }>({});
  useEffect(() => {
    const { scene: into, addresses: from } = request;
    if (!into || from.length === 0) return undefined;
    let isCurrent = true;
    const adding = from.map(async (address) => into.addMap(await (await send(address)).arrayBuffer(), true));
    Promise.all(adding).then(
      (maps) => isCurrent && setState({ request, maps }),
      (error: Error) => isCurrent && setState({ request, error }),
    );
    return () => {
      isCurrent = false;
      for (const one of adding) one.then((map) => map.remove()).catch(() => undefined);
    };
  }, [request]);
  return state.request === request ? state : {};
}

/** Draws them. `drawn` is new each time that all are finished, and absent until the first. */
export function useDrawn(
  maps: ShownMap[] | undefined,
  level: number | undefined,
  colour: string,
  opacity = 1,
) {
  const [drawn, setDrawn] = useState<{ maps: ShownMap[]; level: number; opacity: number }>();
  useEffect(() => {
    if (!maps || level === undefined) return;
    void Promise.all(maps.map((map) => map.draw({ level, colour, opacity }))).then(() =>
      setDrawn({ maps, level, opacity }),
    );
  }, [maps, level, colour, opacity]);
  const current = drawn?.maps === maps ? drawn : undefined;
  return { drawn: current, isBusy: !current || current.level !== level || current.opacity !== opacity };
}

/** The first map to arrive sets the threshold and the view for all later ones, so that they can be compared. */
export function useStandard(map: ShownMap | undefined) {
  const [standard, setStandard] = useState<
    Pick<ShownMap, "range" | "sigma" | "usualLevel"> & { sphere: Sphere }
  >();
  if (map && !standard)
    setStandard({ range: map.range, sigma: map.sigma, usualLevel: map.usualLevel, sphere: map.sphere() });
  return standard;
}
