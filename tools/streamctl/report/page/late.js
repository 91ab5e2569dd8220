// The lead section: what was late, why, and what to change.

const TREND_RUNS = 8;

/** @typedef {{name: string, where: string, uses: number, rows: Late[]}} Scope */

/** @param {Report} report @returns {Scope[]} */
function lateScopes(report) {
  const latest = report.runs.find(run => run.latest);
  const uses = sum(report.used, asset => asset.total.uses);
  const all = {name: 'All runs', where: 'over all runs', uses, rows: report.lateInAll};
  if (!latest) return [all];
  const name = `Latest run, ${dateText(latest.startedMs)}`;
  return [{name, where: 'in the latest run', uses: latest.uses, rows: report.lateInLatest}, all];
}

/** @param {Scope} scope */
function summaryLine(scope) {
  const late = sum(scope.rows, row => row.late);
  const uses = counted(scope.uses, 'use');
  if (!late) return element('p', 'summary-line', element('span', 'good', 'Nothing was late'), ` ${scope.where}, of ${uses}`);
  return element('p', 'summary-line', element('span', 'bad', countText(late)),
    ` of ${uses} ${late === 1 ? 'was' : 'were'} late ${scope.where} `,
    element('span', 'quiet', `(${percentText(late, scope.uses)})`));
}

/** @param {Step} step */
function stepItem(step) {
  const effect = `From ${countText(step.late_before)} late to ${countText(step.late_after)}`;
  const check = step.checked_late_before === null || step.checked_late_after === null ? 'Not checked on another run.'
    : `In the check, from ${countText(step.checked_late_before)} to ${countText(step.checked_late_after)}.`;
  return element('li', '', element('p', '', element('b', '', `${effect}. `), element('span', 'quiet', check)),
    step.command ? commandLine(step.command) : element('div', 'fix', `Start streamd with ${step.change}.`));
}

/** @param {Report} report @param {Late} worst */
function fixesCard({about, advice}, worst) {
  const cause = about.causes[worst.causes[0].cause];
  const steps = advice.steps ?? [];
  const outcome = steps.length ? 'Each fix was simulated on top of those above it, so make them in order.'
    : advice.late ? 'No change that was tried helps.' : 'No rule or budget needs to change.';
  const simulated = `In a simulation of the recordings, ${countText(advice.late)} of ${counted(advice.uses, 'use')} ` +
    `${advice.late === 1 ? 'is' : 'are'} late. ${outcome}`;
  const share = worst.uses === 1 ? 'its only use' : `${countText(worst.late)} of its ${counted(worst.uses, 'use')}`;
  const node = card(steps.length ? 'Fix this first' : 'Most often late',
    steps.length > 0 && element('p', '', simulated),
    steps.length > 0 && element('ol', 'steps', ...steps.map(stepItem)),
    steps.length > 0 && element('h3', '', 'Most often late'),
    element('p', '', assetButton(worst.asset)),
    element('p', '',
      `Late in ${share}, at ${CLASSES[worst.latency]} latency. `,
      element('b', '', `${capitalised(cause.name)}: `), cause.explanation),
    element('p', 'quiet small method', advice.steps?.length === 0 && `${simulated} `, ...withWholeFlags(advice.method)));
  node.classList.add('first');
  return node;
}

/** @param {Report} report @param {Late[]} rows */
function causesCard(report, rows) {
  const total = sum(rows, row => row.late);
  const parts = rows.flatMap(row => row.causes);
  const causes = report.about.causes
    .map((cause, index) => ({...cause, late: sum(parts, part => part.cause === index ? part.late : 0)}))
    .filter(cause => cause.late)
    .sort((a, b) => b.late - a.late);
  return card('Why', ...causes.map(cause => element('div', 'cause',
    element('b', '', capitalised(cause.name)),
    bar([cause.late], total, ['late']),
    element('span', 'number', countText(cause.late)),
    element('p', 'quiet small', capitalised(cause.explanation)))));
}

/**
 * Shows whether a change helped.
 * @param {Run[]} runs
 */
function trend(runs) {
  const shown = runs.filter(run => run.live && run.uses).slice(-TREND_RUNS);
  if (shown.length < 2) return false;
  const worst = Math.max(...shown.map(run => run.late / run.uses));
  const columns = shown.map(run => {
    const column = element('span');
    column.style.height = `${worst && 2.75 * run.late / run.uses / worst}rem`;
    const item = element('li', '', percentText(run.late, run.uses), column);
    item.title = `${dateText(run.startedMs)}, run ${run.label}: ${countText(run.late)} of ${countText(run.uses)}`;
    return item;
  });
  return element('div', 'stack',
    element('h3', '', `Late in the last ${shown.length} runs, oldest first`), element('ol', 'trend', ...columns));
}

/** @param {Report} report @param {Late} row */
function causesText(report, row) {
  return row.causes.map(({cause, late}) =>
    report.about.causes[cause].name + (row.causes.length > 1 ? ` (${countText(late)})` : '')).join(', ');
}

/** @param {Report} report @param {Late[]} rows */
function lateTable(report, rows) {
  /** @type {Column<Late>[]} */
  const columns = [
    COLUMNS.asset,
    {...COLUMNS.late, width: 4.75},
    {...COLUMNS.uses, width: 5.5},
    COLUMNS.latency,
    {title: 'Cause', width: 12, value: row => causesText(report, row)},
    {title: 'What to change', value: fixText},
  ];
  return new Table('late uses', columns, 'Late').setRows(rows).element;
}

/** @param {Report} report @param {Scope} scope @param {boolean} hasImports */
function lateBody(report, scope, hasImports) {
  const anyLate = scope.rows.length > 0;
  const history = trend(report.runs);
  return element('div', 'stack',
    element('p', 'quiet', 'A use is late if its first bytes were not there within its latency, ' +
      'if it found no room, or if it ran dry while playing.',
      hasImports && ' The total includes the uses of imported traces, which are never late.'),
    anyLate && element('div', 'cards wide',
      fixesCard(report, scope.rows[0]), add(causesCard(report, scope.rows), history)),
    anyLate ? lateTable(report, scope.rows) : history && element('div', 'card', history));
}

/** @param {Report} report */
function showLate(report) {
  if (!report.runs.some(run => run.live) && !report.lateInAll.length) {
    add(byId('late'),
      element('p', 'summary-line', report.used.length ? 'Lateness has not been measured yet' : 'Nothing has been recorded yet'),
      notice(report.used.length > 0 && 'Imported traces say what was used, but not what was late. ',
        'Play the game with the daemon running, or use ', code('streamctl replay TRACE'),
        ', and make the report again.'));
    return;
  }
  const scopes = lateScopes(report);
  const content = element('div');
  const headline = element('div');
  const choice = new Choice('Show', scopes, scope => scope.name, () => {
    const isAll = choice.value === scopes.at(-1);
    headline.replaceChildren(summaryLine(choice.value));
    content.replaceChildren(lateBody(report, choice.value, isAll && report.runs.some(run => !run.live)));
  });
  choice.element.className = 'push';
  add(byId('late'), element('div', 'tools', headline, scopes.length > 1 && choice.element), content);
  choice.choose(scopes[0]);
}
