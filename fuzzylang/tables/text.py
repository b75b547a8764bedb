"""Reading delimited text files in chunks.

Separators and line breaks inside quotes are masked first. After that, rows and cells come from
plain splitting, which is several times as fast as the `csv` module and leaves each row's text
as it was written. A block is split only when its cells are requested.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, repeat
from typing import IO

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.files import detect_charset
from fuzzylang.tables.header import MAX_HEADER_ROW, Header, find_header
from fuzzylang.tables.table import Block, Layout, Table, make_table_error

CHUNK_SIZE = 1 << 18
MAX_ROW_LENGTH = 10_000_000

_HEADER_SEARCH_SIZE = 1 << 20
_SEPARATORS = ["\t", ";", ",", "|", "", " "]
_COMPETING_SEPARATORS = {",": r"[^,\s]\s*[;\t]", " ": "[;,|]"}
# Decoded text has no NUL and no lone surrogate, so these masks cannot collide with it.
_NEWLINE_MASK = "\ud800"
_QUOTED = r'[^"]*+(?:""[^"]*+)*+'


@cache
def _get_masks(separator: str) -> dict[str, str]:
    masks = {"\n": _NEWLINE_MASK, "\r": "\ud801"} | ({separator: "\0"} if separator else {})
    return masks | ({"\t": "\ud802"} if separator == " " else {})


def _encode_masked(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _extract_characters(text: str, characters: str) -> bytes:
    """Return `text` with everything but the given ASCII characters deleted."""
    return _encode_masked(text).translate(
        None, bytes(range(256)).translate(None, characters.encode())
    )


def _mask_text(text: str, separator: str) -> str:
    """Mask separators and newlines in quoted cells. An unclosed quote extends to the end."""
    if '"' not in text:
        return text
    ends = "".join(_get_masks(separator))
    # Where each cell has an even number of quotes, none of them encloses a separator.
    if b'"' not in _extract_characters(text, f'"{ends}').replace(b'""', b"").rstrip(b'"'):
        return text
    opening = rf'"(?:(?<![^{ends}]")|(?<=[{ends}] "))'
    parts = re.split(rf'({opening}{_QUOTED}(?:"(?= *(?:[{ends}]|\Z))|\Z))', text)
    quoted = "".join(parts[1::2])
    for char, mask in _get_masks(separator).items():
        if char in quoted:
            parts[1::2] = map(str.replace, parts[1::2], repeat(char), repeat(mask))
    return "".join(parts)


def unmask_text(text: str, separator: str) -> str:
    """Restore the separators and newlines that `_mask_text` replaced."""
    for char, mask in _get_masks(separator).items():
        text = text.replace(mask, char)
    return text


def quote_cells(cells: list[str], separator: str) -> list[str]:
    """Return the cells, with quotes around those that hold a separator, quote or line break."""
    text = "".join(cells)
    if not any(char in text for char in f'"\n\r{separator}'):
        return cells
    if not any(char in text for char in '"\n\r'):
        return [f'"{cell}"' if separator in cell else cell for cell in cells]
    needs_quotes = re.compile(f'["\n\r{separator}]').search
    return [
        '"{}"'.format(cell.replace('"', '""')) if needs_quotes(cell) else cell for cell in cells
    ]


def _unquote_cell(cell: str, separator: str) -> str:
    stripped = cell.strip(" ")
    if len(stripped) > 1 and stripped[0] == stripped[-1] == '"':
        cell = stripped[1:-1].replace('""', '"')
    return unmask_text(cell, separator) if '"' in stripped else cell


def _normalize_newlines(masked: str) -> str:
    return io.IncrementalNewlineDecoder(None, translate=True).decode(masked, True)


def _split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return line.split(separator) if separator else [line]


class TextBlock(Block):
    """Rows of a text table. `text` is as written but masked, with a line feed after each row."""

    def __init__(
        self, rows: Sequence[int], progress: float | None, text: str, separator: str, width: int
    ) -> None:
        super().__init__(rows, (), progress)
        self.text, self.separator, self.width = text, separator, width

    def is_rectangular(self) -> bool:
        """Return whether every row has `width` cells."""
        if self.separator == " ":
            return self._split_columns()
        row = self.separator * (self.width - 1) + "\n"
        return _extract_characters(self.text, f"{self.separator}\n") == row.encode() * len(
            self.rows
        )

    def may_contain(self, character: str) -> bool:
        return _get_masks(self.separator).get(character, character) in self.text

    def encode_cells(self, mark: str | None) -> tuple[bytes, int, int]:
        text, separator = self.text, self.separator or "\n"
        if separator == " ":
            text = "\n".join([*map(" ".join, zip(*self.columns, strict=True)), ""])
        mark_byte = ord(_get_masks(separator).get(mark, mark)) if mark else -1
        return _encode_masked(text), ord(separator), mark_byte

    def _split_columns(self) -> bool:
        """Set `columns`, and return whether every row has `width` cells."""
        separator, stride = self.separator, self.width + 1
        if not separator:
            self.columns = [self.text.split("\n")[:-1]]
            return True
        # A sentinel cell ends each row, so one slice shows whether the rows are complete.
        cells = _split_cells(self.text.replace("\n", f"{separator}\n{separator}"), separator)
        self.columns = [cells[index:-1:stride] for index in range(self.width)]
        return cells[self.width :: stride] == ["\n"] * len(self.rows)

    def get_cells(self, index: int) -> list[str]:
        if not self.columns:
            self._split_columns()
        cells: list[str] = self.columns[index]
        text = "\n".join(cells) if '"' in self.text else ""
        if '"' not in text:
            return cells
        if text[0] == text[-1] == '"' and text.count('"') == 2 * len(cells):
            inside = unmask_text(text[1:-1], self.separator).split('"\n"')
            if len(inside) == len(cells):
                return inside
        return [_unquote_cell(cell, self.separator) for cell in cells]


class _Decoder:
    """Decodes a stream in chunks. The encoding is detected at the first non-ASCII byte."""

    def __init__(self, stream: IO[bytes], name: str, size: int | None) -> None:
        self.stream, self.name, self.size = stream, name, size
        self.position = 0
        self.needs_bom = False
        self._decode: Callable[[bytes, bool], str] | None = None

    def read_chunk(self) -> str:
        """Return the next chunk, which is empty only at the end."""
        data = self.stream.read(CHUNK_SIZE)
        # End on a whole character, for the detection, and never between CR and LF.
        for _ in range(CHUNK_SIZE):
            if not re.search(rb"(?:[\x80-\xff]|\r\0?)\Z", data[-2:]):
                break
            data += (more := self.stream.read(2))
            if not more:
                break
        self.position += len(data)
        try:
            if self._decode is None and not data.isascii():
                self._decode = self._detect_decoder(data)
            text = self._decode(data, not data) if self._decode else data.decode()
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            hint = "save it as CSV in UTF-8, or as .xlsx."
            raise make_table_error(self.name, "this is not text in one known encoding", hint)
        return text

    def _detect_decoder(self, data: bytes) -> Callable[[bytes, bool], str]:
        match = detect_charset(data)
        if match is None:
            raise UnicodeError
        self.needs_bom = match.bom or match.encoding != "utf_8"
        encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
        return codecs.getincrementaldecoder(encoding)().decode


def _detect_separator(
    head: str, declared: str | None, specs: Sequence[ColumnSpec]
) -> tuple[Header, str, list[str]]:
    """Return the header, the separator that yields it, and the first lines."""
    candidates = []
    for separator in [declared] if declared else [s for s in _SEPARATORS if s in head]:
        lines = _normalize_newlines(_mask_text(head, separator)).split("\n")[:MAX_HEADER_ROW]
        if separator == " ":
            # NumPy writes its header as a comment.
            lines = [re.sub(r"^([#%]) +", r"\1", line) for line in lines]
        split_rows = (
            _split_cells(line, separator) if declared or separator in line else [] for line in lines
        )
        rows = ([_unquote_cell(cell, separator) for cell in cells] for cells in split_rows)
        header = find_header(rows, specs)
        # Read with commas, "x, in m;y" over "1,5;2" would give x = 1.
        stripped = [re.sub(f'"{_QUOTED}"', "", line) for line in lines[header.index :][:2]]
        is_misread = separator in _COMPETING_SEPARATORS and all(
            re.search(_COMPETING_SEPARATORS[separator], line) for line in stripped
        )
        if separator and not declared and (is_misread or len(header.cells) < 2):
            continue
        candidates.append((header, separator, lines))
        if header.is_confirmed and len(header.cells) > 1:
            break
    return max(candidates, key=lambda candidate: candidate[0].score)


def open_text(stream: IO[bytes], name: str, size: int | None, specs: Sequence[ColumnSpec]) -> Table:
    """Open the table in a stream of `size` bytes."""
    decoder = _Decoder(stream, name, size)
    head = decoder.read_chunk()
    while len(head) < _HEADER_SEARCH_SIZE and head.count("\n") < MAX_HEADER_ROW:
        head += (more := decoder.read_chunk())
        if not more:
            break
    declared = re.match(r'(?i)"?sep=([\t;,| ])"?[,;]*[\r\n]', head)
    header, separator, lines = _detect_separator(head, declared[1] if declared else None, specs)
    header.validate_names(name)
    newline = "\r\n" if "\r\n" in head else "\n"
    preamble = "\ufeff" * decoder.needs_bom + (f"sep={separator}{newline}" if declared else "")
    header_line = unmask_text(lines[header.index], separator)
    if header.is_multirow:
        header_line = separator.join(quote_cells(header.cells, separator))
    layout = Layout(separator, newline, preamble, header_line)
    chunks = chain([head], iter(decoder.read_chunk, ""))
    batches = _iterate_line_batches(chunks, name, separator, header.index + 1)
    blocks = (
        _build_block(
            rows, text, name, separator, len(header.labels), size and decoder.position / size
        )
        for rows, text in batches
    )
    return header.create_table(name, (block for block in blocks if block.rows), layout=layout)


def _iterate_line_batches(
    chunks: Iterator[str], name: str, separator: str, skip_count: int
) -> Iterator[tuple[Sequence[int], str]]:
    """Yield the first line number of each row after `skip_count` rows, and their masked text."""
    rest, first = "", 1
    for chunk in chain(chunks, [""]):
        # Old Windows programs end a file with Ctrl-Z.
        masked = _mask_text(rest + chunk if chunk else rest.rstrip("\x1a") + "\n", separator)
        masked = _normalize_newlines(masked)
        end = masked.rfind("\n") + 1
        text, rest, row_count = (
            masked[:end],
            unmask_text(masked[end:], separator),
            masked.count("\n"),
        )
        starts: Sequence[int] = range(first, first + row_count + 1)
        if _NEWLINE_MASK in text:
            line_counts = (line.count(_NEWLINE_MASK) + 1 for line in text.split("\n")[:-1])
            starts = list(accumulate(line_counts, initial=first))
        first = starts[-1]
        yield starts[skip_count:-1], text.split("\n", skip_count)[-1]
        skip_count = max(0, skip_count - row_count)
        if len(rest) > MAX_ROW_LENGTH or (rest and not chunk):
            message = f"the row is over the limit of {MAX_ROW_LENGTH // 10**6} MB"
            hint = 'look for a cell that starts with " and does not end with one.'
            raise make_table_error(
                f"{name}, row {first}", message if chunk else "a quote is open", hint
            )


def _build_block(
    rows: Sequence[int],
    text: str,
    name: str,
    separator: str,
    width: int,
    progress: float | None,
) -> TextBlock:
    """Return the non-empty rows, each with as many cells as the header."""
    # Alone in a table of one column, "" is how a missing value is written.
    blank = " \t\xa0" + (separator and separator + '"')
    if re.search(f"\n[{re.escape(blank)}]*+\n", f"\n{text}"):
        lines = text.split("\n")
        indices = [index for index, line in enumerate(lines) if line.strip(blank)]
        rows, text = [rows[i] for i in indices], "".join(f"{lines[i]}\n" for i in indices)
    block = TextBlock(rows, progress, text, separator, width)
    if not rows or block.is_rectangular():
        return block
    numbered = zip(rows, text.split("\n")[:-1], strict=True)
    fitted = "".join(f"{_fit_row(line, separator, width, name, row)}\n" for row, line in numbered)
    return _build_block(rows, fitted, name, separator, width, progress)


def _fit_row(line: str, separator: str, width: int, name: str, row: int) -> str:
    """Add or remove empty cells at the end of a row, to match the header."""
    cells = _split_cells(line, separator)
    if len(cells) == width:
        return line
    # A comment, or the closing fence of a table that was copied from Markdown.
    if line == "```" or (line.startswith("# ") and (separator == " " or len(cells) == 1)):
        return ""
    # Between spaces, nothing shows which cell is the missing one.
    if separator == " " or any(cell.strip(' "') for cell in cells[width:]):
        message = f"the header has {width} cells, but this row has {len(cells)}"
        hint = {
            " ": "write NaN for a missing value, and put quotes around text with spaces.",
            ",": "put quotes around text with a comma, and around numbers with a decimal comma.",
        }.get(separator, "name every column, and put quotes around text with a separator in it.")
        if separator in " \t" and len(cells) == width + 1:
            hint += "\n      = If rows start with their names, as in R, name that column."
        raise make_table_error(
            f"{name}, row {row}", f"{message}: {unmask_text(line, separator)[:80]!r}", hint
        )
    return separator.join(cells[:width] + [""] * (width - len(cells)))
