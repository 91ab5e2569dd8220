// Looks at the report from outside, through its document, its pixels and its calls to WebGL.

/** Every draw call since the last takeDraws, as [the frame's time, what was called]. */
const probeDraws = /** @type {[unknown, string][]} */ ([]);

for (const name of ['drawArrays', 'drawElements', 'drawRangeElements', 'drawArraysInstanced', 'drawElementsInstanced']) {
  const calls = /** @type {any} */ (globalThis.WebGL2RenderingContext?.prototype ?? {});
  const original = calls[name];
  calls[name] = function (/** @type {number[]} */ ...values) {
    probeDraws.push([document.timeline.currentTime, `${name} of ${values.at(-1)}`]);
    original.apply(this, values);
  };
}

var probe = {
  /** @param {string} selector @returns {any} */
  one: selector => document.querySelector(selector),

  /** @param {string} selector */
  text: selector => probe.one(selector).textContent.replaceAll('\u00a0', ' '),

  /** @param {string} section @param {string} title */
  heading: (section, title) => /** @type {HTMLTableCellElement} */ (
    [...document.querySelectorAll(`#${section} th`)].find(each => each.textContent === title)),

  /** @param {string} section @param {string} title */
  column: (section, title) => [...probe.one(`#${section} tbody`).rows]
    .map(row => row.cells[probe.heading(section, title).cellIndex].textContent.replaceAll('\u00a0', ' '))
    .join('|'),

  /** @param {string} section @param {string} title */
  sort: (section, title) => probe.heading(section, title).querySelector('button')?.click(),

  /** @param {string} section @param {string} text */
  search: (section, text) =>
    Object.assign(probe.one(`#${section} input`), {value: text}).dispatchEvent(new Event('input')),

  /** @param {string} section @param {string} option */
  choose: (section, option) => {
    const options = /** @type {HTMLOptionElement[]} */ ([...document.querySelectorAll(`#${section} option`)]);
    const found = /** @type {HTMLOptionElement} */ (options.find(each => each.text === option));
    found.selected = true;
    return found.parentElement?.dispatchEvent(new Event('change'));
  },

  frames: async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  },

  /** The start of each element that overflows sideways, or that has too little room for a name. */
  cramped: async () => {
    await probe.frames();
    return [...document.querySelectorAll('html, .scroller, .card, th, td')]
      .filter(each => each.scrollWidth > each.clientWidth + 1 || each.matches('td.free') && each.clientWidth < 150)
      .map(each => `${innerWidth} ${each.tagName} ${each.textContent?.slice(0, 20)}`).join('|');
  },

  /** Brings the canvas on screen, and waits until it has been drawn. */
  settle: async () => {
    probe.one('canvas').scrollIntoView({block: 'center'});
    await new Promise(seen => new IntersectionObserver(seen).observe(probe.one('canvas')));
    await probe.frames();
  },

  /** What each different frame since the last call drew. */
  takeDraws: async () => {
    await probe.settle();
    const frames = new Map();
    for (const [time, call] of probeDraws.splice(0)) frames.set(time, [...frames.get(time) ?? [], call]);
    return [...new Set([...frames.values()].map(String))].join('|');
  },

  /**
   * The rectangle in the window around the pixels that are nearly a colour of the style sheet, as
   * [middle x, middle y, width, height]; empty if there are none.
   * @param {string} tone
   */
  find: async tone => {
    const canvas = probe.one('canvas');
    await probe.settle();
    const copy = Object.assign(document.createElement('canvas'), {width: canvas.width, height: canvas.height});
    const pen = /** @type {CanvasRenderingContext2D} */ (copy.getContext('2d', {willReadFrequently: true}));
    pen.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${tone}`);
    pen.fillRect(0, 0, 1, 1);
    const wanted = pen.getImageData(0, 0, 1, 1).data;
    pen.drawImage(canvas, 0, 0);
    const pixels = pen.getImageData(0, 0, copy.width, copy.height).data;

    let [left, top, right, bottom] = [Infinity, Infinity, -1, -1];
    for (let at = 0; at < pixels.length; at += 4) {
      // Smoothing blends a line with the background, so only the direction from that is compared.
      const seen = [0, 1, 2].map(i => pixels[at + i] - pixels[i]);
      const length = Math.hypot(...seen);
      if (length < 40) continue;
      const aim = [0, 1, 2].map(i => wanted[i] - pixels[i]);
      if (seen.reduce((dot, value, i) => dot + value * aim[i], 0) < 0.998 * length * Math.hypot(...aim)) continue;
      const [x, y] = [at / 4 % copy.width, Math.floor(at / 4 / copy.width)];
      [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
    }
    const place = canvas.getBoundingClientRect();
    return right < 0 ? [] : [place.x + (left + right) / 2, place.y + (top + bottom) / 2, right - left, bottom - top];
  },
};
