"""MkDocs hooks that adapt pages written for a repository browser to the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
TOP_LEVEL_PAGES = {
    "index.md": "README.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "CHANGELOG.md": "CHANGELOG.md",
}
LINKED_FILE_PATTERNS = ("examples/*.py", "grammar/*.lark", "rulebases/*.fz")


def on_files(files, config):
    """Add the pages and linked files that are outside docs/."""
    sources = {uri: ROOT / name for uri, name in TOP_LEVEL_PAGES.items()}
    for pattern in LINKED_FILE_PATTERNS:
        sources |= {path.relative_to(ROOT).as_posix(): path for path in ROOT.glob(pattern)}
    for uri, path in sources.items():
        files.append(File.generated(config, uri, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """Make links relative to the site's root, and turn a code block's file name into its title."""
    markdown = re.sub(r"\]\((?:docs|\.\.)/", "](", markdown).replace("](README.md", "](index.md")
    return re.sub(r"(?m)^(```\w+) (\S+)$", r'\1 title="\2"', markdown)
