// A 3D scene on a page, and the controls that every such page has.
import { Camera, Focus, Rotate3d } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode, type Ref } from "react";
import { save } from "../charts/export";
import { useTheme } from "../shell/theme";
import { IconButton, Slider } from "../ui/controls";
import { rounded } from "../ui/text";
import { Scene, type ShownMap } from "./scene";

export const COLOURS = ["#6fa8dc", "#f0a35e", "#6cc5a1", "#d98cc4", "#c9c36a"] as const;

export function useScene() {
  const holder = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<{ scene?: Scene; error?: Error }>({});
  const [theme] = useTheme();
  useEffect(() => {
    if (!holder.current) return undefined;
    const opening = Scene.open(holder.current);
    opening.then(
      (scene) => setState({ scene }),
      (error: Error) => setState({ error }),
    );
    return () => void opening.then((scene) => scene.close()).catch(() => undefined);
  }, []);
  useEffect(() => state.scene?.setBackground(theme === "dark" ? "#19212a" : "#ffffff"), [state.scene, theme]);
  return [holder, state] as const;
}

interface Props {
  holder: Ref<HTMLDivElement>;
  scene: Scene | undefined;
  /** Of a picture that is saved. */
  name: string;
  onShowAll?: () => void;
  children?: ReactNode;
}

export function Stage({ holder, scene, name, onShowAll = () => scene?.resetView(), children }: Props) {
  const [spins, setSpins] = useState(false);
  useEffect(() => scene?.setSpinning(spins), [scene, spins]);
  return (
    <div className="scene">
      <div ref={holder} role="img" aria-label="The map in 3D" />
      {children}
      <div className="row tight">
        <IconButton icon={Focus} label="Show all" onClick={onShowAll} />
        <IconButton icon={Rotate3d} label="Spin" aria-pressed={spins} onClick={() => setSpins(!spins)} />
        <IconButton
          icon={Camera}
          label="Save a picture"
          onClick={() => void scene?.picture().then((png) => save(`${name}.png`, png))}
        />
      </div>
    </div>
  );
}

export function Threshold({
  label = "Threshold",
  of: { range, sigma },
  level,
  onChange,
}: {
  label?: string;
  of: Pick<ShownMap, "range" | "sigma">;
  level: number;
  onChange: (level: number) => void;
}) {
  const unit = `${rounded(level / sigma, 2)} σ`;
  return <Slider {...{ label, unit, range, onChange }} value={Number(level.toPrecision(4))} />;
}
