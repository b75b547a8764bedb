- id: fuzzylang-check
  name: fuzzylang check
  description: Find errors in rule-bases; with --strict, also gaps and conflicts.
  entry: fuzzylang check
  language: python
  files: \.fz$

- id: fuzzylang-fmt
  name: fuzzylang fmt
  description: Lay rule-bases out in the canonical way.
  entry: fuzzylang fmt
  language: python
  files: \.fz$
