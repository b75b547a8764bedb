"""End-to-end tests of the language server over standard input and output."""

import asyncio
import sys

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient

from fuzzylang.language import format_text

pytestmark = pytest.mark.asyncio(loop_scope="module")

# 𝑣 and 𠮷 take two UTF-16 units each.
TEXT = """\
input 𝑣-fehler in [0, 10] "m/s"
  𠮷, größer = partition(0, 10)

output तापमान in [0, 1] with defuzzifier = center-average
  größer = triangle(0, 0.5, 1)

If 𝑣-fehler is 𠮷     Then तापमान is 2*𝑣-fehler
If 𝑣-fehler is größer Then तापमान is größer
"""
URI = "file:///some%20directory/r%C3%A9gles.fz"
DOCUMENT_ID = types.TextDocumentIdentifier(URI)


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=ClientServerConfig(server_command=[sys.executable, "-m", "fuzzylang", "lsp"]),
)
async def client(lsp_client: LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    document = types.TextDocumentItem(URI, "fuzzylang", 0, TEXT)
    lsp_client.text_document_did_open(types.DidOpenTextDocumentParams(document))
    await lsp_client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    yield
    await lsp_client.shutdown_session()


def send_change(client, text, version=1):
    change = types.TextDocumentContentChangeWholeDocument(text)
    file = types.VersionedTextDocumentIdentifier(version, URI)
    client.text_document_did_change(types.DidChangeTextDocumentParams(file, [change]))


async def change_and_get_diagnostics(client, text):
    send_change(client, text)
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return list(client.diagnostics[URI])


def get_position_after(text, fragment):
    """The position just after the last occurrence of a fragment."""
    lines = text[: text.rindex(fragment) + len(fragment)].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def get_offset(text, position):
    lines = text.split("\n")
    prefix = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: position.line]) + len(prefix)


def get_range_text(text, span):
    return text[get_offset(text, span.start) : get_offset(text, span.end)]


