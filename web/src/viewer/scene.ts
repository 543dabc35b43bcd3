// All that the app asks of Mol*.
// Its modules import each other in circles, which resolve only if this one comes first.
import { PluginContext } from "molstar/lib/mol-plugin/context";
import { Quat, Vec3 } from "molstar/lib/mol-math/linear-algebra";
import { Grid, Volume } from "molstar/lib/mol-model/volume";
import { setSubtreeVisibility } from "molstar/lib/mol-plugin/behavior/static/state";

import { createVolumeRepresentationParams } from "molstar/lib/mol-plugin-state/helpers/volume-representation-params";
import { StateTransforms } from "molstar/lib/mol-plugin-state/transforms";
import { Color } from "molstar/lib/mol-util/color";

export interface Look {
  level: number;
  opacity: number;
  /** One colour, or the values of another map. */
  colour: string | Painting;
}
export interface Painting {
  values: Values;
  range: [number, number];
  /** From the lowest value to the highest. */
  colours: string[];
}
/** A map that is not drawn itself. */
export interface Values extends Shown {
  ref: string;
}
export interface Shown {
  setVisible: (isVisible: boolean) => void;
  remove: () => void;
}
export interface Sphere {
  centre: Vec3;
  radius: number;
}
export interface ShownMap extends Shown {
  range: [number, number];
  /** The greatest size of a value of either sign. */
  peak: number;
  sigma: number;
  /** About the middle of its box, and round what lies above its usual level. */
  sphere: () => Sphere;
  /** A level at which a protein usually looks whole. */
  usualLevel: number;
  /** Looks that are overtaken while one is being drawn are left out. */
  draw: (look: Look) => Promise<void>;
}

const colourOf = (text: string) => Color.fromHexStyle(text);

/** Part of the way from the mean to the densest thousandth, which depends little on the box or the filter. */
function usualLevel({ grid: { cells, stats } }: Volume): number {
  const stride = Math.ceil(cells.data.length / 300_000) | 1;
  const sample = Float32Array.from(
    { length: cells.data.length / stride },
    (_, i) => cells.data[i * stride] ?? 0,
  ).sort();
  return stats.mean + 0.45 * ((sample[Math.floor(sample.length * 0.999)] ?? stats.max) - stats.mean);
}

function sphereOf({ grid }: Volume, level: number): Sphere {
  const { space, data } = grid.cells;
  const toWorld = Grid.getGridToCartesianTransform(grid);
  const world = (voxel: number[]) => Vec3.transformMat4(Vec3(), Vec3.ofArray(voxel), toWorld);
  const centre = world(space.dimensions.map((side) => side / 2));
  const distances: number[] = [];
  for (let i = 0; i < data.length; i += Math.ceil(data.length / 300_000) | 1) {
    if ((data[i] ?? 0) > level) distances.push(Vec3.distance(centre, world(space.getCoords(i, [0, 0, 0]))));
  }
  // Specks of noise are left out.
  const radius = Float32Array.from(distances).sort()[Math.floor(0.99 * distances.length)];
  return { centre, radius: radius || Grid.getBoundingSphere(grid).radius };
}

function themeOf(colour: Look["colour"]) {
  if (typeof colour === "string") return { color: "uniform", colorParams: { value: colourOf(colour) } };
  const list = { kind: "interpolate", colors: colour.colours.map(colourOf) };
  const domain = { name: "custom", params: colour.range };
  return {
    color: "external-volume",
    colorParams: {
      volume: { ref: colour.values.ref },
      coloring: { name: "absolute-value", params: { domain, list } },
    },
  };
}

export class Scene {
  private readonly plugin = new PluginContext({ behaviors: [], actions: [], animations: [] });

  static async open(holder: HTMLElement): Promise<Scene> {
    const scene = new Scene();
    await scene.plugin.init();
    if (!(await scene.plugin.mountAsync(holder)))
      throw new Error(
        "This browser gives no WebGL, which the 3D view needs. You can still download the map.",
      );
    scene.plugin.canvas3dContext?.setProps({ transparency: "blended" });
    scene.plugin.canvas3d?.setProps({
      camera: { mode: "orthographic" },
      multiSample: { mode: "off" },
      cameraResetDurationMs: 0,
      renderer: {
        ambientIntensity: 0.5,
        light: [{ inclination: 150, azimuth: 320, color: Color(0xffffff), intensity: 0.75 }],
      },
    });
    return scene;
  }

  close() {
    this.plugin.dispose();
  }

  setBackground(colour: string) {
    this.plugin.canvas3d?.setProps({ renderer: { backgroundColor: colourOf(colour) } });
  }

  setSpinning(spins: boolean) {
    const spin = { name: "spin", params: { speed: 0.1, axis: [0, -1, 0] } };
    this.plugin.canvas3d?.setProps({
      trackball: { animate: (spins ? spin : { name: "off", params: {} }) as never },
    });
  }

  resetView() {
    this.plugin.canvas3d?.requestCameraReset({
      // A surface's bounding sphere is that of its box, and leaves much room.
      snapshot: ({ boundingSphereVisible: { center, radius } }, camera) => ({
        ...camera.getFocus(center, 0.72 * radius),
        radius,
      }),
    });
  }

  /** Fills the view with it. From then on, surfaces that come and go leave the camera alone. */
  frame({ centre, radius }: Sphere, zoom = 1) {
    const { canvas3d } = this.plugin;
    if (canvas3d?.props.camera.manualReset === false) {
      // Mol* has limited the distance to suit the scene, which was empty.
      const trackball = { autoAdjustMinMaxDistance: { name: "off", params: {} }, maxDistance: 1e6 } as const;
      canvas3d.setProps({ camera: { manualReset: true }, trackball });
    }
    const depth = { radius: 2 * radius, radiusMax: 2 * radius };
    canvas3d?.camera.setState({ ...canvas3d.camera.getFocus(centre, (1.25 * radius) / zoom), ...depth }, 0);
  }

