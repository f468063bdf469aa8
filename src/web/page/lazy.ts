import { useLayoutEffect, useState } from 'preact/hooks';

/**
 * Makes a hook for a part of the page's code that is loaded apart. The hook starts the load once `isWanted`, and gives
 * the module when it has come.
 */
export function lazily<T>(load: () => Promise<T>): (isWanted?: boolean) => T | undefined {
  let loaded: T | undefined;
  return function useModule(isWanted = true) {
    const [, setLoaded] = useState(loaded);
    useLayoutEffect(() => {
      if (loaded || !isWanted) return;
      load().then(
        (module) => setLoaded((loaded = module)),
        () => {},
      );
    });
    return loaded;
  };
}
