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
  const { kept, target, unchecked, surplus, pass_rate_in_words: rate } = outcome;
  const way = !target ? "What an export takes" : kept < target ? `${whole(target - kept)} to the target` : "Target met";
  const others = dotted(rate && `${rate} pass`, unchecked && `${whole(unchecked)} unchecked`, surplus && `${whole(surplus)} surplus`);
  const bar = target && h(".progress", share("good", kept, target));
  return tile("Kept", outOf(kept, target ?? status.done + status.failed), [way, others], bar);
}

function costTile({ status: { done, failed, cost } }, outcome) {
  if (!outcome) return tile("Cost", "…", ["Counting"]);
  const { spent, judge_calls: judged, judge_cost: judging } = outcome;
  const each = cost === null ? "A model has no price" : done + failed && `${dollars(cost / (done + failed))} a conversation`;
  const parts = judging === null ? `${dollars(cost)} without the judge, which has no price` : `${dollars(judging)} of it for the judge`;
  return tile(judged ? "Spent" : "Cost", spent === null ? "Unknown" : dollars(spent), [judged && cost !== null ? parts : each, !outcome.report && perKept(outcome)]);
}

function tiles(run, outcome) {
  const { usage } = run.status;
  const ofJudge = (count) => count > 0 && `and ${brief(count)} for the judge`;
  return h(
    "section.tiles",
    outcome?.report && passRateTile(outcome.report),
    progressTile(run),
    !outcome?.report && keptTile(run, outcome),
    costTile(run, outcome),
    tile(usage.estimated ? "Tokens, estimated" : "Tokens", brief(usage.prompt_tokens + usage.completion_tokens), [
      `${brief(usage.prompt_tokens)} in · ${brief(usage.completion_tokens)} out`,
      ofJudge(outcome?.judge_tokens),
    ]),
    tile("Model calls", whole(usage.calls), [cut(run.models.join(", "), 80) || "None", ofJudge(outcome?.judge_calls)]),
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

function bar({ label, count, filter, of, note }, most, tone) {
  const isOn = Object.entries(filter).every(([name, value]) => place.query[name] === String(value));
  const change = Object.fromEntries(Object.entries(filter).map(([name, value]) => [name, isOn ? null : value]));
  return h(
    "button.bar",
    { class: tone, "data-key": label, "aria-pressed": isOn, title: `${label}: ${whole(count)}`, onclick: () => refine(change) },
    { "--size": percent(count / (of ?? most)), disabled: count ? null : "" },
    h("span.name", { dir: "auto" }, label, note && h("span.muted", ` · ${note}`)),
    h("span.track", h("i")),
    h("span.count", of ? `${whole(count)} of ${whole(of)}` : count ? brief(count) : ""),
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
  const repaired = (each) => ({ ...each, count: outcome.repaired[each.label] ?? 0, note: counted(each.count, "repair") });
  return [
    tiles(run, outcome),
    waitingBatches(run.status.batches),
    outcome?.report ? reportCharts(outcome.report) : h(
      "section.charts",
      chart("stops", "Stop reasons", "rows", stops, stopTone, "No conversation has ended yet."),
      chart("rejections", "Rejections by check", "rows", outcome?.rejections ?? [], () => "bad", outcome ? "None is rejected." : "Counting"),
      chart("lengths", "Length in turns", "columns", lengths, () => "live", "No conversation has ended yet."),
      chart("repairs", "Repaired conversations", "rows", outcome ? repairs.map(repaired) : [], () => "warn", outcome ? "No reply needed a repair." : "Counting"),
      chart("scores", "Judge scores", "columns", scores, () => "violet", judgeAdvice),
    ),
    outcome?.groups.length > 0 && h("section.groups", chart("groups", "Groups", "rows", outcome.groups, () => "violet")),
  ];
}
