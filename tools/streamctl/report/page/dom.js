// Elements and wording that every section uses. Text only ever becomes text nodes: the page's
// policy forbids making markup from strings.

/** @typedef {Node | string | false} Child False stands for nothing. */

/** The latency classes, strictest first. Each is also a colour in the style sheet. */
const CLASSES = ['low', 'med', 'high'];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className = '', ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  return add(node, ...children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
function add(parent, ...children) {
  for (const child of children) if (child !== false) parent.append(child);
  return parent;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} className @param {() => void} action @param {Child[]} children */
function button(className, action, ...children) {
  const node = element('button', className, ...children);
  node.addEventListener('click', action);
  return node;
}

/**
 * Goes to a section as its link would, so that the browser's Back returns.
 * @param {string} id
 */
function jumpTo(id) {
  history.pushState(null, '', `#${id}`);
  byId(id).scrollIntoView();
}

/** @param {Child[]} children */
function notice(...children) {
  return element('p', 'notice', ...children);
}

/**
 * A browser may break a line after any hyphen, which would split a --flag.
 * @param {string} text
 */
function withWholeFlags(text) {
  return text.split(/(?<=^| )(--?[a-z][a-z-]{0,30})/).map((part, i) => i % 2 ? element('span', 'flag', part) : part);
}

/** @param {string} text */
function code(text) {
  return element('code', '', ...withWholeFlags(text));
}

/** @param {string} heading @param {Child[]} children */
function card(heading, ...children) {
  return element('div', 'card stack', element('h3', '', heading), ...children);
}

/**
 * A line with something at each end.
 * @param {Child} left
 * @param {Child[]} right
 */
function pair(left, ...right) {
  return element('div', 'pair', left, element('span', 'quiet', ...right));
}

/**
 * A colour's swatch, with what it means.
 * @param {string} tone
 */
function colourKey(tone, text = tone) {
  return element('span', `key ${tone}`, text);
}

/** @param {number[]} values @param {number} whole @param {string[]} tones one for each value */
function bar(values, whole, tones = []) {
  const node = element('div', 'bar');
  values.forEach((value, i) => {
    if (value) node.appendChild(element('span', tones[i])).style.width = `${100 * value / whole}%`;
  });
  return node;
}

/**
 * A labelled choice among values, which starts at the first.
 * @template Value
 */
class Choice {
  /**
   * @param {string} label
   * @param {Value[]} values
   * @param {(value: Value) => string} nameOf
   * @param {() => void} changed
   */
  constructor(label, values, nameOf, changed) {
    this.values = values;
    this.changed = changed;
    const options = new DocumentFragment();
    for (const value of values) options.append(new Option(nameOf(value)));
    this.select = element('select', '', options);
    this.select.addEventListener('change', changed);
    this.element = element('label', '', label, this.select);
  }

  get value() {
    return this.values[this.select.selectedIndex];
  }

  /** @param {Value} value */
  choose(value) {
    this.select.selectedIndex = this.values.indexOf(value);
    this.changed();
  }
}

/** @template Row @param {Row[]} rows @param {(row: Row) => number} valueOf */
function sum(rows, valueOf) {
  return rows.reduce((total, row) => total + valueOf(row), 0);
}

/** @template Row @param {Row[]} rows at least one @param {(row: Row) => number} valueOf */
function greatest(rows, valueOf) {
  return rows.reduce((best, row) => valueOf(row) > valueOf(best) ? row : best);
}

const countText = new Intl.NumberFormat('en').format;

/**
 * Such as "1 run" or "1,200 runs".
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
function sizeText(bytes, guessed = false) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const number = (bytes / 1024 ** unit).toFixed(unit ? 1 : 0);
  return `${guessed ? '~' : ''}${number}\u00a0${['B', 'KiB', 'MiB', 'GiB', 'TiB'][unit]}`;
}

/**
 * Never rounds something down to nothing.
 * @param {number} part
 * @param {number} whole
 */
function percentText(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  if (percent > 0 && percent < 0.01) return '<0.01%';
  return `${percent >= 10 ? Math.round(percent) : Number(percent.toPrecision(2))}%`;
}

/** @param {number} seconds */
function durationText(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return minutes < 120 ? `${minutes} min` : `${countText(Math.round(minutes / 6) / 10)} h`;
}

/** @param {number} ms since 1970 */
function dateText(ms) {
  return new Date(ms).toLocaleString('en-GB', {dateStyle: 'medium', timeStyle: 'short'});
}
