site_name: fuzzylang
site_description: A language and an exact, fast engine for fuzzy rule-bases
site_dir: build/site
# Links then also work when a page is opened from the file system.
use_directory_urls: false

# Add one line for a new page. The strict build fails if a page in docs/ is not listed.
nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Language:
      - language.md
      - shapes.md
      - semantics.md
      - type-2.md
  - Guides:
      - command.md
      - tables.md
      - scoring.md
      - checking.md
      - verification.md
      - plots.md
      - designer.md
      - embedding.md
      - learning.md
      - readable.md
      - approximation.md
      - adaptation.md
      - control.md
      - c.md
      - deployment.md
      - formats.md
      - migrating.md
      - editors.md
  - API reference: api.md
  - Project:
      - speed.md
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

exclude_docs: |
  /*.py
  __pycache__/

hooks:
  - docs/site_hooks.py

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_symbol_type_heading: true
