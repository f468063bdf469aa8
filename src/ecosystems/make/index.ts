import type { Ecosystem } from '../ecosystem.ts';
import { checks } from './checks.ts';
import { detection } from './detect.ts';

export const make: Ecosystem = { name: 'make', detection, checks };
