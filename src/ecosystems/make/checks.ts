import type { Checks } from '../ecosystem.ts';

export const checks: Checks = {
  targetRunner: /^g?make /,
  recipes: { program: /\bmake\b/, file: 'Makefile', files: /(^|\/)((GNUm|M|m)akefile|[^/]+\.mk)$/ },
};
