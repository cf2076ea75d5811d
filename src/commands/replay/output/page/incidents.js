// Known incidents, and whether the alerts caught them.

const incidentsInView = (filter, rows) => (data.score?.incidents ?? [])
  .map((incident, id) => ({ ...incident, id }))
  .filter(incident => touchesView(incident) && allows(filter, incident.labels, rows))
  .sort((a, b) => a.from - b.from);

function incidentLanes(incidents) {
  const describe = ({ cells, outcome }) => `${cells[0]}: ${outcome}`;
  const notCaught = incidents.filter(incident => incident.outcome != "caught");
  if (!data.score) return [];
  return [lane("Incidents", "incident", incidents, describe), ...notCaught.length > 0 ? [lane("Not caught", "missed", notCaught, describe)] : []];
}

function showScore(incidents) {
  if (!data.score) return;
  const { shown, more } = firstFew("incident", incidents, FEW_ITEMS, "incident");
  const [name, , ...others] = data.score.header;
  const cells = it => [
    action(`incident-${it.id}`, () => zoomAround(it), showTime(it.from), { className: "link", title: "Zoom to it", leadsTo: "overview" }),
    ...it.cells.slice(2),
    it.cells[0],
  ];
  const list = shown.length > 0 && element("div", { className: "wide" }, table([["start", ...others, name], ...shown.map(cells)]));
  const totals = element("p", { className: "soft" }, `In the whole replay, ${data.score.totals.join("; ")}.`);
  showSection("score", data.score.headline, totals, list, more);
}
