// Reads what data.c and lists.c wrote into the page, and links its rows to each other.
// A latency is an index into CLASSES, and a box is the least x, y and z and then the greatest.

/**
 * @typedef {object} About
 * @property {string} title
 * @property {string} version
 * @property {number} madeMs
 * @property {number} budget
 * @property {boolean} assumesBudget nobody gave one, so it is the default
 * @property {string} device
 * @property {number[]} classMs
 * @property {{name: string, explanation: string}[]} causes
 * @property {number} playedS
 * @property {boolean} hasFiles
 * @property {number} otherFiles of types that the game does not stream
 * @property {number} guessedBytes
 */

/**
 * The uses of an asset: in one context, or in all of them.
 * @typedef {object} Usage
 * @property {Asset} asset
 * @property {Context | null} context
 * @property {number} latency
 * @property {number} uses
 * @property {number} late
 * @property {number[] | null} box
 */

/**
 * @typedef {object} Asset
 * @property {string} name
 * @property {number} bytes
 * @property {'' | 'guessed' | 'missing'} doubt about its size
 * @property {Usage} total
 * @property {Usage[]} usages
 */

/**
 * @typedef {object} Context
 * @property {string} name
 * @property {number} visits
 * @property {number} playedS
 * @property {number} assetCount which may be more than the page has usages for
 * @property {number} late
 * @property {number[]} classBytes
 * @property {number} bytes
 * @property {boolean} guessed
 * @property {[string, number][]} next the contexts that followed, and how often
 * @property {Usage[]} usages
 * @property {Entry[] | null} list null if it was not planned
 */

/**
 * A line of a pre-cache list.
 * @typedef {object} Entry
 * @property {number} order
 * @property {Asset | undefined} asset undefined if only a shipped profile knows it
 * @property {string} name
 * @property {number} latency
 * @property {string} form
 * @property {number} bytes
 * @property {boolean} guessed
 * @property {string} reason
 */

/**
 * The late uses of one asset.
 * @typedef {object} Late
 * @property {Asset} asset
 * @property {number} late
 * @property {number} uses
 * @property {number} latency
 * @property {{cause: number, late: number}[]} causes the most frequent first
 * @property {string} fix
 * @property {number} steps how many of the advice's steps the fix takes; zero if it is only words
 * @property {number} lateBefore the asset's late uses in simulation, without the fix and with it
 * @property {number} lateAfter
 */

/**
 * A change, with the late uses that were simulated before and after it.
 * @typedef {object} Step
 * @property {string} change
 * @property {string | null} command null for a budget
 * @property {number} late_before
 * @property {number} late_after
 * @property {number | null} checked_late_before null if there was no other trace to check on
 * @property {number | null} checked_late_after
 */

/**
 * @typedef {object} Advice
 * @property {Step[] | null} steps null if nothing was simulated
 * @property {string} method
 * @property {number} late
 * @property {number} uses
 */

/**
 * @typedef {object} Run
 * @property {string} label
 * @property {number} startedMs
 * @property {boolean} live recorded by a daemon, and not imported
 * @property {boolean} latest
 * @property {number} uses zero once it is rolled up
 * @property {number} late
 */

/** @typedef {{asset: Asset, snrDb: number}} Loss */

/** @typedef {{from: Context, to: Context, visits: number}} Transition */

/**
 * @typedef {object} Report
 * @property {About} about
 * @property {Asset[]} used
 * @property {Asset[]} unused
 * @property {Context[]} contexts
 * @property {number} usagesEach the most that the page has for a context, besides late ones
 * @property {Transition[]} transitions
 * @property {Run[]} runs oldest first
 * @property {Loss[]} losses of the sounds that are compact in the cache
 * @property {boolean} asksForCompact
 * @property {Late[]} lateInLatest
 * @property {Late[]} lateInAll
 * @property {Advice} advice
 * @property {{kind: string, gameBytes: number, gpuBytes: number}[]} outside the heap, at its peak
 */

/** @param {{columns: string, rows: unknown[][]}} [table] @returns {any[]} */
function rowsOf(table = {columns: '', rows: []}) {
  const columns = table.columns.split(' ');
  return table.rows.map(values => {
    /** @type {Record<string, unknown>} */
    const row = {};
    columns.forEach((column, i) => row[column] = values[i]);
    return row;
  });
}

/** @param {any} row @returns {Asset} */
function assetOf({name, bytes, doubt, latency, uses, late, box}) {
  /** @type {any} */
  const asset = {name, bytes, doubt, usages: []};
  asset.total = {asset, context: null, latency, uses, late, box};
  return asset;
}

/** @param {Context[]} contexts @returns {Transition[]} */
function transitionsOf(contexts) {
  const byName = new Map(contexts.map(context => [context.name, context]));
  return contexts.flatMap(from => from.next.flatMap(([name, visits]) => {
    const to = byName.get(name);
    return to ? [{from, to, visits}] : [];
  }));
}

/** @param {any[]} rows one for each cause, with an asset's together @returns {Late[]} */
function lateByAsset(rows) {
  /** @type {Late[]} */
  const lates = [];
  for (const row of rows) {
    if (lates.at(-1)?.asset !== row.asset) lates.push({...row, late: 0, causes: []});
    const late = lates[lates.length - 1];
    late.late += row.late;
    late.causes.push({cause: row.cause, late: row.late});
  }
  return lates;
}

/** @returns {Report} */
function readReport() {
  const data = JSON.parse(byId('data').textContent ?? '');
  const assets = rowsOf(data.assets).map(assetOf);
  const contexts = rowsOf(data.contexts).map(
    row => ({...row, bytes: sum(row.classBytes, Number), usages: [], list: null}));

  /** @param {any} table */
  const linkedRows = table => rowsOf(table).map(
    row => Object.assign(row, {asset: assets[row.asset], context: contexts[row.context]}));
  for (const usage of linkedRows(data.usages)) {
    usage.asset.usages.push(usage);
    usage.context.usages.push(usage);
  }
  for (const index of data.planned) contexts[index].list = [];
  for (const entry of linkedRows(data.entries)) entry.context.list.push(entry);

  return {
    about: data.about,
    used: assets.slice(0, data.usedCount),
    unused: assets.slice(data.usedCount),
    contexts,
    usagesEach: data.usagesEach,
    transitions: transitionsOf(contexts),
    runs: rowsOf(data.runs),
    losses: linkedRows(data.losses),
    asksForCompact: data.asksForCompact,
    lateInLatest: lateByAsset(linkedRows(data.lateInLatest)),
    lateInAll: lateByAsset(linkedRows(data.lateInAll)),
    advice: data.advice,
    outside: rowsOf(data.outside),
  };
}
