import { must, until } from './measure.mjs';

/** A pueue daemon of its own, on a socket in the scratch folder, running four tasks at once. */
export async function startPueue(scratch) {
  const folder = scratch.path('pueue');
  const config = scratch.write(
    'pueue/config.yml',
    `shared:\n  pueue_directory: ${folder}\n  runtime_directory: ${folder}\n  use_unix_socket: true\n`,
  );
  const env = { PUEUE_CONFIG_PATH: config };
  const run = (...args) => scratch.spawn(['pueue', ...args], { env }).done;
  let daemon;
  const start = async () => {
    daemon = scratch.spawn(['pueued'], { env });
    await until(async () => (await run('parallel', '4')).code === 0, 50);
  };
  await start();
  return { folder, env, start, stop: () => daemon.stop(), run: (...args) => must(run(...args)) };
}
