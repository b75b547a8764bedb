"""Editing of rules, whether they are statements or table cells."""

from collections.abc import Callable, Iterable, Sequence

from fuzzylang.diagnostics import FuzzyError
from fuzzylang.language.editing.buffer import TextBuffer, get_stop_line, validate_source
from fuzzylang.language.editing.tables import TableEditor, open_tables
from fuzzylang.language.printer import format_rule
from fuzzylang.language.reader import rule as parse_rule
from fuzzylang.language.statement import LocatedStatement, Statement
from fuzzylang.language.table_builder import CellOrigin
from fuzzylang.model import Conclusion, Requirement, Rule

type _Tables = dict[LocatedStatement, TableEditor]


def add_rules(text: str, sources: Iterable[str]) -> str:
    """Add rules: each in its empty cell if a table fits it, or else after the last `If` rule."""
    buffer = TextBuffer(text)
    _insert_rules(buffer, open_tables(buffer), list(map(validate_source, sources)))
    return buffer.commit_edits()


def _insert_rules(buffer: TextBuffer, tables: _Tables, sources: Sequence[str]) -> None:
    lines = []
    for source in sources:
        rule = parse_rule(source)
        if not any(table.insert_rule(rule) for table in tables.values()):
            lines.append(source)
    _write_tables(tables)
    if lines:
        insert_rule_lines(buffer, lines)


def insert_rule_lines(buffer: TextBuffer, lines: Sequence[str], *, is_table: bool = False) -> None:
    """Insert `lines` after the last `If` rule or table, or else at the end of the text."""
    document = buffer.document
    candidates = [statements[-1] for statements in document.tables] + [
        origin
        for rule, origin in zip(document.rules, document.rule_origins, strict=True)
        if isinstance(origin, LocatedStatement) and rule.premise.kind != "otherwise"
    ]
    last = max(candidates, key=lambda located: located.line, default=None)
    is_block = is_table or not last or last.statement.tree.kind == "row"
    buffer.insert_lines(get_stop_line(last) if last else buffer.end_line, lines, is_block=is_block)


def _write_tables(tables: _Tables) -> None:
    for table in tables.values():
        table.write_rows()


def _delete_rule(buffer: TextBuffer, tables: _Tables, index: int) -> None:
    origin = buffer.document.rule_origins[index]
    if isinstance(origin, CellOrigin):
        tables[origin.table].set_cell(origin, "")
    else:
        buffer.delete_statements([origin])


def delete_rule(text: str, index: int) -> str:
    """Delete the rule at `index` in `RuleBase.rules`. In a table, its cell becomes empty."""
    buffer = TextBuffer(text)
    _delete_rule(buffer, tables := open_tables(buffer), index)
    _write_tables(tables)
    return buffer.commit_edits()


def replace_rule(text: str, index: int, source: str) -> str:
    """Replace the rule at `index` by `source`. The parts that do not change keep their layout."""
    buffer = TextBuffer(text)
    new_rule = parse_rule(source := validate_source(source))
    origin = buffer.document.rule_origins[index]
    if isinstance(origin, CellOrigin):
        table = (tables := open_tables(buffer))[origin.table]
        is_same_cell = new_rule.premise == buffer.rulebase.rules[index].premise
        cell = table.format_cell(new_rule) if is_same_cell else None
        table.set_cell(origin, cell or "")
        _insert_rules(buffer, tables, [] if cell else [source])
        return buffer.commit_edits()
    old, new = origin.statement, Statement(source)
    old_rule, old_tree = old.value, old.tree
    kinds = {old_rule.premise.kind, new_rule.premise.kind}
    if old_rule.label != new_rule.label or (kinds & {"otherwise", "always"} and len(kinds) > 1):
        buffer.replace_node(origin, old_tree, source)
        return buffer.commit_edits()
    for old_node, new_node in zip(old_tree.children[1:], new.tree.children[1:], strict=True):
        if old.tokens[old_node.start : old_node.stop] == new.tokens[new_node.start : new_node.stop]:
            continue
        if not new_node:
            buffer.delete_node(origin, old_node)
            continue
        part = source[slice(*new.get_offsets(new_node))]
        if old_node:
            buffer.replace_node(origin, old_node, part)
        else:
            buffer.insert_after(origin, old_tree, f" {part}")
    return buffer.commit_edits()


