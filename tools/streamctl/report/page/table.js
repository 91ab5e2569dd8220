// A sortable, searchable table. Only one page of its rows is ever in the document.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number} value what it sorts by; strings are also searched
 * @property {(row: Row) => Child} [cell] if it shows something other than the value
 * @property {(row: Row) => string} [words] what is searched, if not the value
 * @property {boolean} [number] aligns right, and sorts the greatest first
 * @property {boolean} [ascending] sorts a number the least first instead
 * @property {number} [width] in rem; columns without one share the rest
 */

const PAGE_ROWS = 12;

/** The least room for a column without a width, in rem. With less, each row becomes a card. */
const FREE_COLUMN_REM = 11;

/**
 * Sorts names without regard to case, and 9 before 10. Intl.Collator is too slow for a large game.
 * @param {string | number} value
 */
function sortKey(value) {
  return typeof value === 'number' ? value : value.toLowerCase().replace(/\d+/g, digits => digits.padStart(12, '0'));
}

/**
 * Whether a glob matches a whole name, as a rule's does. Both are folded.
 * @param {string} glob
 * @returns {(name: string) => boolean}
 */
function globTest(glob) {
  /** @type {(RegExp | null)[]} one for each character, and null for a star */
  const parts = (glob.match(/\[[!^]?.[^\]]*\]|./gsu) ?? []).map(part => {
    if (part === '*') return null;
    const set = part.length > 2 && part.replace(/^\[!/, '[^').replace(/^(\[\^?)\]/, '$1\\]');
    try {
      return new RegExp(part === '?' ? '.' : set || part.replace(/[$^+.()[\]{}|]/, '\\$&'), 's');
    } catch {
      return /(?!)/; // a range that runs backwards
    }
  });
  // One regular expression could take exponential time. Only the last star need be tried again.
  return name => {
    const letters = [...name];
    let [part, at, star, starAt] = [0, 0, -1, 0];
    while (at < letters.length) {
      if (parts[part] === null) [star, starAt] = [part++, at];
      else if (parts[part]?.test(letters[at])) part++, at++;
      else if (star < 0) return false;
      else [part, at] = [star + 1, ++starAt];
    }
    return parts.slice(part).every(rest => rest === null);
  };
}

/** @template Row */
class Table {
  /** @type {Row[]} */ rows = [];
  /** @type {Row[]} */ sorted = [];
  /** @type {Row[]} */ found = [];
  /** @type {Row | undefined} */ current;
  page = 0;
  emptyText = 'There is nothing to show.';
  /** Called when the rows or the search have changed. */
  onFound = () => {};

  /**
   * @param {string} label what the rows are, in the plural
   * @param {Column<Row>[]} columns
   * @param {string} sortTitle the column that it starts sorted by
   * @param {Child[]} tools shown beside the search
   */
  constructor(label, columns, sortTitle, ...tools) {
    this.columns = columns;
    this.sortIndex = columns.findIndex(column => column.title === sortTitle);
    this.reversed = false;

    this.search = Object.assign(element('input'), {type: 'search', placeholder: `Search ${label}`});
    this.search.setAttribute('aria-label', this.search.placeholder);
    this.search.addEventListener('input', () => this.find());
    this.headings = columns.map((column, index) => this.makeHeading(column, index));
    this.body = element('tbody');
    const table = element('table', '', element('thead', '', element('tr', '', ...this.headings)), this.body);
    table.setAttribute('aria-label', label);

    this.status = element('span', 'quiet small');
    this.status.setAttribute('role', 'status');
    this.previous = button('button push', () => this.turn(-1), 'Previous');
    this.next = button('button', () => this.turn(1), 'Next');
    this.element = element('div', 'card table',
      element('div', 'tools', this.search, ...tools),
      element('div', 'scroller', table),
      element('div', 'tools', this.status, this.previous, this.next));

    const least = sum(columns, column => column.width ?? FREE_COLUMN_REM);
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    // Changing the height within the observer's own turn would be reported as a loop.
    new ResizeObserver(() => requestAnimationFrame(
      () => this.element.classList.toggle('stacked', this.element.clientWidth < least * rem))).observe(this.element);
  }

