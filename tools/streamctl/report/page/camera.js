// An orbiting camera, and the geometry of boxes. Screen positions are CSS pixels of the canvas.

/** @typedef {number[]} Vector x, y and z */

const AXES = [0, 1, 2];
/** One over the tangent of half the vertical field of view. */
const FOCAL_LENGTH = 2.6;

/** @param {Vector} a @param {Vector} b */
function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/** @param {number[]} box */
function boxCentre(box) {
  return AXES.map(i => (box[i] + box[i + 3]) / 2);
}

/** @param {number[]} box */
function boxSize(box) {
  return AXES.map(i => box[i + 3] - box[i]);
}

/**
 * Bits 0, 1 and 2 of `corner` choose the greater x, y and z.
 * @param {number[]} box
 * @param {number} corner
 */
function boxCorner(box, corner) {
  return AXES.map(i => box[i + 3 * (corner >> i & 1)]);
}

/** @param {number[][]} boxes at least one */
function boundsOf(boxes) {
  const bounds = [...boxes[0]];
  for (const box of boxes) {
    for (const i of AXES) {
      bounds[i] = Math.min(bounds[i], box[i]);
      bounds[i + 3] = Math.max(bounds[i + 3], box[i + 3]);
    }
  }
  return bounds;
}

class Camera {
  upAxis = 1;
  yaw = 0.6;
  pitch = 0.5;
  target = [0, 0, 0];
  distance = 1;
  width = 1;
  height = 1;

  /** Its right, up and backward directions in the world. */
  get basis() {
    const [sinYaw, cosYaw] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    const withUpLast = [
      [-sinYaw, cosYaw, 0],
      [-sinPitch * cosYaw, -sinPitch * sinYaw, cosPitch],
      [cosPitch * cosYaw, cosPitch * sinYaw, sinPitch],
    ];
    // Rotating the axes, where swapping two would mirror the world.
    return withUpLast.map(direction => AXES.map(i => direction[(i + 2 - this.upAxis) % 3]));
  }

  get eye() {
    const back = this.basis[2];
    return AXES.map(i => this.target[i] + back[i] * this.distance);
  }

  /** The width of a pixel, at a depth of one. */
  get pixel() {
    return 2 / (FOCAL_LENGTH * this.height);
  }

  /**
   * Moves so that the box fills the view.
   * @param {number[]} box
   * @param {number} least distance, for a point
   */
  frame(box, least) {
    const [right, up, back] = this.basis;
    this.target = boxCentre(box);
    this.distance = least;
    for (let corner = 0; corner < 8; corner++) {
      const offset = boxCorner(box, corner).map((value, i) => value - this.target[i]);
      const extent = Math.max(Math.abs(dot(offset, up)), Math.abs(dot(offset, right)) * this.height / this.width);
      this.distance = Math.max(this.distance, dot(offset, back) + 1.05 * FOCAL_LENGTH * extent);
    }
  }

  /** @param {number} x @param {number} y the pixels dragged */
  orbit(x, y) {
    this.yaw -= x / 150;
    this.pitch = Math.min(Math.max(this.pitch + y / 150, -Math.PI / 2), Math.PI / 2);
  }

  /** @param {number} x @param {number} y the pixels dragged */
  pan(x, y) {
    const [right, up] = this.basis;
    this.target = AXES.map(i => this.target[i] + (up[i] * y - right[i] * x) * this.pixel * this.distance);
  }

  /**
   * Null if the point is behind the camera.
   * @param {Vector} point
   */
  project(point) {
    const eye = this.eye;
    const [x, y, z] = this.basis.map(direction => dot(direction, AXES.map(i => point[i] - eye[i])));
    return z < 0 ? [this.width / 2 - x / z / this.pixel, this.height / 2 + y / z / this.pixel] : null;
  }

  /**
   * The indices of the boxes under a screen position: those with an edge there first, and then in the
   * order that a ray leaves them, which puts a near box before a far one and an inner before an outer.
   * @param {number[][]} boxes @param {number} x @param {number} y @param {number} slack in pixels
   */
  boxesUnder(boxes, x, y, slack) {
    const {eye, pixel, basis: [right, up, back]} = this;
    const ray = AXES.map(i => (right[i] * (x - this.width / 2) + up[i] * (this.height / 2 - y)) * pixel - back[i]);
    /** @type {{index: number, leaves: number, onEdge: boolean}[]} */
    const hits = [];
    boxes.forEach((box, index) => {
      const margin = slack * pixel * Math.max(dot(back, eye) - dot(back, boxCentre(box)), 0);
      let [enters, leaves] = [0, Infinity];
      for (const i of AXES) {
        const a = (box[i] - margin - eye[i]) / ray[i];
        const b = (box[i + 3] + margin - eye[i]) / ray[i];
        enters = Math.max(enters, Math.min(a, b));
        leaves = Math.min(leaves, Math.max(a, b));
      }
      if (enters > leaves) return;
      const nearFaces = (/** @type {number} */ depth) => AXES.filter(
        i => [box[i], box[i + 3]].some(face => Math.abs(eye[i] + ray[i] * depth - face) <= 1.5 * margin));
      hits.push({index, leaves, onEdge: nearFaces(enters).length > 1 || nearFaces(leaves).length > 1});
    });
    return hits.sort((a, b) => Number(b.onEdge) - Number(a.onEdge) || a.leaves - b.leaves).map(hit => hit.index);
  }
}
