// Turns a scene that is out of sight, by drags on its pictures and by the arrow keys.
import { useRef, useState, type MouseEvent, type PointerEvent } from "react";
import type { Point } from "../charts/Frame";
import { useKeys } from "../ui/state";
import type { Scene } from "../viewer/scene";

const RADIANS_PER_PIXEL = 0.012;
const KEY_STEP = Math.PI / 12;

/** `turns` counts up as it turns. `handlers` go on what holds the pictures, and keep a drag from clicking one. */
export function useTurning(scene: Scene | undefined) {
  const [turns, setTurns] = useState(0);
  const drag = useRef<Point & { hasMoved: boolean }>(null);
  const turn = (right: number, down: number) => {
    scene?.turn(right, down);
    setTurns((before) => before + 1);
  };
  useKeys({
    ArrowLeft: () => turn(-KEY_STEP, 0),
    ArrowRight: () => turn(KEY_STEP, 0),
    ArrowUp: () => turn(0, -KEY_STEP),
    ArrowDown: () => turn(0, KEY_STEP),
  });
  const handlers = {
    onPointerDown({ clientX: x, clientY: y }: PointerEvent) {
      drag.current = { x, y, hasMoved: false };
    },
    onPointerMove({ clientX: x, clientY: y, buttons, currentTarget, pointerId }: PointerEvent) {
      const from = drag.current;
      if (!from || buttons !== 1 || (!from.hasMoved && Math.hypot(x - from.x, y - from.y) < 5)) return;
      currentTarget.setPointerCapture(pointerId);
      turn((x - from.x) * RADIANS_PER_PIXEL, (y - from.y) * RADIANS_PER_PIXEL);
      drag.current = { x, y, hasMoved: true };
    },
    onClickCapture(event: MouseEvent) {
      if (drag.current?.hasMoved && event.detail > 0) event.stopPropagation();
      drag.current = null;
    },
  };
  return { turns, handlers };
}
