import type { Output } from '../ecosystem.ts';
import { failures, messageThenPlace, summary } from '../formats.ts';

export const output: Output = {
  formats: [
    messageThenPlace(/^error(\[\w+\])?:/), // rustc and Clippy
    failures(/^test (.+?)(?: \(line \d+\))? \.\.\. FAILED$/), // cargo test
    summary(/^test result: /, { passed: ['passed'], failed: ['failed'], skipped: ['ignored', 'filtered out'] }),
  ],
  missingTool: /no such command: `clippy`|^error: linker `.+` not found/,
  noNetwork: /failed to lookup address/,
  assertion: /panicked at|^\s*(left|right):/,
  noise: / \.\.\. ok$/,
};
