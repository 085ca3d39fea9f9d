// The page's sections, each drawn from the data and from the choices in the address.
"use strict";

function showRsm({ rsm, colors }) {
  const { layers } = rsm;
  const values = unpack(rsm.values);
  const valueOf = ({ x, y }) => values[y * layers.length + x];
  gridChart(byId("rsm-chart"), {
    layers,
    colors,
    cells: range(layers.length).flatMap((x) => range(layers.length).map((y) => ({ x, y }))),
    describe: (cell) =>
      `${layers[cell.x]} and ${layers[cell.y]}: ${rsm.measure} = ${signed(valueOf(cell))}`,
  }).paint(valueOf, 1);
  const ends = ["opposite geometry", "similar geometry"];
  showColorBar(byId("rsm-bar"), colors.diverging, [...aroundZero(1), ...ends]);
}

function showGroups({ targets, colors }) {
  const draw = groupsChart(byId("groups-chart"), colors);
  const choice = byId("groups-target");
  const names = targets.map(({ name, groups }) => (groups.length ? name : undefined));
  names.forEach((name, index) => (choice.options[index].disabled = name === undefined));
  const first = Math.max(0, names.findIndex(Boolean));
  let shown = null;
  function show(index) {
    choice.selectedIndex = index;
    if (index === shown) return;
    shown = index;
    draw(targets[index].groups);
    byId("groups-title").textContent = `Layer groups and ${targets[index].axis}`;
    byId("groups-caption").textContent = `Negative: ${targets[index].sign}.`;
  }
  choice.onchange = () => {
    show(choice.selectedIndex);
    address.remember({ at: "groups", groups: names[shown] });
  };
  address.watch((choices) => show(placeOf(choices.get("groups"), names, first)));
}

function showChecks({ checks, colors }) {
  const choice = byId("checks-target");
  const names = checks.map(({ name }) => name);
  const first = placeOf(choice.dataset.first, names, 0);
  let [shown, charts] = [null, []];
  function show(index) {
    choice.selectedIndex = index;
    if (index === shown) return;
    shown = index;
    const { label, charts: specs } = checks[index];
    for (const chart of charts) chart.destroy();
    const figures = specs.map(() => byId("check").content.firstElementChild.cloneNode(true));
    refill(byId("check-charts"), figures);
    charts = specs.map((spec, at) => {
      Object.assign(figures[at].dataset, { about: label, key: byId("checks-key").textContent });
      return estimatesChart(figures[at], spec, colors);
    });
  }
  choice.onchange = () => {
    show(choice.selectedIndex);
    address.remember({ at: "checks", checks: names[shown] });
  };
  address.watch((choices) => show(placeOf(choices.get("checks"), names, first)));
}

{
  const data = JSON.parse(byId("data").textContent);
  if (data.effect) estimatesChart(byId("effect"), data.effect, data.colors);
  if (byId("explorer")) showExplorer(data);
  if (byId("rsm")) showRsm(data);
  if (byId("groups")) showGroups(data);
  if (byId("checks")) showChecks(data);
  address.start();
  addEventListener("click", ({ target }) => {
    const figure = target.closest(".save")?.closest("figure");
    if (figure) saveFigure(figure, [data.corpus, figure.dataset.about].filter(Boolean).join(": "));
  });
}
