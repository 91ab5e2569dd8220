// The 3D view: its canvas and controls, and the table of the boxes that it shows.

/** @typedef {Usage & {box: number[]}} Placed */

const PICK_SLACK_PIXELS = 5;
const KEY_PIXELS = 24;
const coordinateText = new Intl.NumberFormat('en', {maximumFractionDigits: 1, useGrouping: false}).format;

/** @param {Usage} usage @returns {usage is Placed} */
function isPlaced(usage) {
  return usage.box !== null;
}

/**
 * The canvas. It draws only when something has changed and it is on screen, since without a GPU a
 * frame of a large game holds up the whole page.
 */
class Stage {
  canvas = /** @type {HTMLCanvasElement} */ (byId('canvas'));
  camera = new Camera();
  /** @type {BoxRenderer | null} */ renderer = null;
  /** @type {Placed[]} */ shown = [];
  /** @type {Placed | null} */ picked = null;
  bounds = [0, 0, 0, 0, 0, 0];
  lastPick = [NaN, NaN];
  marksLate = false;
  onScreen = false;
  stale = true;
  framePending = false;

  /** @param {(usage: Placed | null) => void} onPick */
  constructor(onPick) {
    this.onPick = onPick;
    this.start();
    this.listenToPointer();
    this.canvas.addEventListener('keydown', event => this.onKey(event));
    this.canvas.addEventListener('webglcontextlost', event => event.preventDefault());
    this.canvas.addEventListener('webglcontextrestored', () => this.start());
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    new IntersectionObserver(changes => {
      this.onScreen = changes[changes.length - 1].isIntersecting;
      if (this.stale) this.redraw();
    }).observe(this.canvas);
    addEventListener('beforeprint', () => this.draw());
  }

  start() {
    const gl = this.canvas.getContext('webgl2', {alpha: false, depth: false, preserveDrawingBuffer: true});
    this.renderer = gl && new BoxRenderer(gl);
    this.show(this.shown);
  }

  /** @param {Placed[]} usages */
  show(usages) {
    const toneOf = (/** @type {Placed} */ usage) => this.marksLate && usage.late ? TONES.indexOf('late') : usage.latency;
    this.shown = this.marksLate ? [...usages].sort((a, b) => a.late - b.late) : usages;
    this.renderer?.setBoxes(this.shown.map(usage => usage.box), this.shown.map(toneOf));
    if (usages.length) this.bounds = boundsOf(usages.map(usage => usage.box));

    const message = byId('stage-message');
    message.hidden = this.renderer !== null && usages.length > 0;
    message.textContent = this.renderer ? 'No box matches the search.'
      : 'The 3D view needs WebGL 2, which this browser lacks or has turned off. The table below lists the same boxes.';
    this.redraw();
  }

  get extent() {
    return Math.hypot(...boxSize(this.bounds)) || 1;
  }

  /** @param {number[]} box */
  frame(box = this.bounds) {
    this.measure();
    this.camera.frame(box, Math.hypot(...boxSize(box)) || this.extent / 4);
    this.redraw();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.camera.distance = Math.min(Math.max(this.camera.distance * factor, this.extent / 1e6), this.extent * 50);
    this.redraw();
  }

  /** @param {number} x @param {number} y @param {boolean} pans */
  drag(x, y, pans) {
    if (pans) this.camera.pan(x, y);
    else this.camera.orbit(x, y);
    this.redraw();
  }

  /**
   * Picking the same place again goes on to the next box there.
   * @param {number} x
   * @param {number} y
   */
  pickAt(x, y) {
    const under = this.camera.boxesUnder(this.shown.map(usage => usage.box), x, y, PICK_SLACK_PIXELS);
    const again = Math.hypot(x - this.lastPick[0], y - this.lastPick[1]) <= PICK_SLACK_PIXELS;
    const next = again ? under.findIndex(index => this.shown[index] === this.picked) + 1 : 0;
    this.lastPick = [x, y];
    this.onPick(under.length ? this.shown[under[next % under.length]] : null);
  }

