// All that the app asks of Mol*.
// Its modules import each other in circles, which resolve only if this one comes first.
import { PluginContext } from "molstar/lib/mol-plugin/context";
import { Volume } from "molstar/lib/mol-model/volume";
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
export interface ShownMap extends Shown {
  range: [number, number];
  sigma: number;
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

  async addMap(bytes: ArrayBuffer): Promise<ShownMap> {
    const { plugin } = this;
    const { data, node, volume } = await this.readMap(bytes);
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
        .applyOrUpdate(`${node.ref}-surface`, StateTransforms.Representation.VolumeRepresentation3D, look)
        .commit();
      if (isFirst) this.resetView();
    };
    const { min, max, sigma } = volume.grid.stats;
    return {
      ...this.handleOf(data.ref),
      range: [Math.max(min, 0), max],
      sigma,
      usualLevel: usualLevel(volume),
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
      setVisible: (isVisible) => setSubtreeVisibility(this.plugin.state.data, ref, !isVisible),
      remove: () => void this.plugin.build().delete(ref).commit(),
    };
  }
}
