// One asset, as every section shows it: its columns in a table, and its details.

const DETAIL_CONTEXTS = 8;

/** How a section leads to another. Each fills in its own. */
const links = {
  /** @type {(asset: Asset) => void} */ openAsset: () => {},
  /** @type {(asset: Asset | null) => void} */ markInAssets: () => {},
  /** @type {(asset: Asset) => void} */ showInSpace: () => {},
  /** @type {(context: Context) => void} */ showContextAssets: () => {},
};

/**
 * A path with its folders dimmed.
 * @param {string} name
 */
function pathParts(name) {
  const cut = name.lastIndexOf('/') + 1;
  const folders = name.slice(0, cut).split(/(?<=\/)/).flatMap(folder => [folder, element('wbr')]);
  return [element('span', 'quiet', ...folders), name.slice(cut)];
}

/** @param {Asset} asset @param {(asset: Asset) => void} [action] */
function assetButton(asset, action) {
  return button('name', () => (action ?? links.openAsset)(asset), ...pathParts(asset.name));
}

/** @param {Asset} asset */
function assetSizeText(asset) {
  return asset.doubt === 'missing' ? 'no file' : sizeText(asset.bytes, asset.doubt === 'guessed');
}

/** @param {number} late */
function lateCount(late) {
  return element('span', late ? 'bad' : 'quiet', countText(late));
}

/** Columns that fit any row that has their field. */
const COLUMNS = {
  /** @type {Column<{asset: Asset}>} */
  asset: {title: 'Asset', value: row => row.asset.name, cell: row => assetButton(row.asset)},
  /** @type {Column<{asset: Asset}>} */
  size: {title: 'Size', number: true, width: 7, value: row => row.asset.bytes, cell: row => assetSizeText(row.asset)},
  /** @type {Column<{latency: number}>} */
  latency: {title: 'Latency', width: 6, value: row => row.latency, words: row => CLASSES[row.latency],
    cell: row => colourKey(CLASSES[row.latency])},
  /** @type {Column<{uses: number}>} */
  uses: {title: 'Uses', number: true, width: 6.5, value: row => row.uses},
  /** @type {Column<{late: number}>} */
  late: {title: 'Late', number: true, width: 5.5, value: row => row.late, cell: row => lateCount(row.late)},
};

/**
 * Where the browser keeps the clipboard to itself, the text is left selected.
 * @param {HTMLElement} source
 */
function copyButton(source) {
  const node = button('button', async () => {
    getSelection()?.selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent ?? '');
      node.textContent = 'Copied';
    } catch {
      node.textContent = 'Selected';
    }
    setTimeout(() => node.textContent = 'Copy', 2000);
  }, 'Copy');
  return node;
}

/** @param {string} text */
function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

/** @param {string} text */
function commandLine(text) {
  const command = code(text);
  return element('div', 'fix', command, copyButton(command));
}

/**
 * What would fix an asset, and what that did for it in simulation.
 * @param {Late} late
 */
function fixText(late) {
  if (!late.steps) return capitalised(late.fix);
  const steps = late.steps > 1 ? `Fixes 1 to ${late.steps}` : 'Fix 1';
  return `${steps}: from ${countText(late.lateBefore)} late to ${countText(late.lateAfter)}`;
}

/** @param {Report} report @param {Asset} asset */
function lateDetails(report, asset) {
  const late = report.lateInAll.find(late => late.asset === asset);
  return !late ? [] : [
    element('h3', '', 'Late, over all runs and contexts'),
    element('div', '', ...late.causes.map(part => pair(
      element('span', '', capitalised(report.about.causes[part.cause].name)), lateCount(part.late)))),
    element('p', '', `${fixText(late)}${late.steps ? ', in simulation' : ''}.`),
    late.steps > 0 && (late.fix.startsWith('streamctl ') ? commandLine(late.fix) : element('p', '', `${capitalised(late.fix)}.`)),
  ];
}

/** @param {Report} report @param {Asset} asset */
function contextDetails(report, asset) {
  const usages = [...asset.usages].sort((a, b) => b.late - a.late || b.uses - a.uses);
  const lineOf = (/** @type {Usage} */ usage) => pair(
    element('span', 'name', usage.context?.name ?? ''),
    usage.late > 0 && element('span', 'bad', `${countText(usage.late)} late of `),
    counted(usage.uses, 'use'));
  const list = element('div', 'contexts', ...usages.slice(0, DETAIL_CONTEXTS).map(lineOf));
  const showAll = button('button', () => {
    list.replaceChildren(...usages.map(lineOf));
    list.tabIndex = -1;
    list.focus({preventScroll: true});
    showAll.remove();
  }, `Show all ${countText(usages.length)}`);
  return [
    element('h3', '', 'Used in'),
    list,
    usages.length > DETAIL_CONTEXTS && showAll,
    report.contexts.some(context => context.usages.length < context.assetCount) && element('p', 'quiet',
      `Contexts are left out where it is not among the ${countText(report.usagesEach)} most used.`),
  ];
}

/** @param {Report} report @param {Usage} usage in one context, or in all @param {Child[]} actions */
function assetDetails(report, {asset, context, latency, uses, late}, ...actions) {
  const wasUsed = uses > 0 || asset.usages.length > 0;
  return element('div', 'details stack',
    element('p', 'name', ...pathParts(asset.name)),
    element('p', 'tools', wasUsed && colourKey(CLASSES[latency], `${CLASSES[latency]} latency`),
      element('span', '', assetSizeText(asset)),
      element('span', '', wasUsed ? counted(uses, 'use') : 'never used',
        context !== null && ` in ${context.name}${late ? `, ${countText(late)} late` : ''}`)),
    ...lateDetails(report, asset),
    ...wasUsed ? contextDetails(report, asset) : [],
    element('div', 'tools', ...actions));
}

/** @param {Report} report */
function setUpAssetDialog(report) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'));
  links.openAsset = asset => {
    const show = () => {
      dialog.close();
      links.showInSpace(asset);
    };
    dialog.replaceChildren(assetDetails(report, asset.total,
      asset.total.box !== null && button('button', show, 'Show in 3D'),
      button('button push', () => dialog.close(), 'Close')));
    dialog.showModal();
  };
}

/**
 * Says so if the page lacks some of a context's assets.
 * @param {Report} report
 * @param {Context | null} context
 */
function cutNote(report, context) {
  return context && context.usages.length < context.assetCount
    ? `The page has the ${countText(report.usagesEach)} most used of this context's ` +
      `${countText(context.assetCount)} assets, and any that were late. 'streamctl stats' lists all.`
    : '';
}

/**
 * A choice of one context or all.
 * @param {Context[]} contexts
 * @param {() => void} changed
 */
function contextFilter(contexts, changed) {
  return new Choice('Context', [null, ...contexts], context => context?.name ?? 'All contexts', changed);
}