def apply_edits(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = get_offset(text, edit.range.start), get_offset(text, edit.range.end)
        text = text[:start] + edit.new_text + text[end:]
    return text


async def test_diagnostics_error_added_then_removed_are_updated(client):
    text = TEXT.replace("is größer Then", "is grösser Then")
    [result] = await change_and_get_diagnostics(client, text)
    assert (result.code, result.severity) == ("unknown-term", types.DiagnosticSeverity.Error)
    assert get_range_text(text, result.range) == "grösser"
    assert 'did you mean "größer"' in result.message
    assert await change_and_get_diagnostics(client, TEXT) == []


async def test_diagnostics_requirement_verdict_follows_other_diagnostics(client):
    text = "input x in [0, 1]\noutput y\nIf x >= 0 Then y is x\nrequire y <= 0.5"
    results = await change_and_get_diagnostics(client, text)
    if not results:
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    [verdict] = client.diagnostics[URI]
    assert (verdict.code, get_range_text(text, verdict.range)) == ("refuted", "require y <= 0.5")
    assert "y is 1 at x=1" in verdict.message


async def test_diagnostics_edit_cancels_running_proof(client):
    """Without cancellation, these undecided proofs would take many minutes."""
    text = "input x in [0, 1]\ninput w in [0, 1]\noutput y\nAlways y is sin(x*w)^2 + cos(x*w)^2\n"
    send_change(client, text + "require y = 1 with tolerance = 0\n" * 200, version=2)
    params = await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert params.version == 2
    send_change(client, TEXT, version=3)
    notification = client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    params = await asyncio.wait_for(notification, timeout=120)
    assert (params.version, list(params.diagnostics)) == (3, [])


async def test_code_action_gap_adds_covering_rule(client):
    text = TEXT.replace("is größer Then", "is 𠮷 Then")
    result = {
        diagnostic.code: diagnostic for diagnostic in await change_and_get_diagnostics(client, text)
    }
    assert result.keys() == {"gap", "conflict", "unused-term"}
    assert get_range_text(text, result["gap"].range) == "तापमान"
    context = types.CodeActionContext(list(result.values()))
    [fix] = await client.text_document_code_action_async(
        types.CodeActionParams(DOCUMENT_ID, result["gap"].range, context)
    )
    fixed_text = apply_edits(text, fix.edit.changes[URI])
    assert [
        diagnostic.code for diagnostic in await change_and_get_diagnostics(client, fixed_text)
    ] == ["conflict"]


async def test_diagnostics_rapid_changes_publish_only_latest_version(client):
    padding = "# a long file\n" * 20_000
    for version in range(2, 12):
        send_change(client, f"{padding}{TEXT}If 𝑣-fehler is t{version} Then तापमान is 1", version)
    notification = await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert notification.version == 11
    assert '"t11"' in notification.diagnostics[0].message


async def test_completion_partial_name_replaces_whole_token(client):
    text = f"{TEXT}If 𝑣-fehler is 𠮷 and 𝑣-f"
    await change_and_get_diagnostics(client, text)
    items = await client.text_document_completion_async(
        types.CompletionParams(DOCUMENT_ID, get_position_after(text, "𝑣-f"))
    )
    assert items[0].label == "𝑣-fehler"
    assert apply_edits(text, [items[0].text_edit]) == f"{text}ehler"


async def test_hover_and_definition_same_term_name_resolve_by_variable(client):
    await change_and_get_diagnostics(client, TEXT)
    position = get_position_after(TEXT, "𝑣-fehler is größ")
    hover = await client.text_document_hover_async(types.HoverParams(DOCUMENT_ID, position))
    assert "partition(0, 10)" in hover.contents.value
    assert "triangle" not in hover.contents.value
    [result] = await client.text_document_definition_async(
        types.DefinitionParams(DOCUMENT_ID, position)
    )
    assert (result.range.start, get_range_text(TEXT, result.range)) == (
        types.Position(1, 6),
        "größer",
    )
    shape = await client.text_document_hover_async(
        types.HoverParams(DOCUMENT_ID, get_position_after(TEXT, "tria"))
    )
    assert "triangle(left, peak, right)" in shape.contents.value
    assert not await client.text_document_hover_async(
        types.HoverParams(DOCUMENT_ID, types.Position(99, 0))
    )


async def test_references_without_declaration_returns_uses(client):
    await change_and_get_diagnostics(client, TEXT)
    result = await client.text_document_references_async(
        types.ReferenceParams(
            types.ReferenceContext(False), DOCUMENT_ID, get_position_after(TEXT, "input 𝑣")
        )
    )
    assert [get_range_text(TEXT, location.range) for location in result] == ["𝑣-fehler"] * 3


@pytest.mark.parametrize(
    ("fragment", "name", "expected"),
    [
        ("2*𝑣", "𐐀", TEXT.replace("𝑣-fehler", "𐐀")),
        ("is 𠮷", "small", TEXT.replace("𠮷", "small")),
        (
            "तापमान is grö",
            "x",
            TEXT.replace("größer = t", "x = t").replace("is größer\n", "is x\n"),
        ),
    ],
)
async def test_rename_valid_name_edits_all_references(client, fragment, name, expected):
    await change_and_get_diagnostics(client, TEXT)
    params = types.RenameParams(DOCUMENT_ID, get_position_after(TEXT, fragment), name)
    edit = await client.text_document_rename_async(params)
    assert apply_edits(TEXT, edit.changes[URI]) == expected


@pytest.mark.parametrize(("name", "reason"), [("größer", "already declared"), ("a b", 'Try "a-b"')])
async def test_rename_invalid_name_fails_with_reason(client, name, reason):
    await change_and_get_diagnostics(client, TEXT)
    with pytest.raises(JsonRpcException, match=reason):
        await client.text_document_rename_async(
            types.RenameParams(DOCUMENT_ID, get_position_after(TEXT, "is 𠮷"), name)
        )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_formatting_any_line_end_is_preserved(client, line_end):
    text = TEXT.replace("  ", " ").replace("If", "IF").replace("\n", line_end)
    await change_and_get_diagnostics(client, text)
    params = types.DocumentFormattingParams(DOCUMENT_ID, types.FormattingOptions(2, True))
    result = apply_edits(text, await client.text_document_formatting_async(params))
    assert result == format_text(TEXT).replace("\n", line_end)
    await change_and_get_diagnostics(client, "If (")
    assert not await client.text_document_formatting_async(params)


async def test_document_symbol_lists_variables_with_their_terms(client):
    await change_and_get_diagnostics(client, TEXT)
    params = types.DocumentSymbolParams(DOCUMENT_ID)
    first, second = await client.text_document_document_symbol_async(params)
    names = [
        get_range_text(TEXT, item.selection_range) for item in (first, *first.children, second)
    ]
    assert names == ["𝑣-fehler", "𠮷", "größer", "तापमान"]
