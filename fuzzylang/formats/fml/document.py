"""An XML parser that records source positions, and refuses entities and external references."""

from dataclasses import dataclass
from xml.parsers.expat import ErrorString, ExpatError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.model.base import MAX_NESTING, make_nesting_error


@dataclass(slots=True, eq=False)
class XmlNode:
    """An element, without its namespace. The names of its attributes are in lower case."""

    tag: str
    attributes: dict[str, str]
    span: Offsets
    children: list[XmlNode]
    text: str = ""

    def get_attribute(self, name: str, default: str = "") -> str:
        """Return an attribute's stripped value, or `default` if it is absent or blank."""
        return self.attributes.get(name.lower(), "").strip() or default


def parse_document(text: SourceText) -> XmlNode:
    """Return the root element."""
    # Only the content handlers are replaced, since ElementTree records no positions.
    parser, line_starts = DefusedXMLParser().parser, text.line_starts
    stack = [XmlNode("", {}, (0, 0), [])]
    text_chunks: list[str] = []

    def get_current_span(length: int = 1) -> Offsets:
        offset = line_starts[parser.CurrentLineNumber - 1] + parser.CurrentColumnNumber
        return offset, offset + length

    def start_element(name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition("}")[2]
        attributes = attributes and {key.lower(): value for key, value in attributes.items()}
        element = XmlNode(tag, attributes, get_current_span(len(tag) + 1), [])
        if len(stack) > 2 * MAX_NESTING:
            raise make_nesting_error(text.locate_span(element.span))
        stack[-1].children.append(element)
        stack.append(element)
        text_chunks.clear()

    def end_element(_: str) -> None:
        stack.pop().text = "".join(text_chunks).strip()
        text_chunks.clear()

    parser.ordered_attributes = False
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = text_chunks.append
    parser.SkippedEntityHandler = lambda name, _: text_chunks.append(f"&{name};")
    parser.DefaultHandlerExpand = parser.CommentHandler = None
    try:
        parser.Parse(text.content, True)
    except ExpatError as error:
        message = f"this is not well-formed XML: {ErrorString(error.code)}"
        raise text.make_error(message, "correct the markup here.", get_current_span()) from None
    except DefusedXmlException:
        feature = "an XML entity or external reference"
        raise text.make_unsupported_error(
            feature, "remove the DOCTYPE.", get_current_span()
        ) from None
    return stack[0].children[0]
