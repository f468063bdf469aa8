import { Fault } from '../system/errors.ts';

export function onStopSignal(stop: (name: string) => void): void {
  // Not `once`: with no listener left, the lock library's exit hook would kill the process as it drains.
  for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(name, stop);
  // A file size limit is then a failed write, like a full disk.
  process.on('SIGXFSZ', () => {});
}

/** Aborts on Ctrl-C, which does not reach the commands that intray runs by itself. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  onStopSignal((name) => controller.abort(new Fault('interrupted', `Stopped by ${name}`)));
  return controller.signal;
}

/** A connection, a post or a log line that nobody takes must not keep the process alive. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), 200).unref();
}
