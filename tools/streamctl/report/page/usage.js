// The sections on what players did: the assets that they used, and the way that they went.

const FLOW_CONTEXTS = 5;

/** @param {Report} report @param {Context | null} context */
function usagesIn(report, context) {
  return context ? context.usages : report.used.map(asset => asset.total);
}

/** @param {Report} report */
function showAssets(report) {
  if (!report.used.length) return void add(byId('assets'), notice(NO_USES));
  /** @type {Column<Usage>[]} */
  const columns = [COLUMNS.asset, COLUMNS.latency, COLUMNS.size, COLUMNS.uses, COLUMNS.late];
  const note = element('span', 'quiet small');
  const filter = contextFilter(report.contexts, () => {
    note.textContent = cutNote(report, filter.value);
    table.setRows(usagesIn(report, filter.value));
  });
  /** @type {Table<Usage>} */
  const table = new Table('assets', columns, 'Uses', filter.element, note);
  table.emptyText = 'Nothing was used in this context.';
  add(byId('assets'), table.element);
  filter.choose(null);

  links.markInAssets = asset => table.reveal(usage => usage.asset === asset);
  links.showContextAssets = context => {
    jumpTo('assets');
    table.search.value = '';
    filter.choose(context);
    filter.select.focus({preventScroll: true});
  };
}

/**
 * The contexts on one side of another, most frequent first.
 * @param {string} heading
 * @param {Transition[]} transitions
 * @param {'from' | 'to'} end
 * @param {(context: Context) => void} choose
 */
function flowSide(heading, transitions, end, choose) {
  const total = sum(transitions, each => each.visits);
  const shown = transitions.sort((a, b) => b.visits - a.visits).slice(0, FLOW_CONTEXTS);
  const more = transitions.length - shown.length;
  return element('div', 'stack', element('h3', '', heading),
    ...shown.map(each => element('div', '',
      pair(button('name', () => choose(each[end]), each[end].name), counted(each.visits, 'time')),
      bar([each.visits], total))),
    !shown.length && element('p', 'quiet', 'No context.'),
    more > 0 && element('p', 'quiet', `And ${countText(more)} more, in the table.`));
}

/** @param {Report} report */
function showTransitions({contexts, transitions}) {
  if (!transitions.length)
    return void add(byId('transitions'), notice('No context has followed another within a run.'));
  const ends = new Set(transitions.flatMap(each => [each.from, each.to]));
  const involved = contexts.filter(context => ends.has(context));
  const flow = element('div', 'flow');
  const choice = new Choice('Around', involved, each => each.name, () => {
    const context = choice.value;
    flow.replaceChildren(
      flowSide('Came from', transitions.filter(each => each.to === context), 'from', choose),
      element('div', 'middle', element('div', '', element('b', 'name', context.name),
        element('p', 'quiet', `${counted(context.visits, 'visit')}, ${durationText(context.playedS)}`))),
      flowSide('Went on to', transitions.filter(each => each.from === context), 'to', choose));
  });
  /** @param {Context} context */
  function choose(context) {
    choice.choose(context);
    choice.select.focus();
  }

  /** @param {string} title @param {'from' | 'to'} end @returns {Column<Transition>} */
  const endColumn = (title, end) =>
    ({title, value: row => row[end].name, cell: row => button('name', () => choose(row[end]), row[end].name)});
  /** @type {Column<Transition>[]} */
  const columns = [
    endColumn('From', 'from'),
    endColumn('To', 'to'),
    {title: 'Times', number: true, width: 7, value: row => row.visits},
    {title: 'Share of visits', number: true, width: 10, value: row => row.visits / Math.max(row.from.visits, 1),
      cell: row => percentText(row.visits, row.from.visits)},
  ];
  add(byId('transitions'),
    element('div', 'card stack', element('div', 'tools', choice.element), flow),
    new Table('transitions', columns, 'Times').setRows(transitions).element);
  choice.choose(greatest(involved, context => context.visits));
}