def set_conclusion(text: str, index: int, output: str, source: str | None) -> str:
    """Make the rule at `index` conclude `source`, a term or a formula, for `output`.

    With None, delete that conclusion, and the rule if it has no other.
    """
    buffer = TextBuffer(text)
    tables, origin = open_tables(buffer), buffer.document.rule_origins[index]
    outputs = [conclusion.variable for conclusion in buffer.rulebase.rules[index].conclusions]
    if output not in outputs:
        raise FuzzyError(f"rule {index + 1} does not conclude {output}.")
    if source is None:
        _delete_conclusions(buffer, tables, index, lambda item: item.variable == output)
        _write_tables(tables)
        return buffer.commit_edits()
    source = validate_conclusion(source)
    if isinstance(origin, CellOrigin):
        cell = origin.row.statement.tree.children[origin.column]
        buffer.replace_node(origin.row, cell.value, source)
    else:
        conclusion = origin.statement.tree.conclusions.children[outputs.index(output)]
        buffer.replace_node(origin, conclusion.value, source)
    return buffer.commit_edits()


def validate_conclusion(source: str) -> str:
    """Return `source` stripped, or raise `FuzzyError` unless it is one term or formula."""
    statement = Statement(f"If x is a Then y is {(source := validate_source(source))}")
    tree = statement.tree
    is_valid = not statement.failure and not tree.options and len(tree.conclusions.children) == 1
    if not is_valid or tree.stop < len(statement.tokens):
        raise FuzzyError(f"a conclusion is one term, number or formula, got {source!r:.60}")
    return source


def _delete_conclusions(
    buffer: TextBuffer, tables: _Tables, index: int, is_deleted: Callable[[Conclusion], bool]
) -> None:
    rule, origin = buffer.rulebase.rules[index], buffer.document.rule_origins[index]
    kept = [conclusion for conclusion in rule.conclusions if not is_deleted(conclusion)]
    if not kept:
        _delete_rule(buffer, tables, index)
    elif len(kept) < len(rule.conclusions) and isinstance(origin, LocatedStatement):
        source = format_rule(rule.replace(conclusions=kept), buffer.document.terms_by_variable)
        statement = Statement(source)
        part = source[slice(*statement.get_offsets(statement.tree.conclusions))]
        buffer.replace_node(origin, origin.statement.tree.conclusions, part)


def delete_references(buffer: TextBuffer, variable: str, term: str | None = None) -> None:
    """Delete the rules, conclusions, table headings and requirements that use a symbol.

    The symbol is `variable` or, if `term` is given, that term, also where `like` inherits it.
    """
    document, tables = buffer.document, open_tables(buffer)

    def is_symbol(name: str | None, term_name: str | None = None) -> bool:
        if term is None or name is None:
            return name == variable
        return term_name == term and document.terms_by_variable[name].get(term) == variable

    def is_in_premise(rule: Rule) -> bool:
        leaves = rule.get_conditions()
        return any(is_symbol(p.variable, p.term if p.kind == "is" else None) for p in leaves)

    def is_in_conclusion(conclusion: Conclusion) -> bool:
        names = (name for f in conclusion.get_formulas().values() for name in f.get_variables())
        return is_symbol(conclusion.variable, conclusion.term) or (not term and variable in names)

    def is_in_requirement(requirement: Requirement) -> bool:
        return is_symbol(requirement.input) or any(
            is_symbol(constraint.variable, category)
            for constraint in (requirement.claim, *requirement.conditions)
            for category in (None, *constraint.categories)
        )

    for index, rule in enumerate(buffer.rulebase.rules):
        if is_in_premise(rule):
            _delete_rule(buffer, tables, index)
        else:
            _delete_conclusions(buffer, tables, index, is_in_conclusion)
    for table in tables.values():
        table.delete_headings(lambda clause: is_symbol(clause.variable, clause.term))
        conclusions = (Conclusion(variable=table.output, term=""),)
        conditions = (Rule(premise=p, conclusions=conclusions) for p in table.conditions)
        if is_symbol(table.output) or any(map(is_in_premise, conditions)):
            table.delete_table()
    _write_tables(tables)
    pairs = zip(document.requirements, document.requirement_origins, strict=True)
    buffer.delete_statements(located for item, located in pairs if is_in_requirement(item))
