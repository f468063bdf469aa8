/** One pixel. */
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** The images in a request to the model, as data URLs. */
export function imagesIn({ body }): string[] {
  return body.input.flatMap(({ content }) =>
    Array.isArray(content) ? content.flatMap((it) => it.image_url ?? []) : [],
  );
}
