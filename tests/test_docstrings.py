"""Every public function, class and method has a complete docstring, and is in the API reference."""

import inspect
import re
from annotationlib import Format
from pathlib import Path

import pytest

import fuzzylang

API_PAGE = Path(__file__).parents[1] / "docs" / "api.md"
# The estimators are not in `__all__`, because they need an extra.
TOP_LEVEL_NAMES = [*fuzzylang.__all__, "FuzzyClassifier", "FuzzyRegressor"]


def iterate_exports(module, names):
    for name in names:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from iterate_exports(value, value.__all__)
        elif inspect.isclass(value) or inspect.isfunction(value):
            yield value


EXPORTS = list(dict.fromkeys(iterate_exports(fuzzylang, TOP_LEVEL_NAMES)))


def get_section(docstring, title):
    """Return the body of a NumPy-style section, or an empty string."""
    match = re.search(rf"(?ms)^{title}\n-+\n(.*?)(?=^[\w ]+\n-{{3,}}$|\Z)", docstring)
    return match[1] if match else ""


def find_function_omissions(function, docstring):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    entries = re.findall(r"(?m)^[^\s:][^:\n]*", get_section(docstring, "Parameters"))
    documented = {"self", "cls", *re.findall(r"\w+", " ".join(entries))}
    omissions = [] if docstring else ["docstring"]
    omissions += [f"parameter {name}" for name in signature.parameters if name not in documented]
    has_result = signature.return_annotation not in ("None", "NoReturn", "Never", signature.empty)
    if has_result and not get_section(docstring, "(?:Returns|Yields)"):
        omissions.append("Returns")
    return omissions


def is_written_in_package(value):
    """Exclude members of other libraries, and generated ones such as a dataclass's `__init__`."""
    package_directory = Path(fuzzylang.__file__).parent
    return inspect.isfunction(value) and Path(inspect.getfile(value)).is_relative_to(
        package_directory
    )


def find_class_omissions(cls):
    class_docstring = inspect.cleandoc(cls.__doc__ or "")
    # Dataclasses and named tuples generate a docstring from their signature.
    is_missing = not class_docstring or class_docstring.startswith(f"{cls.__name__}(")
    omissions = ["docstring"] if is_missing else []
    for name, member in inspect.getmembers_static(cls):
        if name.startswith("_") and name not in ("__init__", "__call__"):
            continue
        if getter := getattr(member, "fget", None) or getattr(member, "func", None):
            if is_written_in_package(getter) and not inspect.getdoc(getter):
                omissions.append(f"{name}: docstring")
        elif is_written_in_package(function := inspect.unwrap(member)):
            docstring = inspect.getdoc(function) or ""
            if name == "__init__":
                docstring = f"{class_docstring}\n\n{docstring}"
            omissions += [
                f"{name}: {item}" for item in find_function_omissions(function, docstring)
            ]
    return omissions


@pytest.mark.parametrize("value", EXPORTS, ids=lambda value: f"{value.__module__}.{value.__name__}")
def test_public_docstring_documents_parameters_and_result(value):
    if inspect.isclass(value):
        omissions = find_class_omissions(value)
    else:
        omissions = find_function_omissions(value, inspect.getdoc(value) or "")
    assert not omissions, f"{value.__name__} lacks " + ", ".join(omissions)


def test_find_function_omissions_incomplete_docstring_lists_each_omission():
    def scale_value(value, factor, *offsets) -> float: ...

    docstring = "Scale.\n\nParameters\n----------\nvalue, *offsets : float\n    Times factor."
    assert find_function_omissions(scale_value, docstring) == ["parameter factor", "Returns"]


def test_api_page_includes_every_export():
    names = re.findall(r"(?m)^::: fuzzylang\.(\w+)$", API_PAGE.read_text(encoding="utf-8"))
    included = set(iterate_exports(fuzzylang, names))
    assert [value.__name__ for value in EXPORTS if value not in included] == []