  listenToPointer() {
    const canvas = this.canvas;
    let [lastX, lastY, dragged] = [0, 0, 0];
    canvas.addEventListener('contextmenu', event => event.preventDefault());
    canvas.addEventListener('pointerdown', event => {
      canvas.setPointerCapture(event.pointerId);
      [lastX, lastY, dragged] = [event.clientX, event.clientY, 0];
    });
    canvas.addEventListener('pointermove', event => {
      if (!event.isPrimary || !canvas.hasPointerCapture(event.pointerId)) return;
      const [x, y] = [event.clientX - lastX, event.clientY - lastY];
      [lastX, lastY, dragged] = [event.clientX, event.clientY, dragged + Math.hypot(x, y)];
      this.drag(x, y, event.shiftKey || event.buttons > 1);
    });
    canvas.addEventListener('click', event => {
      if (dragged <= PICK_SLACK_PIXELS) this.pickAt(event.offsetX, event.offsetY);
    });
    canvas.addEventListener('wheel', event => {
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 600));
    }, {passive: false});
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      'ArrowLeft': () => this.drag(-KEY_PIXELS, 0, event.shiftKey),
      'ArrowRight': () => this.drag(KEY_PIXELS, 0, event.shiftKey),
      'ArrowUp': () => this.drag(0, -KEY_PIXELS, event.shiftKey),
      'ArrowDown': () => this.drag(0, KEY_PIXELS, event.shiftKey),
      '+': () => this.zoom(0.8),
      '=': () => this.zoom(0.8),
      '-': () => this.zoom(1.25),
      'f': () => this.frame(this.picked?.box),
      'home': () => this.frame(),
      'escape': () => this.onPick(null),
    };
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  measure() {
    this.camera.width = Math.max(this.canvas.clientWidth, 1);
    this.camera.height = Math.max(this.canvas.clientHeight, 1);
  }

  redraw() {
    this.stale = true;
    if (this.framePending || !this.onScreen) return;
    this.framePending = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.stale = this.framePending = false;
    this.measure();
    const [width, height] = [this.camera.width, this.camera.height].map(size => Math.round(size * devicePixelRatio));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, {width, height});
    this.renderer?.draw(this.camera, this.picked !== null);
    this.drawAxes();
    byId('outline').setAttribute('d', this.picked ? this.outlineOf(this.picked.box) : '');
  }

  drawAxes() {
    const [right, up] = this.camera.basis;
    const [lines, ...labels] = byId('axes').children;
    lines.setAttribute('d', AXES.map(i => `M0 0L${24 * right[i]} ${-24 * up[i]}`).join(''));
    labels.forEach((label, i) => label.setAttribute('transform', `translate(${34 * right[i]} ${-34 * up[i]})`));
  }

  /**
   * An SVG path over the box's edges, since WebGL has no thick lines.
   * @param {number[]} box
   */
  outlineOf(box) {
    const corners = Array.from({length: 8}, (_, corner) => this.camera.project(boxCorner(box, corner)));
    const edges = corners.flatMap((from, corner) => AXES.map(i => {
      const to = corners[corner | 1 << i];
      return from && to && to !== from ? `M${from}L${to}` : '';
    }));
    const centre = this.camera.project(boxCentre(box));
    const isTiny = centre && corners.every(at => at && Math.hypot(at[0] - centre[0], at[1] - centre[1]) < 8);
    return isTiny ? `M${centre}m-10 0a10 10 0 0 0 20 0a10 10 0 0 0-20 0` : edges.join('');
  }
}

/** @param {(usage: Placed) => void} pick @returns {Column<Placed>[]} */
function boxColumns(pick) {
  return [
    {...COLUMNS.asset, cell: row => assetButton(row.asset, () => pick(row))},
    COLUMNS.latency,
    {title: 'Centre', number: true, width: 13, value: row => boxCentre(row.box)[0],
      cell: row => boxCentre(row.box).map(coordinateText).join(', ')},
    {title: 'Extent', number: true, width: 13, value: row => Math.hypot(...boxSize(row.box)),
      cell: row => boxSize(row.box).map(coordinateText).join(' × ')},
    COLUMNS.uses,
    COLUMNS.late,
  ];
}

