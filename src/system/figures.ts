// Numbers as a person reads them, on a terminal and on the page.

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds < 10 && !Number.isInteger(seconds) ? seconds.toFixed(1) : Math.round(seconds)}s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 2880) return `${Math.floor(minutes / 60)}h${String(minutes % 60).padStart(2, '0')}`;
  return `${Math.round(minutes / 1440)}d`;
}

export function compact(count: number): string {
  const [divisor, unit] = count >= 999_500 ? [1e6, 'M'] : count >= 1000 ? [1e3, 'k'] : [1, ''];
  return `${Number((count / divisor).toFixed(count / divisor < 10 ? 1 : 0))}${unit}`;
}

export function byteSize(bytes: number): string {
  const [divisor, unit] = bytes >= 2 ** 30 ? [2 ** 30, 'GiB'] : bytes >= 2 ** 20 ? [2 ** 20, 'MiB'] : [2 ** 10, 'KiB'];
  return `${(bytes / divisor).toFixed(1)} ${unit}`;
}

/** What follows a count of tokens, to show the cached ones apart. */
export function cachedNote(cached: number): string {
  return cached > 0 ? ` (${compact(cached)} cached, counted at a tenth)` : '';
}

/** A whole number with commas between its thousands. It avoids `toLocaleString`, whose first call is slow enough to delay a command or the page. */
export function grouped(count: number): string {
  return String(count).replace(/(?<=^-?\d+)(?=(\d{3})+$)/g, ',');
}