  /** @param {Column<Row>} column @param {number} index */
  makeHeading(column, index) {
    const sortByThis = () => {
      this.reversed = this.sortIndex === index && !this.reversed;
      this.sortIndex = index;
      this.setRows(this.rows);
    };
    const heading = element('th', column.number ? 'number' : '', button('plain', sortByThis, column.title));
    heading.scope = 'col';
    if (column.width) heading.style.width = `${column.width}rem`;
    return heading;
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    const column = this.columns[this.sortIndex];
    const sign = Boolean(column.number && !column.ascending) === this.reversed ? 1 : -1;
    const keyed = rows.map(row => ({row, key: sortKey(column.value(row))}));
    keyed.sort((a, b) => a.key < b.key ? -sign : a.key > b.key ? sign : 0);
    this.rows = rows;
    this.sorted = keyed.map(each => each.row);
    for (const heading of this.headings) heading.removeAttribute('aria-sort');
    this.headings[this.sortIndex].setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    this.find();
    return this;
  }

  /** Keeps the rows that have every word of the search, folded as names are. A word may be a glob. */
  find() {
    const fold = (/** @type {string} */ text) => text.toLowerCase().replaceAll('\\', '/');
    const words = fold(this.search.value).split(/\s+/).filter(Boolean);
    const globOf = (/** @type {string} */ text) => /[*?[]/.test(text) ? globTest(text.replace(/^['"]|['"]$/g, '')) : null;
    const globs = words.map(globOf);
    const spacedGlob = words.length > 1 ? globOf(words.join(' ')) : null;
    this.found = !words.length ? this.sorted : this.sorted.filter(row => {
      const values = this.columns.map(column => (column.words ?? column.value)(row));
      const texts = values.flatMap(value => typeof value === 'string' ? [fold(value)] : []);
      return words.every((word, i) => texts.some(text => text.includes(word) || globs[i]?.(text))) ||
        texts.some(text => spacedGlob?.(text));
    });
    this.show(0);
    this.onFound();
  }

  /**
   * Marks the first row that passes the test, and turns to it.
   * @param {(row: Row) => boolean} test
   */
  reveal(test) {
    const index = this.found.findIndex(test);
    this.current = this.found[index];
    const page = index < 0 ? this.page : Math.floor(index / PAGE_ROWS);
    if (page === this.page) this.markCurrent();
    else this.show(page);
  }

  /** Leaves the rows in place, since one of them may have the keyboard's focus. */
  markCurrent() {
    [...this.body.rows].forEach((line, i) => line.setAttribute('aria-current',
      String(this.current !== undefined && this.found[this.page * PAGE_ROWS + i] === this.current)));
  }

  /** @param {number} pages */
  turn(pages) {
    this.show(this.page + pages);
    // A button that has just been disabled would drop the keyboard's focus.
    if (this.next.disabled) this.previous.focus();
    if (this.previous.disabled) this.next.focus();
  }

  /** @param {number} page */
  show(page) {
    this.page = page;
    const first = page * PAGE_ROWS;
    const rows = this.found.slice(first, first + PAGE_ROWS);
    this.body.replaceChildren(...rows.length ? rows.map(row => this.makeLine(row)) : [this.makeEmptyLine()]);
    this.markCurrent();

    const range = rows.length ? `${countText(first + 1)}–${countText(first + rows.length)} of ` : '';
    const searched = this.found === this.sorted ? '' : ` found among ${countText(this.rows.length)}`;
    this.status.textContent = this.rows.length ? range + countText(this.found.length) + searched : '';
    this.previous.disabled = page === 0;
    this.next.disabled = first + PAGE_ROWS >= this.found.length;
    this.previous.hidden = this.next.hidden = this.found.length <= PAGE_ROWS;
  }

  /** @param {Row} row */
  makeLine(row) {
    return element('tr', '', ...this.columns.map(column => {
      const value = column.value(row);
      const content = column.cell?.(row) ?? (typeof value === 'string' ? value : countText(value));
      const cell = element('td', column.number ? 'number' : '', content);
      cell.dataset.title = column.title;
      cell.classList.toggle('free', !column.width);
      return cell;
    }));
  }

  makeEmptyLine() {
    const cell = element('td', 'empty', this.rows.length ? 'Nothing matches the search.' : this.emptyText);
    cell.colSpan = this.columns.length;
    return element('tr', '', cell);
  }
}
