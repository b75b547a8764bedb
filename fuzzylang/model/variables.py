"""Variables and their terms."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import field_validator, model_validator

from fuzzylang.model.base import Model
from fuzzylang.model.formula import Formula
from fuzzylang.model.names import (
    BOOLEAN_CATEGORIES,
    format_category_number,
    normalize_name,
    parse_category_number,
)
from fuzzylang.model.numbers import ConstantExpression, Number, to_formula
from fuzzylang.model.options import NO_OPTIONS, Options

_MAX_COUNTED_CODE = 1e15
"""Beyond it, adding 1 to a float may not change it."""
_REFLECTION = Formula.model_construct(postfix=(2.0, "center", "*()", "point", "-()"))


class LowerShape(Model):
    """The shape of the lower membership of an interval type-2 term.

    Attributes
    ----------
    shape
        The name of a shape, such as "triangle".
    parameters
        The parameters of the shape.
    """

    shape: str
    parameters: tuple[Number, ...]


class Term(Model):
    """A named shape, formula or set of categories.

    Attributes
    ----------
    name
        The name by which rules refer to the term.
    shape
        The name of a shape, such as "triangle".
    parameters
        The parameters of the shape.
    height
        A factor on the shape, above 0 and at most 1.
    formula
        In place of a shape. On an output it is a Takagi-Sugeno conclusion; on other variables it
        is a membership, clipped to [0, 1].
    categories
        In place of a shape, on a categorical input: the membership of each category, as pairs or
        as a mapping. A category that is not listed has 0.
    lower
        The shape of the lower membership; by default the term's own, which is the upper one.
    lower_height
        The factor on the lower shape; by default `height`.
    lower_lag
        In place of `lower`: the lower shape is max(0, (shape - lower_lag) / (1 - lower_lag)).
    upper_formula
        With `formula`: the term is the interval `[formula, upper_formula]`.
    """

    name: str
    shape: str | None = None
    parameters: tuple[Number, ...] = ()
    height: Number = 1.0
    formula: Formula | None = None
    categories: tuple[tuple[str, Number], ...] = ()
    lower: LowerShape | None = None
    lower_height: Number | None = None
    lower_lag: Number | None = None
    upper_formula: Formula | None = None

    @property
    def is_type2(self) -> bool:
        """Whether it has a lower membership, even one equal to the upper, or is an interval."""
        return self.upper_formula is not None or self._has_lower_membership()

    def _has_lower_membership(self) -> bool:
        return not (self.lower is None and self.lower_height is None and self.lower_lag is None)

    def get_formulas(self) -> dict[str, Formula]:
        """Return `formula` and `upper_formula`, where they are set, by field name.

        Returns
        -------
        list of Formula
            No formula, one, or the two ends of an interval.
        """
        formulas = {"formula": self.formula, "upper_formula": self.upper_formula}
        return {field: formula for field, formula in formulas.items() if formula}

    @field_validator("categories", mode="before")
    @classmethod
    def _accept_mapping(cls, value: Any) -> Any:
        return tuple(value.items()) if isinstance(value, Mapping) else value

    def _validate_fields(self) -> None:
        if (self.shape is not None) + (self.formula is not None) + bool(self.categories) != 1:
            raise ValueError("a term takes either a shape, a formula or categories")
        if self.shape is None and (self.parameters or self.height != 1):
            raise ValueError("only a shape takes parameters and a height")
        if self.shape is None and self._has_lower_membership():
            raise ValueError("only a shape takes lower, lower_height and lower_lag")
        if self.upper_formula and not self.formula:
            raise ValueError("upper_formula needs a formula")


class Partition(Model):
    """Triangles that sum to 1. In a variable's `terms`, it is replaced by these triangles.

    Attributes
    ----------
    names
        The names of two or more terms.
    peaks
        The peak of each, in increasing order.
    lower_height, lower_lag
        As in `Term`, for each of the terms.
    """

    names: tuple[str, ...]
    peaks: tuple[Number, ...]
    lower_height: Number | None = None
    lower_lag: Number | None = None

    def _validate_fields(self) -> None:
        if len(self.names) != len(self.peaks) or len(self.names) < 2:
            raise ValueError("a partition takes two or more names, and one peak for each")

    def build_terms(self, shoulders: bool) -> list[Term]:
        """Return the terms. With `shoulders` the outer two are ramps, not triangles.

        Parameters
        ----------
        shoulders
            Whether the outer terms stay at 1 beyond their peaks, as on an input.

        Returns
        -------
        list of Term
            One term for each name.
        """
        peaks = self.peaks
        points = (_reflect_point(peaks[1], peaks[0]), *peaks, _reflect_point(peaks[-2], peaks[-1]))
        shapes = [("triangle", points[index : index + 3]) for index in range(len(peaks))]
        if shoulders:
            shapes[0], shapes[-1] = ("ramp", (peaks[1], peaks[0])), ("ramp", peaks[-2:])
        return [
            Term(
                name=name,
                shape=shape,
                parameters=parameters,
                lower_height=self.lower_height,
                lower_lag=self.lower_lag,
            )
            for name, (shape, parameters) in zip(self.names, shapes, strict=True)
        ]


def _reflect_point(point: float, center: float) -> float:
    if isinstance(point, ConstantExpression) or isinstance(center, ConstantExpression):
        formula = _REFLECTION.substitute_names(
            {"point": to_formula(point), "center": to_formula(center)}
        )
        return ConstantExpression(formula, 2 * center - point)
    return 2 * center - point


def compute_category_codes(categories: Sequence[str]) -> tuple[float, ...]:
    """Return the number that stands for each category in formulas, arrays and C.

    A number stands for itself, so data that holds it is never read as another category. Words are
    counted from 0, or from the preceding number, as in a C enum, and skip the codes of numbers.
    Of two boolean categories, false is 0 and true is 1, in either order.
    """
    if len(categories) == 2 and tuple(map(normalize_name, categories[::-1])) in BOOLEAN_CATEGORIES:
        return 1.0, 0.0
    numbers = list(map(parse_category_number, categories))
    codes, used, previous = [], set(numbers), -1.0
    for code in numbers:
        if code is None:
            code = previous // 1 if abs(previous) < _MAX_COUNTED_CODE else -1.0
            while (code := code + 1) in used:
                pass
            used.add(code)
        codes.append(previous := code)
    return tuple(codes)


class Variable(Model):
    """The base class of `Input`, `Derived` and `Output`.

    Attributes
    ----------
    name
        The name of the variable.
    range
        (low, high). With `categories` it is computed from their codes.
    unit
        The unit, as text.
    categories
        The values of a categorical input, or the classes of an output. Each is also a term.
    like
        The name of a variable whose terms this one takes, mapped linearly onto its own range.
    terms
        `Term` and `Partition` objects. Each partition is replaced by its terms.
    partitions
        The names in each run of `terms` that is, and must stay, a partition.
    options
        The variable's own options.
    """

    shoulders: ClassVar[bool]
    """Whether the outer terms of a partition stay at 1 beyond their peaks."""

    name: str
    range: tuple[Number, Number] | None = None
    unit: str = ""
    categories: tuple[str, ...] = ()
    like: str | None = None
    terms: tuple[Term, ...] = ()
    partitions: tuple[tuple[str, ...], ...] = ()
    options: Options = NO_OPTIONS

    @model_validator(mode="before")
    @classmethod
    def _expand_partitions(cls, data: Any) -> Any:
        items = data.get("terms") if isinstance(data, dict) else None
        if not isinstance(items, list | tuple) or not any(isinstance(i, Partition) for i in items):
            return data
        runs = [i.build_terms(cls.shoulders) if isinstance(i, Partition) else [i] for i in items]
        return data | {
            "terms": [term for run in runs for term in run],
            "partitions": [item.names for item in items if isinstance(item, Partition)],
        }

    @model_validator(mode="before")
    @classmethod
    def _compute_category_range(cls, data: Any) -> Any:
        items = data.get("categories") if isinstance(data, dict) else None
        if not items or not isinstance(items, list | tuple):
            return data
        categories = [
            format_category_number(item) if type(item) in (int, float) else item for item in items
        ]
        codes = compute_category_codes([str(category) for category in categories])
        options = Options.model_validate(data.get("options", NO_OPTIONS))
        numbers = {
            name: format_category_number(value)
            for name, value in options.get_explicit_options().items()
            if name in ("default", "missing") and type(value) is float
        }
        return data | {
            "categories": categories,
            "range": (min(codes), max(codes)),
            "options": options.replace(**numbers) if numbers else options,
        }

    def get_term_declarations(self) -> list[Term | Partition]:
        """Return the terms as they are declared, with each partition as one item.

        Returns
        -------
        list of Term or Partition
            A valid value for the `terms` field.
        """
        names_by_first = {names[0]: names for names in self.partitions if names}
        declarations: list[Term | Partition] = []
        index = 0
        while index < len(self.terms):
            term = self.terms[index]
            names = names_by_first.get(term.name, ())
            run = self.terms[index : index + len(names)]
            if len(run) == len(names) > 1 and all(len(t.parameters) > 1 for t in run):
                # The peak is the second parameter of both a triangle and a ramp.
                peaks = tuple(member.parameters[1] for member in run)
                declarations.append(
                    Partition(
                        names=names,
                        peaks=peaks,
                        lower_height=term.lower_height,
                        lower_lag=term.lower_lag,
                    )
                )
                index += len(names)
            else:
                declarations.append(term)
                index += 1
        return declarations

    def get_terms_by_name(self) -> dict[str, Term]:
        """Return a new dictionary of the declared terms, without categories and `like`.

        Returns
        -------
        dict
            Each `Term` by its name.
        """
        return {term.name: term for term in self.terms}


class Input(Variable):
    """A value that the caller provides. It needs a `range` or `categories`; see `Variable`."""

    shoulders = True

    range: tuple[Number, Number]


class Derived(Variable):
    """A value that is computed from other variables. It is neither an argument nor a result.

    Attributes
    ----------
    formula
        The formula of its value. The other fields are those of `Variable`.
    """

    shoulders = True

    range: tuple[Number, Number]
    formula: Formula


class Output(Variable):
    """A value that the rules compute. With only singletons and formulas it needs no `range`."""

    shoulders = False
