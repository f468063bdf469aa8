import type { Checks } from '../ecosystem.ts';

export const checks: Checks = {
  programs: { test: /^gotestsum( |$)/, lint: /^(go vet|staticcheck)( |$)/ },
  launcher: /^go( -C \S+)? /,
  configs: [{ name: /^(\.golangci\.\w+|go\.work)$/ }],
};
