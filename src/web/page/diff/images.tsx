import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ListedFile } from '../../../client/diff-files.ts';
import { query, useOnce } from '../client.ts';

interface Props {
  file: ListedFile;
  address: Record<string, string>;
}

export function Images(props: Props): VNode {
  return (
    <div class="file-images">
      {props.file.oldBlob && <Picture {...props} side="old" />}
      {props.file.newBlob && <Picture {...props} side="new" />}
    </div>
  );
}

/** The media type of an image whose content has changed. */
export function imageTypeOf({ path, oldBlob, newBlob }: ListedFile): string | undefined {
  const extension = /\.(a?png|jpe?g|gif|webp|avif|bmp|ico|svg)$/i.exec(path)?.[1]?.toLowerCase();
  if (!extension || oldBlob === newBlob) return undefined;
  return `image/${extension === 'svg' ? 'svg+xml' : extension}`;
}

/** In an `img` an SVG runs no script and loads nothing, and a `data:` address has no origin if it is opened alone. */
function Picture({ file, address, side }: Props & { side: 'old' | 'new' }): VNode {
  const { data, error } = useOnce<string>(query('diff/image', { ...address, side }));
  const [detail, setDetail] = useState('');
  const label = side === 'old' ? 'Before' : 'After';
  return (
    <figure class={side === 'old' ? 'bad' : 'good'}>
      <figcaption>
        <b>{label}</b> <span class="faint">{error ?? detail}</span>
      </figcaption>
      {data && (
        <img
          alt={`${label}: ${file.path}`}
          src={`data:${imageTypeOf(file)};base64,${data}`}
          onLoad={({ currentTarget: image }) => setDetail(`${image.naturalWidth} × ${image.naturalHeight}`)}
          onError={() => setDetail('This is no image that the browser can show.')}
        />
      )}
    </figure>
  );
}
