// Plays the calls that recorder.c wrote down in WebGL 2. Any GL error throws.
"use strict";

/** @typedef {{kind?: string, name?: number, uniform?: number, type?: number, hex?: string}} Reference */
/** @typedef {number | boolean | string | null | Reference} Argument */

/**
 * @param {string} hex
 * @param {number} type
 * @returns {ArrayBufferView}
 */
function typedArray(hex, type) {
  const gl = WebGL2RenderingContext;
  const bytes = new Uint8Array(hex.length / 2).map((_, i) => parseInt(hex.slice(2 * i, 2 * i + 2), 16));
  if (type === gl.UNSIGNED_BYTE) return bytes;
  if (type === gl.FLOAT) return new Float32Array(bytes.buffer);
  return type === gl.UNSIGNED_INT ? new Uint32Array(bytes.buffer) : new Uint16Array(bytes.buffer);
}

/**
 * @param {[string, ...Argument[]][]} calls
 * @param {number} width
 * @param {number} height
 * @returns {string[]} each picture that was kept, as RGBA in hex, bottom row first
 */
function replay(calls, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const gl = canvas.getContext("webgl2", { antialias: false, premultipliedAlpha: false });
  if (!gl) throw new Error("this browser has no WebGL 2");
  /** @type {Map<string, object | null>} */
  const objects = new Map();
  /** @type {Map<WebGLProgram, Map<number, WebGLUniformLocation | null>>} */
  const uniforms = new Map();
  /** @type {string[]} */
  const pictures = [];

  /** @type {(name: string, values: unknown[]) => object} */
  const invoke = (name, values) => Reflect.apply(Reflect.get(gl, name), gl, values);

  /** @type {(argument: Argument) => unknown} */
  const resolve = (argument) => {
    if (argument === null || typeof argument !== "object") return argument;
    if (argument.hex !== undefined) return typedArray(argument.hex, argument.type ?? 0);
    if (argument.uniform !== undefined)
      return uniforms.get(gl.getParameter(gl.CURRENT_PROGRAM))?.get(argument.uniform) ?? null;
    const key = `${argument.kind} ${argument.name}`;
    if (!objects.has(key)) objects.set(key, invoke(`create${argument.kind}`, []));
    return objects.get(key);
  };

  /** @type {Record<string, Function>} */
  const special = {
    /** @type {(name: number, type: number) => unknown} */
    NewShader: (name, type) => objects.set(`Shader ${name}`, gl.createShader(type)),
    /** @type {(program: WebGLProgram, name: string, location: number) => unknown} */
    NameUniform: (program, name, location) =>
      uniforms.get(program)?.set(location, gl.getUniformLocation(program, name)),
    /** @type {(program: WebGLProgram) => void} */
    LinkProgram: (program) => {
      gl.linkProgram(program);
      const logs = (gl.getAttachedShaders(program) ?? []).map((shader) => gl.getShaderInfoLog(shader));
      if (!gl.getProgramParameter(program, gl.LINK_STATUS))
        throw new Error(logs.join("") + gl.getProgramInfoLog(program));
      uniforms.set(program, new Map());
    },
    KeepPicture: () => {
      const pixels = new Uint8Array(4 * width * height);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
      pictures.push(Array.from(pixels, (byte) => byte.toString(16).padStart(2, "0")).join(""));
    },
  };

  for (const [name, ...given] of calls) {
    const values = given.map(resolve);
    if (name in special) special[name](...values);
    else invoke(name[0].toLowerCase() + name.slice(1), values);
    if (name.startsWith("Delete"))
      for (const [key, value] of objects) if (value === values[0]) objects.delete(key);
    // Asking costs a round trip, and an error waits until it is asked for.
    const error = /^(Draw|Tex|Keep)/.test(name) ? gl.getError() : gl.NO_ERROR;
    if (error) throw new Error(`GL error 0x${error.toString(16)} in or before ${name}`);
  }
  return pictures;
}
