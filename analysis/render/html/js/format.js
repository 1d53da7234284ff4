// For what the page cannot be told in advance: axes, and the calls, which come packed. These give
// what common/units.c gives.
/* exported format, printable */

function scaled(value, units) {
  let step = 0;
  for (; Math.abs(value) >= 999.5 && step < units.length - 1; step++) value /= 1000;
  const decimals = step === 0 || Math.abs(value) >= 99.95 ? 0 : Math.abs(value) >= 9.995 ? 1 : 2;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  // printf rounds an exact tie to the even digit, and toFixed away from zero.
  const tie = Number.isInteger(value * 8) && Math.abs(value * 10 ** decimals) % 1 === 0.5;
  const text = tie ? value.toLocaleString("en", { ...digits, roundingMode: "halfEven" })
    : value.toFixed(decimals);
  return text + units[step];
}

const format = {
  duration: (ns) => scaled(ns, [" ns", " us", " ms", " s"]),
  moment: (ns) => `${(ns / 1e9).toFixed(6)} s`,
  bytes: (bytes) => scaled(bytes, [" B", " kB", " MB", " GB", " TB"]),
  rate: (rate) => scaled(rate, [" B/s", " kB/s", " MB/s", " GB/s"]),
  plural: (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`,

  // For an axis: 2 GB, not 2.00 GB.
  short: (text) => text.replace(/^[\d.]+/, Number).replace(/^0 .*/, "0"),
};

// Control and format characters would hide, or turn around, the text beside them.
function printable(text) {
  return String(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "\ufffd");
}
