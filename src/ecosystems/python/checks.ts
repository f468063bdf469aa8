import type { Checks } from '../ecosystem.ts';
import { unformatted } from '../language.ts';
import { partOfToml, sectionsOfIni } from '../settings-files.ts';

const PYTHON_CHECKS = [
  ...['pytest', 'mypy', 'ruff', 'coverage', 'pyright', 'pylint', 'uv.index'].map((name) => `tool.${name}`),
  'project.entry-points.pytest11',
];

/** An option, with its value where that is a separate word. `-c` gives code, and no program follows it. */
const OPTION = String.raw`(?:--(?:with|extra|group|project|directory|package|python|source)|-[WX]) \S+|(?!-c )-\S+`;
const LAUNCHERS = String.raw`python[\d.]*|uvx|(?:uv|poetry|pdm|hatch|pipenv|pipx|coverage)(?: (?:${OPTION}))* run|(?:manage|setup)\.py|django-admin|tox|nox`;

export const checks: Checks = {
  programs: {
    test: /^(pytest|py\.test|unittest)( |$)/,
    typecheck: /^(mypy|pyright)( |$)/,
    lint: /^(ruff|flake8|black|isort)( |$)/,
  },
  launcher: new RegExp(`^(?:${LAUNCHERS})(?: (?:${OPTION}))* `),
  buildsNothing: /^mypy[\w ./-]*$/,
  interpreters: ['python', 'python3'],
  configs: [
    {
      name: /^(\.?(pytest|mypy)\.(ini|toml)|\.?ruff\.toml|\.flake8|\.coveragerc|\.?pylintrc|pyrightconfig\.json|(site|user)customize\.py|(pytest|unittest|mypy)\.py)$/,
    },
    { name: /^pyproject\.toml$/, part: (text) => partOfToml(text, PYTHON_CHECKS) },
    {
      name: /^(setup\.cfg|tox\.ini)$/,
      part: (text) => unformatted(sectionsOfIni(text, /^(tool:)?(pytest|mypy|flake8|coverage)/)),
    },
  ],
};
