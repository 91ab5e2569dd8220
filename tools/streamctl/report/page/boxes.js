// Draws any number of boxes with one instanced call a frame. There is no mesh: boxes.vert makes
// each corner from gl_VertexID.

const TONES = [...CLASSES, 'late'];
const BOX_FLOATS = 7;
const BOX_VERTICES = 24;
const LEAST_HALF_PIXELS = 2.5;

/**
 * A colour of the style sheet, in the present scheme.
 * @param {string} name
 */
function themeColour(name) {
  const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  return [1, 3, 5].map(start => parseInt(hex.slice(start, start + 2), 16) / 255);
}

class BoxRenderer {
  count = 0;
  /** The GPU gets positions from this point and in this unit, so that floats hold any world. */
  origin = [0, 0, 0];
  unit = 1;

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.program = /** @type {WebGLProgram} */ (gl.createProgram());
    this.attach(gl.VERTEX_SHADER, 'boxes-vert');
    this.attach(gl.FRAGMENT_SHADER, 'boxes-frag');
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    [3, 3, 1].forEach((size, location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, 4 * BOX_FLOATS, 12 * location);
      gl.vertexAttribDivisor(location, 1);
    });
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** @param {number} type @param {string} id */
  attach(type, id) {
    const shader = /** @type {WebGLShader} */ (this.gl.createShader(type));
    this.gl.shaderSource(shader, byId(id).textContent ?? '');
    this.gl.compileShader(shader);
    this.gl.attachShader(this.program, shader);
  }

  /**
   * Later boxes are drawn over earlier ones.
   * @param {number[][]} boxes
   * @param {number[]} tones indices into TONES
   */
  setBoxes(boxes, tones) {
    this.count = boxes.length;
    if (!boxes.length) return;
    const bounds = boundsOf(boxes);
    this.origin = boxCentre(bounds);
    this.unit = Math.max(...boxSize(bounds)) || 1;
    const floats = new Float32Array(BOX_FLOATS * boxes.length);
    boxes.forEach((box, index) => {
      for (const i of AXES) {
        floats[BOX_FLOATS * index + i] = ((box[i] + box[i + 3]) / 2 - this.origin[i]) / this.unit;
        floats[BOX_FLOATS * index + 3 + i] = (box[i + 3] - box[i]) / 2 / this.unit;
      }
      floats[BOX_FLOATS * index + 6] = tones[index];
    });
    this.gl.bufferData(this.gl.ARRAY_BUFFER, floats, this.gl.STATIC_DRAW);
  }

  /** @param {Camera} camera @param {boolean} dimmed */
  draw(camera, dimmed) {
    const gl = this.gl;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(this.program, name);
    const [red, green, blue] = themeColour('card');
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clearColor(red, green, blue, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.uniform3fv(uniform('eye'), camera.eye.map((value, i) => (value - this.origin[i]) / this.unit));
    gl.uniformMatrix3fv(uniform('basis'), false, camera.basis.flat());
    gl.uniform2f(uniform('focal'), FOCAL_LENGTH * camera.height / camera.width, FOCAL_LENGTH);
    gl.uniform1f(uniform('near'), camera.distance / this.unit / 1000);
    gl.uniform1f(uniform('least_half'), LEAST_HALF_PIXELS * camera.pixel);
    gl.uniform3fv(uniform('tones'), TONES.flatMap(themeColour));
    // The more boxes overlap, the fainter each must be for their density to show.
    gl.uniform1f(uniform('opacity'), Math.min(Math.max(8 / Math.sqrt(this.count), 0.3), 1) * (dimmed ? 0.5 : 1));
    gl.drawArraysInstanced(gl.LINES, 0, BOX_VERTICES, this.count);
  }
}
