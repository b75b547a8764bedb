import io

import pytest

from fuzzylang.cli import main

UNFORMATTED, CANONICAL = (
    b"input  x in [0,1] # \xc2\xb0\r\na=x\r\n",
    b"input x in [0, 1]  # \xc2\xb0\r\n  a = x\r\n",
)


def run_fmt(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["fmt", *map(str, arguments)])
    return exit_info.value.code


def test_fmt_check_then_in_place_writes_only_without_check(tmp_path, capsys):
    (path := tmp_path / "a.fz").write_bytes(UNFORMATTED)
    assert (run_fmt("--check", path), path.read_bytes()) == (1, UNFORMATTED)
    assert f"would reformat {path}" in capsys.readouterr().err
    assert (run_fmt(path), path.read_bytes()) == (0, CANONICAL)
    assert run_fmt("--check", path) == 0


def test_fmt_invalid_files_skips_them_and_formats_others(tmp_path, capsys):
    contents = {"bad.fz": b"If x is", "other.fis": UNFORMATTED, "good.fz": UNFORMATTED}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    assert run_fmt(tmp_path / "absent.fz", *(tmp_path / name for name in contents)) == 1
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == contents | {"good.fz": CANONICAL}
    messages = capsys.readouterr().err
    assert all(part in messages for part in ("absent.fz", "bad.fz:1:8", "fuzzylang convert"))


@pytest.mark.parametrize(
    ("data", "expected_code", "expected_output"),
    [
        *(
            (UNFORMATTED.decode().encode(name), 0, CANONICAL.decode().encode(name))
            for name in ("utf-8-sig", "utf-16", "cp1252")
        ),
        (b"\x81\x8d\x8f\0", 1, b""),
    ],
)
def test_fmt_stdin_in_any_encoding_writes_utf8(
    monkeypatch, capsysbinary, data, expected_code, expected_output
):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert (run_fmt("-"), capsysbinary.readouterr().out) == (expected_code, expected_output)
