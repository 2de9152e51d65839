// The overview of an evaluation. Each line of its report lists the conversations that it counts.

function lineName(line) {
  const { failures = [], failed_by: failedBy, apart, moves, needs } = outcome?.report ?? {};
  const kinds = { "": [failures], "failed by: ": failedBy, "not counted: ": apart, "failed, with the move: ": moves, "unmet: ": needs };
  const names = Object.entries(kinds).flatMap(([kind, bars = []]) => bars.filter(({ filter }) => filter?.line === line).map(({ label }) => kind + label));
  return cut(names[0] ?? "a line of the report", 80);
}

function passRateTile({ figures, failures }) {
  const [passK, share] = Object.entries(figures).find(([name]) => name.startsWith("pass^")) ?? [];
  const toFailures = failures.count > 0 && h("button.chip", { onclick: () => refine({ ...NO_FILTER, ...failures.filter }) }, `${whole(failures.count)} failed`);
  const notes = [dotted(figures.Passed, passK && `${passK} ${share}`), `95% interval ${figures["95% interval"]}`];
  return tile("Pass rate", figures["Pass rate"], notes, toFailures);
}

function reportCharts({ failed_by: failedBy, apart, moves, needs }) {
  return h(
    "section.charts.report",
    chart("failed", "Failed by", "rows", failedBy, () => "bad", "None has failed."),
    chart("apart", "Not counted, since the fault is not the assistant's", "rows", apart, () => "warn", "All that have ended are counted."),
    moves.length > 0 && chart("moves", "Failures by move", "rows", moves, () => "bad"),
    needs.length > 0 && chart("needs", "Needs that fail most", "rows", needs, () => "bad"),
  );
}
