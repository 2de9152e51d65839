// Figures in words.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const whole = (number) => (number === null ? "–" : number.toLocaleString("en"));
const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const cut = (text, size) => (text.length > size ? `${text.slice(0, size - 1)}…` : text);
const shortId = (id) => id.slice(0, 8);
const percent = (share) => `${100 * share}%`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

function dollars(usd) {
  if (usd === null) return "–";
  const digits = usd === 0 || usd >= 1 ? 2 : 4;
  if (usd > 0 && usd < 0.00005) return "<$0.0001";
  return `$${usd.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${+seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

function figuresOf({ turns, tokens, cost }) {
  if (turns === null) return "";
  return dotted(counted(turns, "turn"), tokens && counted(tokens, "token"), tokens && cost !== null && dollars(cost));
}