  /** As a drag to the right and downwards would, by these radians. */
  turn(right: number, down: number) {
    const camera = this.plugin.canvas3d?.camera;
    if (!camera) return;
    const eye = Vec3.sub(Vec3(), camera.position, camera.target);
    const about = (axis: Vec3, angle: number) =>
      Quat.setAxisAngle(Quat(), Vec3.normalize(Vec3(), axis), angle);
    const turn = Quat.multiply(
      Quat(),
      about(camera.up, -right),
      about(Vec3.cross(Vec3(), camera.up, eye), -down),
    );
    const position = Vec3.add(Vec3(), camera.target, Vec3.transformQuat(eye, eye, turn));
    camera.setState({ position, up: Vec3.transformQuat(Vec3(), camera.up, turn) }, 0);
  }

  /** Draws these alone, into another canvas. Many pictures so share one of the few contexts that WebGL gives a page. */
  paint(target: HTMLCanvasElement, things: Shown[]) {
    const { canvas3d, canvas3dContext } = this.plugin;
    const source = canvas3dContext?.canvas;
    if (!canvas3d || !source) return;
    if (canvas3d.props.camera.helper.axes.name === "on")
      canvas3d.setProps({ camera: { helper: { axes: { name: "off", params: {} } } } });
    for (const one of things) one.setVisible(true);
    canvas3d.requestDraw();
    canvas3d.tick(performance.now() as never, { isSynchronous: true });
    Object.assign(target, { width: source.width, height: source.height });
    target.getContext("2d")?.drawImage(source, 0, 0);
    for (const one of things) one.setVisible(false);
  }

  async picture(): Promise<Blob> {
    const address = (await this.plugin.helpers.viewportScreenshot?.getImageDataUri()) ?? "";
    return new Blob([Uint8Array.from(atob(address.replace(/.*,/, "")), (letter) => letter.charCodeAt(0))]);
  }

  private async readMap(bytes: ArrayBuffer) {
    const data = await this.plugin.builders.data.rawData({ data: new Uint8Array(bytes) });
    const node = await this.plugin
      .build()
      .to(data)
      .apply(StateTransforms.Data.ParseCcp4)
      .apply(StateTransforms.Volume.VolumeFromCcp4)
      .commit();
    if (!node.data) throw new Error("This map could not be read.");
    return { data, node, volume: node.data };
  }

  async addValues(bytes: ArrayBuffer): Promise<Values> {
    const { data, node } = await this.readMap(bytes);
    return { ...this.handleOf(data.ref), ref: node.ref };
  }

  /** One of a set starts hidden, and does not draw the camera to itself. */
  async addMap(bytes: ArrayBuffer, isOfSet = false): Promise<ShownMap> {
    const { plugin } = this;
    const { data, node, volume } = await this.readMap(bytes);
    const handle = this.handleOf(data.ref);
    let isVisible = !isOfSet;
    let wanted: Look | undefined;
    let drawing = Promise.resolve();
    const drawWanted = async () => {
      if (!wanted || !node.isOk) return;
      const { level, opacity, colour } = wanted;
      wanted = undefined;
      const isFirst = !plugin.state.data.cells.has(`${node.ref}-surface`);
      const look = createVolumeRepresentationParams(plugin, volume, {
        type: "isosurface",
        // On the CPU it is exact, and needs no extension of WebGL that a remote desktop may lack.
        typeParams: { isoValue: Volume.IsoValue.absolute(level), alpha: opacity, tryUseGpu: false },
        ...(themeOf(colour) as object),
      });
      await plugin
        .build()
        .to(node)
        .applyOrUpdate(`${node.ref}-surface`, StateTransforms.Representation.VolumeRepresentation3D, look, {
          state: { isHidden: !isVisible },
        })
        .commit();
      if (isFirst && node.isOk) handle.setVisible(isVisible);
      if (isFirst && !isOfSet) this.resetView();
    };
    const { min, max, sigma } = volume.grid.stats;
    const usual = usualLevel(volume);
    return {
      remove: handle.remove,
      setVisible: (shows) => handle.setVisible((isVisible = shows)),
      range: [Math.max(min, 0), max],
      peak: Math.max(-min, max),
      sigma,
      sphere: () => sphereOf(volume, usual),
      usualLevel: usual,
      draw: (look) => {
        wanted = look;
        return (drawing = drawing.then(drawWanted));
      },
    };
  }

  async addModel(text: string): Promise<Shown> {
    const { data: texts, structure: structures } = this.plugin.builders;
    const data = await texts.rawData({ data: text });
    const trajectory = await structures.parseTrajectory(data, /^_atom_site\./m.test(text) ? "mmcif" : "pdb");
    const structure = await structures.createStructure(await structures.createModel(trajectory));
    if (!structure.data?.elementCount)
      throw new Error("This file holds no atoms. Choose a PDB or mmCIF file.");
    await structures.representation.addRepresentation(structure, { type: "cartoon", color: "chain-id" });
    this.resetView();
    return this.handleOf(data.ref);
  }

  private handleOf(ref: string): Shown {
    return {
      setVisible: (isVisible) => {
        const { data } = this.plugin.state;
        if (data.cells.has(ref)) setSubtreeVisibility(data, ref, !isVisible);
      },
      remove: () => void this.plugin.build().delete(ref).commit(),
    };
  }
}
