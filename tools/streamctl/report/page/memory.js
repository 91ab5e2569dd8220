// The sections on memory: each context against everything, the latency classes, the pre-cache
// lists, and what was never used.

const NO_USES = 'No uses have been recorded.';

/** @param {string} purpose */
function filesHint(purpose) {
  return [`${purpose}, make the report with `, code('--assets ROOT'), ' or ', code('--catalog FILE'), '.'];
}

/** @param {Asset[]} assets */
function bytesOf(assets) {
  return sum(assets, asset => asset.bytes);
}

/** @param {string} heading @param {string} figure @param {string} caption */
function tile(heading, figure, caption) {
  return element('div', 'card', element('h3', '', heading), element('p', 'figure', figure),
    element('p', 'quiet small', caption));
}

/** @param {Report} report @param {number} everything */
function memoryTiles({about, used, unused, contexts}, everything) {
  const largest = greatest(contexts, context => context.bytes);
  const guessed = used.some(asset => asset.doubt === 'guessed');
  const share = (/** @type {number} */ bytes) =>
    `${guessed ? '~' : ''}${percentText(bytes, everything)} of ${about.hasFiles ? 'everything' : 'all that was used'}`;
  return element('div', 'cards',
    about.hasFiles
      ? tile('Loading everything', sizeText(everything), `${counted(used.length + unused.length, 'asset')}, decoded`)
      : tile('Loading everything', 'Unknown', "It needs the game's files"),
    tile('Ever used', sizeText(bytesOf(used), guessed),
      counted(used.length, 'asset') + (about.hasFiles ? `, ${share(bytesOf(used))}` : '')),
    tile('Largest context', sizeText(largest.bytes, largest.guessed), `${largest.name}, ${share(largest.bytes)}`),
    tile('Budget', sizeText(about.budget), about.assumesBudget ? 'The default: give yours with --budget' : share(about.budget)));
}

/** @param {Report} report */
function outsideTiles({about, outside}) {
  /** @param {string} heading @param {'gameBytes' | 'gpuBytes'} key */
  const part = (heading, key) => tile(heading, sizeText(sum(outside, row => row[key])),
    outside.filter(row => row[key]).map(row => `${row.kind} ${sizeText(row[key])}`).join(', '));
  return outside.length > 0 && element('div', 'cards outside',
    part('Outside the heap, in the game', 'gameBytes'), part('Outside the heap, on the GPU', 'gpuBytes'),
    tile('With the budget', sizeText(about.budget + sum(outside, row => row.gameBytes + row.gpuBytes)),
      'At the peak of the latest run that reported any'));
}

/** @param {Report} report */
function sizeNotes({about, used}) {
  const guesses = used.filter(asset => asset.doubt === 'guessed').length;
  const missing = used.filter(asset => asset.doubt === 'missing').length;
  return [
    !about.hasFiles && notice(
      guesses > 0 && `A size with ~ is a guess: ${sizeText(about.guessedBytes)} stands in for each of ` +
        `${counted(guesses, 'asset')} that the daemon never loaded. `,
      ...filesHint(`To compare with loading everything${guesses ? ', at real sizes' : ''}`)),
    missing > 0 && notice(`No readable file was found for ${counted(missing, 'used asset')}. ` +
      'Each counts at the size that it was last loaded at, if it ever was.'),
  ];
}

/** @param {Entry[]} list */
function listSizeText(list) {
  return sizeText(sum(list, entry => entry.bytes), list.some(entry => entry.guessed));
}

/** @param {Report} report @param {number} everything */
function contextTable({about, contexts}, everything) {
  const mark = contexts.some(context => context.guessed) ? '~' : '';
  const marksBudget = about.budget <= everything;
  /** @param {Context} context */
  const needBar = context => {
    const node = bar(context.classBytes, everything, CLASSES);
    node.title = CLASSES.map((name, i) => `${name} ${sizeText(context.classBytes[i], context.guessed)}`).join(', ');
    if (marksBudget) node.appendChild(element('i')).style.left = `${100 * about.budget / everything}%`;
    return node;
  };
  /** @type {Column<Context>[]} */
  const columns = [
    {title: 'Context', width: 13, value: row => row.name, cell: row => button('name', () => links.showContextAssets(row), row.name)},
    {title: 'Needs', number: true, width: 7, value: row => row.bytes, cell: row => sizeText(row.bytes, row.guessed)},
    {title: about.hasFiles ? 'Against everything' : 'Against all used', value: row => row.bytes, cell: needBar},
    {title: 'Share', number: true, width: 5.5, value: row => row.bytes, cell: row => mark + percentText(row.bytes, everything)},
    {title: 'Pre-cached', number: true, width: 7.5, value: row => row.list ? sum(row.list, entry => entry.bytes) : -1,
      cell: row => row.list ? listSizeText(row.list) : '–'},
    {title: 'Assets', number: true, width: 5.75, value: row => row.assetCount},
    {title: 'Played', number: true, width: 6, value: row => row.playedS, cell: row => durationText(row.playedS)},
    COLUMNS.late,
  ];
  const legend = element('div', 'tools small push', ...CLASSES.map(name => colourKey(name, `${name} latency`)),
    marksBudget && element('span', '', element('b', '', '| '), 'budget'));
  return new Table('contexts', columns, 'Needs', legend).setRows(contexts).element;
}

