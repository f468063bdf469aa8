/** The formats that models take as images, by their first bytes. */
const IMAGES = [
  { type: 'image/png', start: /^89504e470d0a1a0a/, extensions: ['.png'] },
  { type: 'image/jpeg', start: /^ffd8ff/, extensions: ['.jpg', '.jpeg'] },
  { type: 'image/gif', start: /^474946383[79]61/, extensions: ['.gif'] },
  { type: 'image/webp', start: /^52494646.{8}57454250/, extensions: ['.webp'] },
] as const;

/** A model's API refuses an image whose bytes are not of the stated type, so the file's name does not count. */
export function imageFormatOf(bytes: Buffer): (typeof IMAGES)[number] | undefined {
  return IMAGES.find(({ start }) => start.test(bytes.toString('hex', 0, 12)));
}
