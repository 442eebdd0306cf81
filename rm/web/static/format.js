/** @typedef {Record<string, number>} Amounts */

export const MEMORY = "memory-mb";
export const GPU = "yarn.io/gpu";

/** @param {string} resource */
export function nameOf(resource) {
  return { [MEMORY]: "Memory", vcores: "Vcores", [GPU]: "GPUs" }[resource] ?? resource;
}

/**
 * @param {string} resource
 * @param {number} amount
 */
export function amountOf(resource, amount) {
  if (resource !== MEMORY) return amount.toLocaleString("en", { maximumFractionDigits: 1 });
  const [divisor, unit] = amount >= 2 ** 20 ? [2 ** 20, "TiB"] : [2 ** 10, "GiB"];
  return `${(amount / divisor).toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
}

/** @param {Amounts} amounts */
export function sizeOf(amounts) {
  const held = Object.entries(amounts).filter(([, amount]) => amount > 0);
  const words = held.map(([resource, amount]) => {
    const name = { [MEMORY]: "", vcores: " vcores", [GPU]: " GPU" }[resource] ?? ` ${resource}`;
    return amountOf(resource, amount) + name;
  });
  return words.join(", ") || "–";
}

/** @param {number} millis */
export function durationOf(millis) {
  const seconds = Math.max(Math.round(millis / 1000), 0);
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} millis */
export function timeOf(millis) {
  return millis ? new Date(millis).toLocaleString() : "–";
}
