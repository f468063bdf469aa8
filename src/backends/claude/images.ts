const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

/** The API refuses an image whose bytes are not of the stated type, so the name does not count. */
export function imageTypeOf(bytes: Buffer): string | undefined {
  return Object.entries(SIGNATURES).find(([, start]) => start.test(bytes.toString('hex', 0, 12)))?.[0];
}
