export const number = (value) => value.toLocaleString("en-US");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dollars = (cost) => `$${cost.toFixed(cost && cost < 0.1 ? 4 : 2)}`;
export const fileName = (path) => path.split("/").pop();
export const folderOf = (path) => path.split("/").slice(0, -1).join("/");
export const lines = ({ start, end }) => (start === end ? `${start}` : `${start}-${end}`);

const midnight = (date) => new Date(date).setHours(0, 0, 0, 0);
const daysAgo = (date) => Math.round((midnight(new Date()) - midnight(date)) / 86_400_000);

// Making a formatter costs more than drawing a message, so each is made once, when needed.
const formatters = {};
const STYLES = {
  time: { timeStyle: "short" },
  date: { dateStyle: "medium", timeStyle: "short" },
  month: { month: "long", year: "numeric" },
};
const format = (style, date) =>
  (formatters[style] ??= new Intl.DateTimeFormat(undefined, STYLES[style])).format(date);

export function when(timestamp) {
  const date = new Date(timestamp);
  if (!timestamp || isNaN(date)) return "";
  return format(daysAgo(date) ? "date" : "time", date);
}

export function dateGroup(timestamp) {
  const date = new Date(timestamp);
  if (isNaN(date)) return "Undated";
  const days = daysAgo(date);
  if (days < 1) return "Today";
  if (days < 2) return "Yesterday";
  if (days < 8) return "Previous 7 days";
  return days < 31 ? "Previous 30 days" : format("month", date);
}
