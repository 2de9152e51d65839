// The run's figures, and the charts whose bars filter the list.

const stopTone = (reason) =>
  reason === null ? "live" : reason === "error" ? "bad" : reason === "task_done" ? "good" : "plain-tone";

function tile(label, figure, note, ...more) {
  return h(".card.tile", h("span.label", label), h("b", figure), more, h("span.muted", note));
}

function tiles({ status, models, begun }) {
  const { done, failed, usage } = status;
  const total = Math.max(status.total, begun);
  const share = (count) => ({ "--size": percent(count / (total || 1)) });
  const notes = [
    failed && `${whole(failed)} failed`,
    begun > done + failed && `${whole(begun - done - failed)} open`,
    total > begun && `${whole(total - begun)} to begin`,
    status.seconds_left && `about ${duration(status.seconds_left)} left`,
  ];
  const each = done + failed ? `${dollars(status.cost / (done + failed))} a conversation` : "so far";
  return h(
    "section.tiles",
    tile(
      "Progress",
      [whole(done), h("small", ` of ${whole(total)}`)],
      notes.filter(Boolean).join(" · ") || (total ? "All have ended" : "None has begun"),
      h(".progress", h("i.good", share(done)), h("i.bad", share(failed))),
    ),
    tile("Cost", status.cost === null ? "Unknown" : dollars(status.cost), status.cost === null ? "A model has no known price" : each),
    tile(
      usage.estimated ? "Tokens, estimated" : "Tokens",
      brief(usage.prompt_tokens + usage.completion_tokens),
      `${brief(usage.prompt_tokens)} in · ${brief(usage.completion_tokens)} out`,
    ),
    tile("Model calls", whole(usage.calls), models.join(", ") || "None yet"),
  );
}

function bar({ label, count, filter }, most, tone) {
  const isOn = Object.entries(filter).every(([name, value]) => place.query[name] === String(value));
  const change = Object.fromEntries(Object.entries(filter).map(([name, value]) => [name, isOn ? null : value]));
  return h(
    "button.bar",
    { class: tone, "aria-pressed": isOn, title: `${label}: ${whole(count)}`, onclick: () => refine(change) },
    { "--size": percent(count / most), disabled: count ? null : "" },
    h("span.name", label),
    h("span.track", h("i")),
    h("span.count", count ? brief(count) : ""),
  );
}

function chart(name, title, shape, bars, toneOf, ifEmpty) {
  const most = largest(bars.map(({ count }) => count));
  const drawn = bars.map((one) => bar(one, most, toneOf(one.label)));
  return h(
    ".card.chart",
    { "data-chart": name },
    h("span.label", title),
    bars.length ? h(`.${shape}`, { class: [bars.length > 7 && "dense", sum(bars.map(({ label }) => label.length)) > 28 && "wordy"] }, drawn) : h("p.muted.none", ifEmpty),
  );
}

function overviewOf(run) {
  const { stops, lengths, repairs, scores } = run.charts;
  const judgeAdvice = ["Not scored yet. For scores, run ", h("code", "camel-rp curate DIR --judge")];
  return [
    tiles(run),
    h(
      "section.charts",
      chart("stops", "Stop reasons", "rows", stops, stopTone, "No conversation has ended yet."),
      chart("lengths", "Length in turns", "columns", lengths, () => "live", "No conversation has ended yet."),
      chart("repairs", "Repairs by guard", "rows", repairs, () => "warn", "No reply needed a repair."),
      chart("scores", "Judge scores", "columns", scores, () => "violet", judgeAdvice),
    ),
  ];
}