/** Ties the stage to its tools, its table and the panel of the picked box. */
class Space {
  /** @type {HTMLElement | null} */ cameFrom = null;

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.stage = new Stage(usage => this.pick(usage));
    this.stage.canvas.addEventListener('keydown', event => {
      if (event.key === 'Escape') this.cameFrom?.focus();
    });
    this.stage.canvas.addEventListener('blur', () => this.cameFrom = null);
    this.note = element('span', 'quiet small');
    this.table = new Table('boxes', boxColumns(usage => this.goTo(usage)), 'Uses');
    this.filter = contextFilter(report.contexts.filter(context => context.usages.some(isPlaced)), () => this.fill());
    this.up = new Choice('Up', AXES, axis => 'XYZ'[axis], () => {
      this.stage.camera.upAxis = this.up.value;
      this.stage.frame();
    });
    this.legend = element('div', 'tools small push');
    this.colours = new Choice('Colour', [false, true], late => late ? 'Latency and late uses' : 'Latency',
      () => this.recolour());
    this.table.onFound = () => {
      this.stage.show(this.table.found);
      if (!this.stage.picked || !this.table.found.includes(this.stage.picked)) this.pick(null);
    };

    // The search belongs above the canvas, since it chooses the boxes that are drawn.
    this.table.search.parentElement?.remove();
    add(byId('space-tools'), this.table.search, this.filter.element, this.up.element, this.colours.element,
      button('button', () => this.stage.frame(), 'Frame all'), this.legend, this.note);
    add(byId('space-body'), this.table.element);
    this.recolour();
    this.fill();
    // Worlds are mostly wider than they are tall.
    const size = boxSize(this.stage.bounds);
    this.up.choose(size[2] < size[1] ? 2 : 1);
  }

  fill() {
    this.note.textContent = cutNote(this.report, this.filter.value);
    this.table.setRows(usagesIn(this.report, this.filter.value).filter(isPlaced));
    this.stage.frame();
  }

  recolour() {
    this.stage.marksLate = this.colours.value;
    this.legend.replaceChildren(...(this.colours.value ? TONES : CLASSES).map(tone => colourKey(tone)));
    this.stage.show(this.table.found);
  }

  /** @param {Placed | null} usage */
  pick(usage) {
    this.stage.picked = usage;
    this.stage.redraw();
    this.table.reveal(row => row === usage);
    links.markInAssets(usage && usage.asset);
    byId('picked').replaceChildren(usage
      ? assetDetails(this.report, usage, button('button', () => this.stage.frame(usage.box), 'Frame it'))
      : element('p', 'quiet', 'Pick a box, or a name in the table below, to see its asset here.'));
  }

  /**
   * The focus goes along to the canvas, and Escape there brings it back to the row.
   * @param {Placed} usage
   */
  goTo(usage) {
    this.pick(usage);
    byId('stage').scrollIntoView({block: 'nearest'});
    this.cameFrom = /** @type {HTMLElement | null} */ (this.table.body.querySelector('[aria-current=true] button'));
    this.stage.canvas.focus({preventScroll: true});
  }

  /**
   * Goes to the context in which it was late, or else used, the most.
   * @param {Asset} asset
   */
  showAsset(asset) {
    const usages = [...asset.usages].sort((a, b) => b.late - a.late || b.uses - a.uses);
    const usage = [...usages, asset.total].find(isPlaced);
    if (!usage) return;
    this.table.search.value = '';
    this.filter.choose(usage.context);
    this.pick(usage);
    jumpTo('space');
    this.stage.canvas.focus({preventScroll: true});
  }
}

/** @param {Report} report */
function showSpace(report) {
  if (!report.used.some(asset => asset.total.box))
    return byId('space-body').replaceWith(notice(
      'No use has had a position. Boxes appear once the game gives its uses one, or a trace has x, y and z.'));
  const space = new Space(report);
  links.showInSpace = asset => space.showAsset(asset);
}
