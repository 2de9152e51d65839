// The page of one conversation: its heading, and a tab for each view.

const TABS = [["chat", "Chat"], ["war-room", "War room"], ["graph", "Graph"], ["compare", "Side by side"]];

const link = (id, tab = "chat") => h("a.id", { href: address({ id, tab }) }, shortId(id));

function figuresOf({ turns, tokens, cost }) {
  return turns === null ? "" : [counted(turns, "turn"), counted(tokens, "token"), cost !== null && dollars(cost)].filter(Boolean).join(" · ");
}

function markButtons(conversation) {
  const button = (keep, tone, text, key) =>
    h(
      "button.mark",
      { class: tone, "aria-pressed": conversation.kept === keep, onclick: () => mark(conversation.kept === keep ? null : keep) },
      text,
      h("kbd", key),
    );
  if (copy || !conversation.stop_reason) return conversation.kept !== null && markBadge(conversation);
  return [button(true, "good", "Keep", "y"), button(false, "bad", "Reject", "x")];
}

function headingOf(conversation) {
  const { id, task, parent, forks, score, remarks, metadata, context } = conversation;
  const extra = (title, value) => Object.keys(value).length > 0 && fold(title, () => json(value), { "data-fold": title });
  const isLong = task.length > 220;
  return h(
    ".heading",
    h(
      ".spread",
      h("a.back", { href: address({ id: null }) }, "← All"),
      h("code.muted", id),
      h("span.end"),
      markButtons(conversation),
      h("button", { onclick: () => move(-1), "aria-label": "Previous conversation", title: "Previous (k)" }, "‹"),
      h("button", { onclick: () => move(1), "aria-label": "Next conversation", title: "Next (j)" }, "›"),
    ),
    h("h1", { dir: "auto" }, cut(task, 220)),
    h(
      ".facts",
      stopBadge(conversation),
      score !== null && badge("violet", `score ${score}`),
      conversation.filtered_by && badge("warn", `dropped by ${conversation.filtered_by}`),
      h("span.muted", figuresOf(conversation)),
      parent && h("span", "Fork of ", link(parent), conversation.parent_step ? ` at step ${conversation.parent_step}` : ""),
      forks.length > 0 && h("span.forks", "Forks:", forks.map((fork) => link(fork, "compare"))),
      isLong && fold("Whole task", () => plain(task), { "data-fold": "task" }),
      extra("Metadata", metadata),
      extra("Context", context),
    ),
    remarks.map(({ name, reason }) => h("p.remark", h("b", `${name}: `), reason)),
  );
}

async function comparison(conversation) {
  const { parent, forks } = conversation;
  if (parent) return sideBySide(await source.conversation(parent), conversation);
  if (forks.length) return sideBySide(conversation, await source.conversation(forks.at(-1)));
  const command = `camel-rp replay DIR ${shortId(conversation.id)} --at STEP --continue`;
  return empty("This conversation has no fork", "Rewind it and go on differently with ", h("code", command));
}

async function conversationPage(conversation, tab) {
  const views = { chat: chatView, "war-room": warRoom, graph: ({ graph }) => graphView(graph), compare: comparison };
  const shown = Object.hasOwn(views, tab) ? tab : "chat";
  const tabs = TABS.map(([name, title]) =>
    h("a", { href: address({ id: conversation.id, tab: name }), "aria-current": name === shown ? "page" : null }, title),
  );
  return h(".conversation", headingOf(conversation), h("nav.tabs", tabs), await views[shown](conversation));
}
