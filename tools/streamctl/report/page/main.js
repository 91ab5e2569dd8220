// Fills the page.

/** @param {Report} report */
function showAbout({about, runs, contexts, used}) {
  if (about.title) document.title = byId('title').textContent = `${about.title}: streaming report`;
  const imported = runs.filter(run => !run.live).length;
  byId('about').textContent = [
    counted(runs.length, 'run') + (imported ? ` (${countText(imported)} imported)` : ''),
    `${durationText(about.playedS)} of play`,
    counted(contexts.length, 'context'),
    `${counted(used.length, 'asset')} used`,
    `made ${dateText(about.madeMs)}`,
  ].join(' · ');
  byId('footer').textContent =
    `Made by streamctl ${about.version}. This file is complete in itself, and makes no network requests.`;
}

/** Keeps the link of the section that is being read marked. */
function followScrolling() {
  const anchors = [...document.querySelectorAll('nav a')];
  const sections = [...document.querySelectorAll('section')];
  const mark = () => {
    const passed = sections.filter(section => section.getBoundingClientRect().top < 120).length;
    anchors.forEach((anchor, i) => anchor.setAttribute('aria-current', String(i === Math.max(passed - 1, 0))));
  };
  addEventListener('scroll', mark, {passive: true});
  mark();
}

function main() {
  const report = readReport();
  for (const show of [showAbout, setUpAssetDialog, showLate, showMemory, showLatency, showLists, showAssets,
    showUnused, showLosses, showTransitions, showSpace])
    show(report);
  followScrolling();
}

main();
