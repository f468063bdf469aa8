import fs from 'node:fs';
import { join } from 'node:path';

/** Brings the time of the queue's next probe into the past. */
export function makeDue(world) {
  const due = { ...world.read('state/_agent/pause.json'), resume_at: new Date(0).toISOString() };
  fs.renameSync(world.write('pause.tmp', due), join(world.home, 'state/_agent/pause.json'));
}
