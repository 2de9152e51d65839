// The run's figures, and the charts whose bars filter the list.

const stopTone = (reason) =>
  reason === null ? "live" : reason === "error" ? "bad" : reason === "task_done" ? "good" : "plain-tone";

function tile(label, figure, notes, ...more) {
  const lines = notes.filter(Boolean).map((note) => h("span.muted", note));
  return h(".card.tile", { "data-key": label }, h("span.label", label), h("b", figure), more, h(".notes", lines));
}

const outOf = (count, total) => [whole(count), h("small", ` of ${whole(total)}`)];
const share = (tone, count, total) => h("i", { class: tone, "--size": percent(Math.min(count / (total || 1), 1)) });

function progressTile({ status, begun }) {
  const { done, failed } = status;
  const total = Math.max(status.total, begun);
  const timeLeft = status.seconds_left && `about ${duration(status.seconds_left)} left`;
  const note = dotted(
    failed && `${whole(failed)} failed`,
    begun > done + failed && `${whole(begun - done - failed)} open`,
    total > begun && `${whole(total - begun)} not begun`,
  );
  const bar = h(".progress", share("good", done, total), share("bad", failed, total));
  return tile("Progress", outOf(done, total), [timeLeft, note || (total ? "All have ended" : "None has begun")], bar);
}

function perKept({ cost_per_kept: cost, tokens_per_kept: tokens }) {
  if (!tokens) return "";
  return cost === null ? `${brief(tokens)} tokens per kept` : `${dollars(cost)} per kept`;
}

function keptTile({ status }, outcome) {
  if (!outcome) return tile("Kept", "…", ["Counting"]);
  const { kept, target, unchecked, surplus } = outcome;
  const way = !target ? "What an export takes" : kept < target ? `${whole(target - kept)} to the target` : "Target met";
  const others = dotted(unchecked && `${whole(unchecked)} unchecked`, surplus && `${whole(surplus)} surplus`);
  const bar = target && h(".progress", share("good", kept, target));
  return tile("Kept", outOf(kept, target ?? status.done + status.failed), [way, others], bar);
}

function tiles(run, outcome) {
  const { done, failed, usage, cost } = run.status;
  const each = cost === null ? "A model has no price" : done + failed && `${dollars(cost / (done + failed))} a conversation`;
  return h(
    "section.tiles",
    progressTile(run),
    keptTile(run, outcome),
    tile("Cost", cost === null ? "Unknown" : dollars(cost), [each, outcome && perKept(outcome)]),
    tile(usage.estimated ? "Tokens, estimated" : "Tokens", brief(usage.prompt_tokens + usage.completion_tokens), [
      `${brief(usage.prompt_tokens)} in · ${brief(usage.completion_tokens)} out`,
    ]),
    tile("Model calls", whole(usage.calls), [cut(run.models.join(", "), 80) || "None"]),
  );
}

function waitingBatches(batches) {
  const line = ({ id, calls, model, status, sent_at: sentAt }) =>
    h(
      "li",
      h("code", id || "being sent"),
      ` ${dotted(`${counted(calls, "call")} to ${model}`, status && `${status} when last seen`, `sent ${new Date(1000 * sentAt).toLocaleString()}`)}`,
    );
  return batches.length > 0 && h("section.card.batches", h("span.label", "Waiting batches"), h("ul", batches.map(line)));
}

function bar({ label, count, filter }, most, tone) {
  const isOn = Object.entries(filter).every(([name, value]) => place.query[name] === String(value));
  const change = Object.fromEntries(Object.entries(filter).map(([name, value]) => [name, isOn ? null : value]));
  return h(
    "button.bar",
    { class: tone, "data-key": label, "aria-pressed": isOn, title: `${label}: ${whole(count)}`, onclick: () => refine(change) },
    { "--size": percent(count / most), disabled: count ? null : "" },
    h("span.name", label),
    h("span.track", h("i")),
    h("span.count", count ? brief(count) : ""),
  );
}

function chart(name, title, shape, bars, toneOf, ifEmpty) {
  const most = largest(bars.map(({ count }) => count));
  const drawn = bars.map((one) => bar(one, most, toneOf(one.label)));
  const crowding = [bars.length > 7 && "dense", sum(bars.map(({ label }) => label.length)) > 22 && "wordy"];
  return h(
    ".card.chart",
    { "data-chart": name },
    h("span.label", title),
    bars.length ? h(`.${shape}`, { class: crowding }, drawn) : h("p.muted.none", ifEmpty),
  );
}

function overviewOf(run, outcome) {
  const { stops, lengths, repairs, scores } = run.charts;
  const judgeAdvice = ["Not scored yet. For scores, run ", h("code", "camel-rp curate DIR --judge")];
  return [
    tiles(run, outcome),
    waitingBatches(run.status.batches),
    h(
      "section.charts",
      chart("stops", "Stop reasons", "rows", stops, stopTone, "No conversation has ended yet."),
      chart("rejections", "Rejections by check", "rows", outcome?.rejections ?? [], () => "bad", outcome ? "None is rejected." : "Counting"),
      chart("lengths", "Length in turns", "columns", lengths, () => "live", "No conversation has ended yet."),
      chart("repairs", "Repairs by guard", "rows", repairs, () => "warn", "No reply needed a repair."),
      chart("scores", "Judge scores", "columns", scores, () => "violet", judgeAdvice),
    ),
    outcome?.groups.length > 0 && h("section.groups", chart("groups", "Groups", "rows", outcome.groups, () => "violet")),
  ];
}