/** @param {Report} report */
function showMemory(report) {
  if (!report.contexts.length) return void add(byId('memory'), notice(NO_USES));
  const everything = bytesOf(report.used) + bytesOf(report.unused);
  add(byId('memory'), memoryTiles(report, everything), outsideTiles(report), ...sizeNotes(report),
    contextTable(report, everything));
}

/** @param {Report} report */
function showLatency({about, used}) {
  if (!used.length) return void add(byId('latency'), notice(NO_USES));
  const classes = CLASSES.map((_, latency) => used.filter(asset => asset.total.latency === latency));
  const guessed = used.some(asset => asset.doubt === 'guessed');
  /** @param {string} title @param {(asset: Asset) => number} valueOf @param {(value: number) => string} textOf */
  const line = (title, valueOf, textOf = countText) => {
    const values = classes.map(assets => sum(assets, valueOf));
    const whole = sum(values, Number);
    return [element('b', '', title), bar(values, whole, CLASSES), ...values.map(value => element('span', 'number',
      element('span', 'quiet', `${textOf(value)} · `), element('b', '', percentText(value, whole))))];
  };
  add(byId('latency'), element('div', 'card shares',
    element('span'), element('span'),
    ...CLASSES.map((name, i) => element('b', 'number', colourKey(name, `${name}, ${countText(about.classMs[i])} ms`))),
    ...line('Assets', () => 1),
    ...line('Memory', asset => asset.bytes, bytes => sizeText(bytes, guessed)),
    ...line('Uses', asset => asset.total.uses),
    ...line('Late uses', asset => asset.total.late)));
}

/** @param {Report} report */
function showLists({about, contexts}) {
  const planned = contexts.filter(context => context.list);
  if (!planned.length) return void add(byId('lists'), notice(contexts.length ? 'None was planned, because of --lists 0.' : NO_USES));
  /** @type {Column<Entry>[]} */
  const columns = [
    {title: 'Order', number: true, ascending: true, width: 5.5, value: row => row.order},
    {title: 'Asset', value: row => row.name, cell: row => row.asset ? assetButton(row.asset) : row.name},
    COLUMNS.latency,
    {title: 'Kept', width: 5.5, value: row => row.form},
    {title: 'Memory', number: true, width: 7, value: row => row.bytes,
      cell: row => row.bytes ? sizeText(row.bytes, row.guessed) : '–'},
    {title: 'Why', value: row => row.reason},
  ];
  const summary = element('span', 'quiet small push');
  const choice = new Choice('Context', planned, context => context.name, () => {
    const list = choice.value.list ?? [];
    const device = about.device === 'measured' ? 'the device as the daemon measured it' : `the ${about.device} device`;
    summary.textContent =
      `${counted(list.length, 'asset')}, taking ${listSizeText(list)} of ${sizeText(about.budget)} on ${device}`;
    table.setRows(list);
  });
  /** @type {Table<Entry>} */
  const table = new Table('this list', columns, 'Order', choice.element, summary);
  table.emptyText = 'Nothing is pre-cached here: all that it uses loads in time on demand.';
  add(byId('lists'),
    planned.length < contexts.length && notice(
      `The page has the lists of ${countText(planned.length)} of the ${counted(contexts.length, 'context')}, ` +
      'most played first. For another, make the report with ', code('--context NAME'), ', or use ',
      code('streamctl list NAME'), '.'),
    table.element);
  choice.choose(greatest(planned, context => context.playedS));
}

/** @param {Report} report */
function showUnused({about, used, unused}) {
  if (!used.length) return void add(byId('unused'), notice(NO_USES));
  if (!about.hasFiles)
    return void add(byId('unused'), notice('The statistics know only what was used. ',
      ...filesHint('To see what never was')));
  /** @type {Column<Usage>[]} */
  const columns = [COLUMNS.asset, COLUMNS.size];
  const bytes = bytesOf(unused);
  add(byId('unused'),
    element('p', 'quiet', unused.length
      ? `Unused in every recorded run: ${countText(unused.length)} of ${counted(unused.length + used.length, 'asset')}, with ` +
        `${sizeText(bytes)} or ${percentText(bytes, bytes + bytesOf(used))} of everything. Before cutting one, ` +
        'check that the runs reached the part of the game that would use it.'
      : 'Every asset was used.',
      about.otherFiles > 0 && ` Left out, here and from “everything”: ${counted(about.otherFiles, 'file')} ` +
        'of types that are not sounds and that the game never asked for.'),
    unused.length > 0 && new Table('unused assets', columns, 'Size').setRows(unused.map(asset => asset.total)).element);
}

/** @param {Report} report */
function showLosses({losses, asksForCompact}) {
  if (!losses.length && !asksForCompact)
    return document.querySelectorAll('#compact, nav a[href="#compact"]').forEach(node => node.remove());
  if (!losses.length)
    return void add(byId('compact'), notice('The cache has no compact sound yet. Run ',
      element('code', '', 'streamctl cache'), ', and make this report again.'));
  /** @type {Column<Loss>[]} */
  const columns = [
    COLUMNS.asset,
    {title: 'Signal to noise', number: true, ascending: true, width: 10, value: row => row.snrDb,
      cell: row => `${row.snrDb.toFixed(1)} dB`},
    {title: 'Uses', number: true, width: 6.5, value: row => row.asset.total.uses},
  ];
  add(byId('compact'), new Table('compact sounds', columns, 'Signal to noise').setRows(losses).element);
}
