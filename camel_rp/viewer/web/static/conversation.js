// The page of one conversation: its heading, its verdicts, and a tab for each view.

const TABS = [["chat", "Chat"], ["war-room", "War room"], ["graph", "Graph"], ["compare", "Side by side"]];
const LONGEST_TITLE = 220;

const link = (id, tab = "chat") => h("a.id", { href: address({ id, tab }) }, shortId(id));

function markButtons(conversation) {
  const { id, kept } = conversation;
  const button = (keep, tone, text, key) =>
    h("button.mark", { class: tone, "aria-pressed": kept === keep, onclick: () => mark(kept === keep ? null : keep, id) }, text, h("kbd", key));
  if (copy || !conversation.stop_reason) return kept !== null && markBadge(conversation);
  return [kept && barrier(conversation) && markBadge(conversation), button(true, "good", "Keep", "y"), button(false, "bad", "Reject", "x")];
}

// These marks are no check's verdict.
const HELD_BACK = ["unchecked", "surplus", "stale"];

function verdictBadge({ name, rejects, score, unscored }) {
  if (name === "group") return badge("violet", "group");
  if (name === "by_hand") return rejects ? badge("bad", "rejected by hand") : badge("good", "kept by hand");
  if (HELD_BACK.includes(name)) return badge("warn", name);
  if (unscored) return badge("warn", `${name} gave no verdict`);
  return badge(rejects ? "bad" : "good", `${name} ${rejects ? "rejects" : "passes"}${score === null ? "" : `, score ${score}`}`);
}

function verdictList(conversation) {
  const item = (verdict) => {
    const { reason, bad_turn: turn } = verdict;
    const onclick = ({ target }) => showTurn(turn, target.closest(".side"));
    return h(
      "li.verdict",
      verdictBadge(verdict),
      turn && h("button.chip", { onclick }, `Go to turn ${turn}`),
      reason && h("span.remark", { dir: directionOf(reason) }, reason),
    );
  };
  // A person's mark shows on its button.
  const shown = conversation.verdicts.filter(({ name, reason }) => name !== "by_hand" || reason || conversation !== opened);
  return shown.length > 0 && h("ul.verdicts", shown.map(item));
}

const NEED_BADGES = { true: ["good", "met"], false: ["bad", "not met"], null: ["warn", "not raised"] };

function needList({ needs }) {
  const item = ({ need, met, reason }) =>
    h(
      "li.verdict.need",
      met !== undefined && badge(...NEED_BADGES[met]),
      h("span.remark", { dir: directionOf(need) }, need, reason && h("span.muted", ` (${reason})`)),
    );
  if (needs.length === 0) return false;
  const list = () => h("ul.verdicts", needs.map(item));
  return "met" in needs[0] ? list() : fold("needs", "Needs", list);
}

function relatives({ parent, parent_step: step, is_replay: isReplay, attempt, replaces, replaced_by: replacedBy, forks, id }) {
  const ownForks = forks.filter((fork) => fork !== replacedBy);
  return [
    parent && h("span", isReplay ? "Fork of " : "Mends ", link(parent), step ? ` at step ${step}` : ""),
    replaces && h("a", { href: address({ id, tab: "compare" }) }, `Attempt ${attempt}: see it beside the one before`),
    replacedBy && h("span", "Replaced by ", link(replacedBy, "compare")),
    ownForks.length > 0 && h("span.forks", "Forks:", ownForks.map((fork) => link(fork, "compare"))),
  ];
}

function titleBar(id, ...buttons) {
  return h(
    ".spread",
    h("a.back", { href: address({ id: null }) }, "← All"),
    h("code.muted", id),
    h("span.end"),
    buttons,
    h("button.before", { onclick: () => move(-1), "aria-label": "Previous conversation", title: "Previous (k)" }, "‹"),
    h("button.after", { onclick: () => move(1), "aria-label": "Next conversation", title: "Next (j)" }, "›"),
  );
}

const taskTitle = (task) => h("h1", { dir: directionOf(task) }, cut(task, LONGEST_TITLE));
const wholeTask = (task) => (task.length > LONGEST_TITLE || task.includes("\n")) && fold("task", "Whole task", () => plain(task));

function headingOf(conversation) {
  const { id, task, metadata, context, system_prompts: prompts, tools } = conversation;
  const extra = (title, value, shown = json) => Object.keys(value).length > 0 && fold(title, title, () => shown(value));
  const areNeedsJudged = conversation.needs.some((need) => "met" in need);
  const byAgent = (texts) => Object.entries(texts).map(([agent, text]) => field(agent, plain(text)));
  return h(
    ".heading",
    titleBar(id, markButtons(conversation)),
    taskTitle(task),
    h(
      ".facts",
      stopBadge(conversation),
      h("span.muted", figuresOf(conversation)),
      relatives(conversation),
      wholeTask(task),
      !areNeedsJudged && needList(conversation),
      extra("System prompts", prompts, byAgent),
      extra("Tools", tools),
      extra("Metadata", metadata),
      extra("Context", context),
    ),
    verdictList(conversation),
    areNeedsJudged && needList(conversation),
  );
}

const earlierOf = (conversation) => conversation.parent || conversation.replaces;

async function readConversation({ id, tab }) {
  const conversation = await source.conversation(id);
  const other = tab === "compare" && (earlierOf(conversation) || conversation.forks.at(-1) || conversation.replaced_by);
  return { ...conversation, beside: other ? await source.conversation(other) : null };
}

function comparison(conversation) {
  const { beside } = conversation;
  if (beside) return earlierOf(conversation) ? sideBySide(beside, conversation) : sideBySide(conversation, beside);
  const advice = "Each step offers the command that goes on from it, also with --edit. In the chat, open the line under a message.";
  const first = conversation.steps.find((step) => step.role && !step.superseded);
  return [empty("This conversation has no fork", advice), first && h(".chat.card", forkOffer(conversation, first))];
}

function conversationPage(conversation, tab) {
  const views = { chat: chatView, "war-room": warRoom, graph: ({ graph }) => graphView(graph), compare: comparison };
  const shown = Object.hasOwn(views, tab) ? tab : "chat";
  const tabs = TABS.map(([name, title]) =>
    h("a", { href: address({ id: conversation.id, tab: name }), "aria-current": name === shown ? "page" : null }, title),
  );
  return h(".conversation", headingOf(conversation), h("nav.tabs", tabs), views[shown](conversation));
}
